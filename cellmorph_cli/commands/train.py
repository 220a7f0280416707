import logging
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import command

if TYPE_CHECKING:
    from cellmorph_cli.cells.selection import Selection
    from cellmorph_cli.jobs.prediction import Prediction
    from cellmorph_cli.storage.features import Features
    from cellmorph_cli.storage.model import Model

log = logging.getLogger(__name__)

Outcome = tuple[dict[str, Any], list["Prediction"], "Model | None"]

LEAVE_ONE_OUT = "loo"


def _folds(ctx: click.Context, option: click.Parameter, text: str) -> int | str:
    if text.lower() == LEAVE_ONE_OUT:
        return LEAVE_ONE_OUT
    with suppress(ValueError):
        if int(text) >= 1:
            return int(text)
    raise click.BadParameter(f"'{text}' is neither a whole number from 1 nor {LEAVE_ONE_OUT}")


@command(
    "train",
    example="train -f 5 -o cells.model\ntrain -f 2 -d 2 -k 2 -p 3\ntrain -l cells.model --data new",
)
@options.data_option
@options.problem_option
@click.option(
    "-f",
    "--folds",
    default="1",
    callback=_folds,
    metavar="N|loo",
    help="Cross-validate in N folds, or leave one out. 1, the default, only fits.",
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="Cross-validate on N random splits (halves, without -f), and give the spread.",
)
@click.option(
    "-l",
    "--load",
    type=click.Path(readable=False),
    metavar="MODEL",
    help="Test this model, or `builtin`, in place of training.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(),
    metavar="MODEL",
    help="Save a model fitted on all the cells.",
)
@click.option(
    "-k", "--kernel", metavar="KERNEL", help="1 to 7; 0 lists them.  [default: 3, Gaussian]"
)
@click.option(
    "-p", "--parameter", type=float, help="The kernel's parameter.  [default: from the data]"
)
@click.option("-C", "--cost", type=options.Positive(), help="The cost of a training error.")
@click.option(
    "-g", "--gap", type=options.Positive(), help="The solver's tolerance.  [default: 0.001]"
)
@click.option(
    "-m",
    "--mask",
    type=click.IntRange(1, 3),
    metavar="MASK",
    help="Stop on 1 the feasibility gap, 2 the KKT conditions, 3 both (the default).",
)
@click.option("--tune", is_flag=True, help="Choose -C and -p by an inner cross-validation.")
@click.option("--solver", type=click.Choice(["smo", "ascent"]), help="[default: smo]")
@click.option("--multiclass", type=click.Choice(["ovo", "ovr", "dag"]), help="[default: ovo]")
@click.option("--class-weight", type=click.Choice(["balanced"]), help="Weigh every class alike.")
@click.option("--merge", multiple=True, metavar="A,B=C", help="Train classes A and B as C.")
@click.option("--drop", multiple=True, metavar="A,B", help="Leave these classes out.")
@click.option(
    "--learner",
    metavar="NAME",
    help="svm, network, ensemble, bag, two-stage, rvm or elm.  [default: svm; network for "
    "blood features with varied copies, unless an option of the SVM is given]",
)
@click.option(
    "--select",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use only the best N features, chosen inside each fold.",
)
@click.option(
    "--adapt",
    type=click.Path(readable=False),
    metavar="MODEL",
    help="Add these cells to what this model, or `builtin`, already knows.",
)
@click.option("--set", multiple=True, metavar="NAME=VALUE", help="Change a setting of the learner.")
@click.option(
    "--seed", type=click.IntRange(min=0), metavar="N", help="For the folds.  [default: 0]"
)
@click.option(
    "--predictions",
    type=click.Path(),
    metavar="FILE",
    help="Write the rows of `predict`, out of fold.",
)
@click.option("--header", is_flag=True, help="Begin --predictions with the columns' names.")
@click.option(
    "--report",
    type=click.Path(),
    metavar="PAGE.html",
    help="Write a page of the confusion matrix, its cells, and calibration.",
)
@options.selection_options
@options.json_option
@options.jobs_option
def train(
    data: str,
    output: str | None,
    load: str | None,
    predictions: str | None,
    report: str | None,
    header: bool,
    selection: "Selection",
    as_json: bool,
    jobs: int | None,
    **given: Any,
) -> None:
    """Train a model, cross-validate it, or test a saved one.

    --data is a feature file or libSVM text. Unlabelled and unidentified cells are left out.
    """
    import json

    from cellmorph_cli.commands.shared.training_options import kernel_table, trainer_for
    from cellmorph_cli.files import MODEL, PAGE, TEXT, check_outputs, write_lines
    from cellmorph_cli.jobs.sources import chosen
    from cellmorph_cli.learn.parallel import use_threads
    from cellmorph_cli.report.prediction_rows import HEADER, prediction_lines
    from cellmorph_cli.report.training.summary import summary
    from cellmorph_cli.storage.features import open_features

    if given["kernel"] == "0":
        print(kernel_table())
        return
    if given["repeats"] and given["folds"] == 1:
        given["folds"] = 2
    in_json = _is_json(predictions or "", as_json)
    if header and (in_json or not predictions):
        raise click.UsageError("--header needs --predictions FILE, of tab-separated rows")
    if load:
        _refuse_training_options(given)
    elif given["repeats"] and given["folds"] == LEAVE_ONE_OUT:
        raise click.UsageError("--repeats does not apply to -f loo, which has only one split")
    elif (predictions or report) and given["folds"] == 1:
        raise click.UsageError(f"--{'report' if report else 'predictions'} needs -f N or -l MODEL")
    elif not given["adapt"]:  # whose model says which settings there are
        trainer_for(given)  # wrong usage is reported before any file is read
    use_threads(jobs)
    check_outputs(
        [(output, MODEL), (predictions, TEXT), (report, PAGE)],
        [data, *(path for path in (load, given["adapt"]) if path != output)],
    )
    with open_features(data) as file:
        features = chosen(file, selection)
        if load:
            figures, predicted, model = _test(load, features, given)
        else:
            confidences = bool(predictions or report)
            figures, predicted, model = _fit(features, given, bool(output), confidences)
        _note_queued(features, predicted)
    if report:
        from cellmorph_cli.jobs.workers import Workers
        from cellmorph_cli.recipes.presets.catalogue import preset_of
        from cellmorph_cli.report.training.page import write_training_page

        preset = preset_of(features.recipe)
        write_training_page(report, data, figures, predicted, preset, Workers(jobs))
    if model and output:
        model.save(output)
    if predictions:
        write_lines(predictions, [HEADER] * header + list(prediction_lines(predicted, in_json)))
    print(json.dumps(figures) if as_json else summary(figures))


def _note_queued(features: "Features", tested: list["Prediction"]) -> None:
    from cellmorph_cli.storage.feature_file import FeatureFile

    queues = features.contents.remarks.queues if isinstance(features, FeatureFile) else set()
    if queued := sum(each.cell.database in queues for each in tested):
        log.warning(
            "a review queue chose %d of the tested cells, so they are no fair sample and bias "
            "the figures; test on whole slides with `cellmorph verify`",
            queued,
        )


def _is_json(path: str, as_json: bool) -> bool:
    return path.endswith((".json", ".jsonl")) or (as_json and not path.endswith((".tsv", ".txt")))


def _refuse_training_options(given: dict[str, Any]) -> None:
    for name, value in given.items():
        if (
            name not in ("folds", "problem", "merge", "drop")
            and value not in (None, ())
            and value is not False
        ):
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to a loaded model")


def _test(path: str, features: "Features", given: dict[str, Any]) -> Outcome:
    from cellmorph_cli.commands.shared.training_options import problem_for
    from cellmorph_cli.jobs.training.assessment import assess_model
    from cellmorph_cli.storage.features import model_for

    model = model_for(path, features)
    if given["folds"] != 1:
        log.warning("a loaded model is not refitted, so it is tested once on all the cells")
    new, seen = assess_model(model, features, problem_for(given, features))
    figures = new.figures() | {"trained_on": seen.figures() if seen.predictions else None}
    return figures, list(new.predictions), model


def _fit(features: "Features", given: dict[str, Any], save: bool, confidences: bool) -> Outcome:
    from cellmorph_cli.commands.shared.training_options import problem_for, trainer_for
    from cellmorph_cli.jobs.training.assessment import Assessment, fitted_figures
    from cellmorph_cli.jobs.training.validation import Validation

    trainer = trainer_for(given, features)
    problem = problem_for(given, features)
    data, model = trainer.read(features, problem), None
    validation = Validation(trainer, data, confidences)
    if given["folds"] == LEAVE_ONE_OUT:
        figures, assessment = validation.leaving_one_out()
    elif given["folds"] > 1:
        repeats, seed = given["repeats"] or 1, given["seed"] or 0
        figures, assessment = validation.in_folds(given["folds"], repeats, seed)
    else:
        assessment = Assessment([], {}, {})
        classes = sorted({cell.label or 0 for cell in data.cells})
        figures = assessment.figures() | {"cells": len(data.cells), "classes": classes}
    if save or given["folds"] == 1:
        model = trainer.fit(data)
        figures |= fitted_figures(model)
        if not save:
            log.warning("the model is not kept; -o MODEL saves it, and -f N measures its error")
    return figures, list(assessment.predictions), model
