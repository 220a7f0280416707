import os
from typing import TYPE_CHECKING, NamedTuple

import click

from cellmorph_cli.commands.shared import counting_options, options
from cellmorph_cli.commands.shared.command import command
from cellmorph_cli.report.counting.thresholds import Thresholds

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases

QUEUE_LENGTH = 200


class Queue(NamedTuple):
    kind: str
    image: str = ""


def _queue(_: click.Context, __: click.Parameter, text: str | None) -> Queue | None:
    if text is None:
        return None
    kind, _equals, image = text.partition("=")
    if text not in ("unsure", "disputed") and not (kind == "like" and image):
        raise click.BadParameter(f"'{text}' is not unsure, disputed or like=IMAGE")
    return Queue(kind, os.path.expanduser(image))  # a shell leaves the ~ after `like=` alone


@command(
    "report",
    example="cellmorph report Patient_7 -o review.html\n"
    "cellmorph report slide.xml -l lab.model --class 'hairy cell' -o review.html\n"
    "cellmorph report archive.data --queue unsure --limit 100 -o unsure.html",
)
@click.option(
    "-o", "--output", type=click.Path(), required=True, metavar="PAGE.html",
    help="Where to write the page.",
)  # fmt: skip
@options.model_option
@counting_options.labels_option
@click.option(
    "--class", "classes", multiple=True, metavar="NAME",
    help="Offer a class of white cells of your own to move cells to.",
)  # fmt: skip
@click.option(
    "--queue", metavar="unsure|disputed|like=IMAGE", callback=_queue,
    help="Show one gallery across slides: the cells most worth labelling, the labels most likely "
    "to be wrong, or the cells most like that image.",
)  # fmt: skip
@click.option(
    "--limit", type=click.IntRange(1), metavar="N",
    help=f"The most cells in the queue.  [default: {QUEUE_LENGTH}]",
)  # fmt: skip
@counting_options.threshold_option
@counting_options.white_cell_option
@options.jobs_option
@options.database_options()
def report(
    databases: "Databases", output: str, model: str | None, labels: bool,
    classes: tuple[str, ...], queue: Queue | None, limit: int | None, thresholds: Thresholds,
    white: dict[int, str], jobs: int | None,
) -> None:  # fmt: skip
    """Write a page on which to review each slide's cells and differential, or a queue of cells.

    The page is one file and works offline. It starts from the database's labels where there are
    any, and from the model's classes elsewhere. It saves the review as an XML database, ready
    for `cellmorph count --labels`, `cellfeatures` and `train --adapt`. DB may be a feature file.
    """
    from cellmorph_cli.cells.classes import parse_class
    from cellmorph_cli.files import PAGE, check_outputs

    if not all(name.strip() for name in classes):
        raise click.UsageError("--class needs a name")
    if limit and not queue:
        raise click.UsageError("--limit applies only with --queue")
    if queue and thresholds != Thresholds():
        raise click.UsageError("--threshold does not apply with --queue, which has no differential")
    kind, image = queue or Queue("")
    if kind == "unsure" and labels:
        raise click.UsageError("--queue unsure needs a model; leave --labels out")
    offered = {options.class_number(name): parse_class(name).name for name in classes}
    check_outputs([(output, PAGE)], [*map(str, databases.sources), databases.mapping, model, image])
    from cellmorph_cli.jobs.sources import open_sources
    from cellmorph_cli.jobs.study.description import cell_model
    from cellmorph_cli.jobs.workers import Workers
    from cellmorph_cli.learn.parallel import use_threads
    from cellmorph_cli.report.review.contents import whole_slides
    from cellmorph_cli.report.review.page import write_review_page
    from cellmorph_cli.report.review.queues import queued

    use_threads(jobs)
    with open_sources(databases) as sources:
        if kind == "like" and not (model or labels):  # likeness needs no model
            loaded = cell_model(sources, None, "the cells have no guesses")
        else:
            no_model = labels or (kind == "disputed" and not model)
            loaded = counting_options.chosen_model(model, no_model, sources)
        if queue:
            contents = queued(kind, image, limit or QUEUE_LENGTH, sources, loaded, Workers(jobs))
        else:
            contents = whole_slides(sources, loaded, Workers(jobs))
    source = counting_options.source(model, loaded)
    write_review_page(output, contents, source, offered, white, thresholds)
