from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import counting_options, options
from cellmorph_cli.commands.shared.command import command
from cellmorph_cli.report.counting.thresholds import Thresholds

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases


@command(
    "report",
    example="cellmorph report Patient_7 -o review.html\n"
    "cellmorph report slide.xml -l lab.model --class 'hairy cell' -o review.html",
)
@click.option(
    "-o", "--output", type=click.Path(), required=True, metavar="PAGE.html",
    help="Where to write the page.",
)  # fmt: skip
@options.model_option
@counting_options.labels_option
@click.option(
    "--class", "classes", multiple=True, metavar="NAME",
    help="Offer a class of your own to move cells to.",
)  # fmt: skip
@counting_options.threshold_option
@options.jobs_option
@options.database_options()
def report(
    databases: "Databases", output: str, model: str | None, labels: bool,
    classes: tuple[str, ...], thresholds: Thresholds, jobs: int | None,
) -> None:  # fmt: skip
    """Write a page on which to review each slide's cells and differential.

    The page is one file and works offline. It starts from the database's labels where there are
    any, and from the model's classes elsewhere. It saves the review as an XML database, ready
    for `cellmorph count --labels`, `cellfeatures` and `train --adapt`.
    """
    from cellmorph_cli.cells.classes import parse_class
    from cellmorph_cli.files import PAGE, check_outputs

    if not all(name.strip() for name in classes):
        raise click.UsageError("--class needs a name")
    offered = {options.class_number(name): parse_class(name).name for name in classes}
    check_outputs([(output, PAGE)], [*map(str, databases.sources), databases.mapping, model])
    loaded = counting_options.chosen_model(model, labels)
    from cellmorph_cli.jobs.workers import Workers
    from cellmorph_cli.learn.parallel import use_threads
    from cellmorph_cli.report.counting.slides import read_slides
    from cellmorph_cli.report.review.page import write_review_page

    use_threads(jobs)
    workers, source = Workers(jobs), counting_options.source(model, labels)
    slides = read_slides(databases, loaded, workers)
    write_review_page(output, slides, loaded, source, offered, thresholds, workers)
