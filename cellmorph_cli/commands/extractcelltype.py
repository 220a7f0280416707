from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import command
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.report.text import one_line

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases


@command(
    "extractcelltype",
    example="extractcelltype 2 . -o pictures\nextractcelltype blast /archive -o blasts",
)
@click.argument("wanted", metavar="CLASS")
@options.folder_option
@options.jobs_option
@options.database_options()
def extractcelltype(wanted: str, databases: "Databases", output: str, jobs: int | None) -> None:
    """Write the pictures of one class, and print their paths.

    CLASS is a number or a name; a group includes its members. A cell that has a box is cut out
    as a PNG. Any other is copied.
    """
    from cellmorph_cli.cells.classes import belongs
    from cellmorph_cli.cells.export import OutputFolder
    from cellmorph_cli.jobs.pictures import export_cells
    from cellmorph_cli.jobs.workers import Workers

    number = options.class_number(wanted)
    cells = [cell for cell in databases.cells() if belongs(cell.label, number)]
    if not cells:
        raise CellmorphError(f"no cell has class {wanted}; `extractcellinfo -1 DB` lists them")
    for path in export_cells(cells, OutputFolder(output, databases), Workers(jobs)):
        print(one_line(path))
