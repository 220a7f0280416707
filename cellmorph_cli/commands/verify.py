from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import counting_options, options
from cellmorph_cli.commands.shared.command import command
from cellmorph_cli.report.counting.thresholds import Thresholds

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases


@command(
    "verify",
    example="cellmorph verify exports -o verification.html\n"
    "cellmorph verify lab.data -l lab.model --against builtin --except patient=@trained.txt",
)
@options.model_option
@click.option(
    "--against", type=click.Path(readable=False), metavar="MODEL",
    help="Also give the difference from this model, or `builtin`, on the same cells.",
)  # fmt: skip
@click.option(
    "-o", "--output", type=click.Path(), metavar="PAGE.html",
    help="Write a page to print, with plots and the cells of the confusion matrix.",
)  # fmt: skip
@counting_options.threshold_option
@counting_options.white_cell_option
@options.json_option
@options.jobs_option
@options.database_options()
def verify(
    databases: "Databases", model: str | None, against: str | None, output: str | None,
    thresholds: Thresholds, white: dict[int, str], as_json: bool, jobs: int | None,
) -> None:  # fmt: skip
    """Compare what a model would report with the database's labels.

    The same labelled cells are compared one by one, as each slide's differential, and by the
    reasons to review a slide. Cells that the model was trained on are kept apart. DB may be a
    feature file.
    """
    import json

    from cellmorph_cli.files import PAGE, check_outputs
    from cellmorph_cli.jobs.sources import open_sources
    from cellmorph_cli.jobs.workers import Workers
    from cellmorph_cli.learn.parallel import use_threads
    from cellmorph_cli.report.verification import verification
    from cellmorph_cli.report.verification.tables import as_text

    use_threads(jobs)
    with open_sources(databases) as sources:
        check_outputs([(output, PAGE)], [*sources.named, databases.mapping, model, against])

        def candidate(path: str | None) -> verification.Candidate:
            loaded = sources.model(path)
            return verification.Candidate(loaded, counting_options.source(path, loaded))

        tested, other = candidate(model), candidate(against) if against else None
        result = verification.verify(sources, tested, other, thresholds, white, Workers(jobs))
    if output:
        from cellmorph_cli.report.verification.page import write_verification_page

        write_verification_page(output, result, tested.model.preset, Workers(jobs))
    print(json.dumps(result.figures) if as_json else as_text(result.figures))
