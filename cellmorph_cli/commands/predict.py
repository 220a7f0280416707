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
    databases: "Databases", model: str | None, features: str | None,
    as_json: bool, header: bool, poses: int | None, jobs: int | None,
) -> None:  # fmt: skip
    """Classify cells, one line each, in input order.

    The columns are image, id, class, name, guess, confidence, label, slide, patient and box.
    `guess` is the most probable class and `confidence` its probability. `class` is the guess,
    or 0 when the model should not be trusted on this cell. --json adds every class's
    probability, the reason for a 0, and the resolution that was used. A feature file keeps a
    stated resolution, but not an estimated one.
    """
    if bool(databases.sources) == bool(features):
        raise click.UsageError("give either -f FEATURES or DB")
    if header and as_json:
        raise click.UsageError("--header does not apply with --json")
    if poses and features:
        raise click.UsageError("--poses needs the images; give DB in place of -f")
    if features and (databases.mapping or databases.patient or databases.resolution):
        raise click.UsageError("--mapping, --patient and --resolution need a DB")
    from cellmorph_cli.jobs.prediction import predict_features
    from cellmorph_cli.jobs.sources import chosen, open_sources
    from cellmorph_cli.learn.parallel import use_threads
    from cellmorph_cli.report.prediction_rows import HEADER, prediction_lines
    from cellmorph_cli.storage.features import model_for, open_features

    use_threads(jobs)
    with ExitStack() as stack:
        if features:
            stack.enter_context(file := open_features(features))
            loaded = model_for(model, file)
            predicted = predict_features(loaded, chosen(file, databases.selection))
        else:
            from cellmorph_cli.jobs.workers import Workers

            sources = stack.enter_context(open_sources(databases))
            loaded = sources.model(model)
            predicted = sources.predictions(loaded, Workers(jobs), poses=poses or 1)
        lines = prediction_lines(predicted, as_json, loaded.problem.merge)
        first = next(lines)  # a refusal must not leave a header behind
        sys.stdout.writelines(chain([HEADER] * header, [first], lines))
