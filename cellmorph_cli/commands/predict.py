import sys
from contextlib import ExitStack
from itertools import chain
from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import command

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases


@command("predict", example="predict CELL.jpg\npredict -l cells.model -f cell.feat --json")
@options.model_option
@click.option(
    "-f", "--features", type=click.Path(readable=False), metavar="FEATURES",
    help="Classify a feature file, or libSVM text, in place of images.",
)  # fmt: skip
@options.json_option
@click.option("--header", is_flag=True, help="Begin with the names of the columns.")
@click.option(
    "--poses", type=click.IntRange(1, 16), metavar="N",
    help="Average the probabilities of N turned and mirrored poses of each image.  [default: 1]",
)  # fmt: skip
@options.jobs_option
@options.database_options(required=False, metavar="[DB]...")
def predict(
    databases: "Databases | None", model: str | None, features: str | None,
    as_json: bool, header: bool, poses: int | None, jobs: int | None,
) -> None:  # fmt: skip
    """Classify cells, one line each, in input order.

    The columns are image, id, class, name, guess, confidence, label, slide, patient and box.
    `guess` is the most probable class and `confidence` its probability. `class` is the guess,
    or 0 when the model should not be trusted on this cell.
    """
    if (databases is None) == (features is None):
        raise click.UsageError("give either -f FEATURES or DB")
    if header and as_json:
        raise click.UsageError("--header does not apply with --json")
    if poses and features:
        raise click.UsageError("--poses needs the images; give DB in place of -f")
    from cellmorph_cli.jobs.prediction import predict_cells, predict_features
    from cellmorph_cli.learn.parallel import use_threads
    from cellmorph_cli.report.prediction_rows import COLUMNS, prediction_lines
    from cellmorph_cli.storage.features import open_features
    from cellmorph_cli.storage.model import load_model

    use_threads(jobs)
    loaded = load_model(model)
    with ExitStack() as stack:
        if databases is None:
            stack.enter_context(source := open_features(features or ""))
            predicted = predict_features(loaded, source)
        else:
            from cellmorph_cli.jobs.workers import Workers

            predicted = predict_cells(loaded, databases.cells(), Workers(jobs), poses or 1)
        lines = prediction_lines(predicted, as_json, loaded.problem.merge)
        first = next(lines)  # a refusal must not leave a header behind
        sys.stdout.writelines(chain(["\t".join(COLUMNS) + "\n"] * header, [first], lines))
