import sys
from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands import options
from cellmorph_cli.commands.command import command

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases


@command(
    "detect",
    example="cellmorph detect photos/*.jpg > cells.xml\ncellmorph count cells.xml",
)
@click.option(
    "-l", "--model", type=click.Path(readable=False), metavar="MODEL",
    help="Add this model's guess and confidence to each cell; `builtin` is the built-in one.",
)  # fmt: skip
@click.option("--slide", metavar="NAME", help="The fields' slide.  [default: each one's folder]")
@click.option("--whole-cells", is_flag=True, help="Leave out cells that reach a field's edge.")
@options.jobs_option
@options.database_options(metavar="IMAGE...")
def detect(
    databases: "Databases", model: str | None, slide: str | None, whole_cells: bool,
    jobs: int | None,
) -> None:  # fmt: skip
    """Find the white cells in whole fields, and print them as an XML database.

    IMAGE is a photograph, or a folder or database of them. The magnification is measured from
    the red cells unless --resolution states it.
    """
    from cellmorph_cli.cells.xml_writing import native_xml
    from cellmorph_cli.pipeline.detection import detect_cells, fields_of
    from cellmorph_cli.pipeline.model import load_model
    from cellmorph_cli.pipeline.prediction import predict_cells
    from cellmorph_cli.pipeline.workers import Workers

    loaded, workers = load_model(model) if model else None, Workers(jobs)
    cells = detect_cells(fields_of(databases.cells(), slide), workers, whole_only=whole_cells)
    guesses = {
        each.cell.id: {"guess": each.guess, "confidence": round(each.confidence, 4)}
        for each in (predict_cells(loaded, cells, workers) if loaded and cells else ())
    }
    sys.stdout.buffer.write(native_xml(cells, (guesses.get(cell.id, {}) for cell in cells)))
