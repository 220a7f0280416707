import logging
from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import command, say

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases


@command(
    "cellfeatures",
    example="cellfeatures /archive -o archive.data -q\ncellfeatures . --preset thesis",
)
@click.option(
    "-o", "--output", type=click.Path(readable=False), default=options.FEATURE_FILE,
    show_default=True, metavar="FILE", help="The feature file; FILE.bak is its backup.",
)  # fmt: skip
@options.recipe_options
@click.option(
    "--augment", "copies", type=click.IntRange(0, 1000), metavar="N",
    help="Also describe N varied copies of each cell, for training only.",
)  # fmt: skip
@click.option("--append", is_flag=True, help="Keep the file's cells that are not in DB.")
@click.option("--replace", is_flag=True, help="Allow a new recipe, or the loss of many cells.")
@options.jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Extract on this Dask cluster.")
@options.database_options()
def cellfeatures(
    databases: "Databases", output: str, preset: str | None, descriptors: list[str],
    copies: int | None, append: bool, replace: bool, jobs: int | None, scheduler: str | None,
) -> None:  # fmt: skip
    """Extract the features of every cell in the databases.

    DB is any mix of XML files, folders and images; - reads such paths from standard input.
    A rerun keeps the file's recipe, and computes only the cells that are new or changed.
    """
    if append and replace:
        raise click.UsageError("--append and --replace exclude each other")
    if jobs and scheduler:
        raise click.UsageError("-j does not apply with --scheduler")
    from cellmorph_cli.jobs.batch import Batch
    from cellmorph_cli.jobs.workers import Workers

    batch = Batch(
        output, preset, descriptors, copies, append, replace,
        workers=Workers(jobs, scheduler), alert=lambda text: say(f"Note: {text}"),
    )  # fmt: skip
    summary = batch.run(databases.listing, [*map(str, databases.sources), databases.mapping])
    logging.getLogger(__name__).info("%s: %s", output, summary)
