import sys

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import command
from cellmorph_cli.report.text import tab_separated


@command(
    "tolibsvm",
    no_args_is_help=False,
    example="tolibsvm > cells.libsvm\ntolibsvm -d 2 --cells five.tsv > five.libsvm",
)
@options.data_option
@options.problem_option
@click.option(
    "--cells", "cells_path", type=click.Path(), metavar="FILE",
    help="Write which cell each line is: image, id, label, slide, patient, box.",
)  # fmt: skip
@click.option(
    "--names", "names_path", type=click.Path(), metavar="FILE",
    help="Write each feature's index and name.",
)  # fmt: skip
@click.option("--unlabelled", is_flag=True, help="Keep cells that have no class, as label 0.")
def tolibsvm(
    data: str, problem: str | None, cells_path: str | None, names_path: str | None, unlabelled: bool
) -> None:
    """Print a feature file in libSVM format, unscaled."""
    from cellmorph_cli.cells.problems import PROBLEMS
    from cellmorph_cli.files import TEXT, check_outputs, write_lines
    from cellmorph_cli.jobs.libsvm_export import exported_cells, libsvm_lines
    from cellmorph_cli.storage.feature_file import FeatureFile
    from cellmorph_cli.storage.feature_rows import vector_names

    check_outputs([(cells_path, TEXT), (names_path, TEXT)], [data])
    with FeatureFile(data) as features:
        cells = exported_cells(features, PROBLEMS[problem or "primary"], unlabelled)
        if cells_path:
            rows = ((c.image, c.id, c.label, c.slide, c.patient, c.box) for c in cells)
            write_lines(cells_path, (tab_separated(row) + "\n" for row in rows))
        if names_path:
            names = enumerate(vector_names(features.layout), 1)
            write_lines(names_path, (tab_separated(row) + "\n" for row in names))
        sys.stdout.writelines(libsvm_lines(features, cells))
