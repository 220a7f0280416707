import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import command
from cellmorph_cli.report.text import aligned

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases

TITLES = {"f_measure": "F-measure", "kappa": "Cohen's kappa", "trained_on": "images trained on"}


@command(
    "detect",
    example="cellmorph detect photos/*.jpg > cells.xml\n"
    "cellmorph detect --preset mitosis --truth outlined/ > candidates.xml\n"
    "cellmorph detect -l mitosis.model tiles/ > found.xml\n"
    "cellmorph detect -l mitosis.model --truth held-out/ --json",
)
@click.option(
    "--preset", type=click.Choice(["blood", "mitosis"]),
    help="White cells in a smear, or mitoses in H&E tissue.  [default: the model's, else blood]",
)  # fmt: skip
@click.option(
    "-l", "--model", type=click.Path(readable=False), metavar="MODEL",
    help="Add this model's guess and confidence to each cell; `builtin` is the built-in one. "
    "Of the candidates for mitoses, keep only those that it accepts.",
)  # fmt: skip
@click.option(
    "--truth", multiple=True, type=click.Path(readable=False), metavar="DB",
    help="Label the candidates by these LabelMe files or boxes. With -l, score the mitoses found.",
)  # fmt: skip
@click.option("--slide", metavar="NAME", help="The fields' slide.  [default: each one's folder]")
@click.option("--whole-cells", is_flag=True, help="Leave out cells that reach a field's edge.")
@options.json_option
@options.jobs_option
@options.database_options(required=False, metavar="IMAGE...")
def detect(
    databases: "Databases", preset: str | None, model: str | None, truth: tuple[str, ...],
    slide: str | None, whole_cells: bool, as_json: bool, jobs: int | None,
) -> None:  # fmt: skip
    """Find the white cells or the mitoses in whole fields, and print them as an XML database.

    IMAGE is a photograph, or a folder or database of them; with --truth it may be left out.
    Unless --resolution states it, the magnification is measured: from a smear's red cells, or
    from the nuclei in tissue, which is taken to be scanned at 40× or 20×.
    """
    if not (databases.sources or truth):
        raise click.UsageError("give an IMAGE, or --truth DB")
    if as_json and not (model and truth):
        raise click.UsageError("--json prints the score, which needs -l MODEL and --truth DB")
    import json

    from cellmorph_cli.cells.truth import read_marked_images
    from cellmorph_cli.jobs.detection import MitosisDetector, choose_detector, fields_of
    from cellmorph_cli.jobs.workers import Workers
    from cellmorph_cli.storage.model import load_model

    loaded = load_model(model) if model else None
    detector = choose_detector(preset, loaded, whole_cells, Workers(jobs))
    if model and truth and not isinstance(detector, MitosisDetector):
        raise click.UsageError("-l with --truth scores mitoses; test other models with train -l")
    images, marked = read_marked_images(databases, truth)
    fields = fields_of(images, slide)
    if model and marked and isinstance(detector, MitosisDetector):
        figures = detector.figures(fields, marked)
        print(json.dumps(figures) if as_json else _table(figures))
    else:
        sys.stdout.buffer.write(detector.database(fields, marked))


def _table(figures: Mapping[str, float | None]) -> str:
    def text(value: float | None) -> str:
        return "-" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)

    return aligned([[TITLES.get(key, key), text(value)] for key, value in figures.items()], [0])
