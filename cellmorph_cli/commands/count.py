import sys
from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import counting_options, options
from cellmorph_cli.commands.shared.command import command
from cellmorph_cli.report.counting.thresholds import Thresholds

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases


@command(
    "count",
    example="cellmorph count Patient_7\n"
    "cellmorph count exports --csv --threshold immature=1 > counts.csv\n"
    "cellmorph count review.xml --labels",
)
@options.model_option
@counting_options.labels_option
@counting_options.threshold_option
@counting_options.white_cell_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, a row for each slide and class.")
@options.json_option
@options.jobs_option
@options.database_options()
def count(
    databases: "Databases", model: str | None, labels: bool, thresholds: Thresholds,
    white: dict[int, str], as_csv: bool, as_json: bool, jobs: int | None,
) -> None:  # fmt: skip
    """Print the differential count of each slide.

    White cells are given as percentages with 95% limits, and everything else per 100 white
    cells. A slide that a person should look at is marked "needs review", with the reasons.
    DB may be a feature file.
    """
    if as_csv and as_json:
        raise click.UsageError("give only one of --csv and --json")
    from cellmorph_cli.jobs.sources import open_sources
    from cellmorph_cli.jobs.workers import Workers
    from cellmorph_cli.learn.parallel import use_threads
    from cellmorph_cli.report.counting.formats import Counts
    from cellmorph_cli.report.counting.slides import count_slides, scheme_for

    use_threads(jobs)
    with open_sources(databases) as sources:
        loaded = counting_options.chosen_model(model, labels, sources)
        slides = count_slides(sources, loaded, Workers(jobs))
    scheme = scheme_for(slides, loaded, thresholds, white)
    counts = Counts(slides, scheme, thresholds, counting_options.source(model, loaded))
    sys.stdout.writelines(counts.json() if as_json else counts.csv() if as_csv else counts.table())
