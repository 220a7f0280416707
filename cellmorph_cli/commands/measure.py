import sys
from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import counting_options, options
from cellmorph_cli.commands.shared.command import command

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases


@command(
    "measure",
    example="cellmorph measure exports > cells.csv\n"
    "cellmorph measure archive.data --by patient > patients.csv",
)
@click.option(
    "--by", type=click.Choice(["cell", "slide", "patient"], case_sensitive=False), default="cell",
    help="A row for each cell (the default), or for each class of a slide or patient, with its "
    "count, medians and quartiles.",
)  # fmt: skip
@click.option("--all", "everything", is_flag=True, help="Add every feature.")
@click.option(
    "-l", "--model", type=click.Path(readable=False), metavar="MODEL",
    help="Class every cell by this model, whatever its label.",
)  # fmt: skip
@counting_options.labels_option
@options.jobs_option
@options.database_options()
def measure(
    databases: "Databases", by: str, everything: bool, model: str | None, labels: bool,
    jobs: int | None,
) -> None:  # fmt: skip
    """Print the size, shape, texture and staining of cells, as CSV.

    DB may be a feature file. A cell's class is its label, or else the built-in model's answer.
    """
    if labels and model:
        raise click.UsageError("-l does not apply with --labels")
    from cellmorph_cli.jobs.sources import open_sources
    from cellmorph_cli.jobs.study import measurements
    from cellmorph_cli.jobs.workers import Workers
    from cellmorph_cli.learn.parallel import use_threads
    from cellmorph_cli.report.study.measurement_table import measurement_csv

    use_threads(jobs)
    with open_sources(databases) as sources:
        measured = measurements.measure(sources, Workers(jobs), model, labels, everything)
    sys.stdout.writelines(measurement_csv(measured, by))
