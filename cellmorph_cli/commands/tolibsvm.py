import sys
from operator import attrgetter
from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import command
from cellmorph_cli.report.text import tab_separated

if TYPE_CHECKING:
    from cellmorph_cli.cells.selection import Selection

COLUMNS = "image", "id", "label", "slide", "patient", "box"


@command(
    "tolibsvm",
    no_args_is_help=False,
    example="tolibsvm > cells.libsvm\ntolibsvm -d 2 --cells five.tsv > five.libsvm",
)
@options.data_option
@options.problem_option
@click.option(
    "--cells", "cells_path", type=click.Path(), metavar="FILE",
    help=f"Write which cell each line is: {', '.join(COLUMNS)}.",
)  # fmt: skip
@click.option(
    "--names", "names_path", type=click.Path(), metavar="FILE",
    help="Write each feature's index and name.",
)  # fmt: skip
@click.option("--unlabelled", is_flag=True, help="Keep cells that have no class, as label 0.")
@click.option("--header", is_flag=True, help="Begin the --cells file with the columns' names.")
@options.selection_options
def tolibsvm(
    data: str, problem: str | None, cells_path: str | None, names_path: str | None,
    unlabelled: bool, header: bool, selection: "Selection",
) -> None:  # fmt: skip
    """Print a feature file in libSVM format, unscaled."""
    if header and not cells_path:
        raise click.UsageError("--header needs --cells FILE")
    from cellmorph_cli.cells.problems import PROBLEMS
    from cellmorph_cli.files import TEXT, check_outputs, write_lines
    from cellmorph_cli.jobs.libsvm_export import exported_cells, libsvm_lines
    from cellmorph_cli.jobs.sources import chosen
    from cellmorph_cli.storage.feature_file import FeatureFile
    from cellmorph_cli.storage.feature_rows import vector_names

    check_outputs([(cells_path, TEXT), (names_path, TEXT)], [data])
    with FeatureFile(data) as file:
        features = chosen(file, selection)
        cells = exported_cells(features, PROBLEMS[problem or "primary"], unlabelled)
        if cells_path:
            rows = [COLUMNS] * header + list(map(attrgetter(*COLUMNS), cells))
            write_lines(cells_path, (tab_separated(row) + "\n" for row in rows))
        if names_path:
            names = enumerate(vector_names(features.layout), 1)
            write_lines(names_path, (tab_separated(row) + "\n" for row in names))
        sys.stdout.writelines(libsvm_lines(features, cells))
