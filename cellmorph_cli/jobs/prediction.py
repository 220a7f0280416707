"""Classify cells with a model, from stored features or from their images, as a stream."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import BY_NUMBER, UNIDENTIFIED
from cellmorph_cli.errors import CellmorphError, NoCellsError
from cellmorph_cli.learn.confidence.calibration import Verdicts
from cellmorph_cli.learn.confidence.fusion import fused_verdicts
from cellmorph_cli.recipes.recipe import BOXES, MIXED, Recipe
from cellmorph_cli.storage.feature_rows import stack
from cellmorph_cli.storage.features import Features
from cellmorph_cli.storage.model import Model

if TYPE_CHECKING:
    from PIL.Image import Image

    from cellmorph_cli.jobs.workers import Workers

log = logging.getLogger(__name__)

CELLS_AT_ONCE = 2048


class Prediction(NamedTuple):
    cell: Cell
    verdict: int  # the guess, or UNIDENTIFIED where the model should not be trusted
    name: str  # of the verdict
    guess: int
    confidence: float


def predictions(
    cells: Sequence[Cell], verdicts: Verdicts, names: Mapping[int, str]
) -> Iterator[Prediction]:
    columns = (column.tolist() for column in verdicts)
    for cell, guess, confidence, trusted in zip(cells, *columns, strict=True):
        # In libSVM text 0 can be a class like any other, and then it cannot mean doubt.
        if trusted or UNIDENTIFIED in names:
            yield Prediction(cell, guess, names[guess], guess, confidence)
        else:
            yield Prediction(cell, UNIDENTIFIED, BY_NUMBER[UNIDENTIFIED].name, guess, confidence)


def check_features(model: Model, features: Features) -> None:
    """Refuse features that the model cannot read. libSVM text takes on the model's width."""
    if model.recipe is None and features.recipe is None:
        features.layout = model.layout
    elif model.recipe is None:
        raise CellmorphError(
            f"{features.path}: the model was trained on libSVM text; convert this with tolibsvm"
        )
    elif features.recipe is None:
        raise CellmorphError(
            f"{features.path}: libSVM text has no recipe to check; give a feature file"
        )
    elif reason := model.recipe.mismatch(features.recipe):
        raise CellmorphError(
            f"{features.path}: the features do not fit the model: they have {reason}; "
            + _remedy(model.recipe, features.recipe)
        )


def predict_features(
    model: Model, features: Features, cells: Sequence[Cell] | None = None
) -> Iterator[Prediction]:
    check_features(model, features)
    cells = features.cells if cells is None else cells
    for start in range(0, len(cells), CELLS_AT_ONCE):
        some = cells[start : start + CELLS_AT_ONCE]
        verdicts = fused_verdicts(model.classifier, [features.blocks(some)])
        yield from predictions(some, verdicts, model.names)


def predict_cells(
    model: Model, cells: Sequence[Cell], workers: "Workers | None" = None, poses: int = 1
) -> Iterator[Prediction]:
    """From the images of identified cells, by the model's own recipe, in one pose or several."""
    from cellmorph_cli.jobs.extraction import describe_cells
    from cellmorph_cli.jobs.workers import Workers

    recipe = _recipe_for(model, cells, poses)
    described, count = (workers or Workers()).map(partial(describe_cells, recipe), cells), 0
    while some := list(islice(described, CELLS_AT_ONCE // poses)):
        views = [stack(model.layout, [each[pose] for _, each in some]) for pose in range(poses)]
        verdicts = fused_verdicts(model.classifier, views)
        yield from predictions([cell for cell, _ in some], verdicts, model.names)
        count += len(some)
    if not count:
        raise NoCellsError("no cell could be classified")


def predict_image(model: Model, image: "Image", cell: Cell) -> Prediction:
    """From pixels that are already decoded."""
    from cellmorph_cli.jobs.extraction import Extractor

    descriptions = Extractor(_recipe_for(model, [cell], 1))(image, cell)
    verdicts = model.classifier.verdicts(stack(model.layout, descriptions))
    return next(predictions([cell], verdicts, model.names))


def _recipe_for(model: Model, cells: Sequence[Cell], poses: int) -> Recipe:
    if model.recipe is None:
        raise CellmorphError("the model was trained on libSVM text, so it cannot read images")
    recipe = model.recipe.posed(poses)
    if recipe.framing in (None, MIXED):
        return recipe
    for cell in cells:
        if (cell.box is not None) != (recipe.framing == BOXES):
            found = recipe.framed([cell])
            raise CellmorphError(
                f"{cell}: does not fit the model: it would need {recipe.mismatch(found)}; "
                + _remedy(recipe, found)
            )
    return recipe


def _remedy(wanted: Recipe, found: Recipe) -> str:
    if wanted.mismatch(replace(found, framing=wanted.framing)) is None:
        give = "give each cell a box" if wanted.framing == BOXES else "leave the boxes out"
        return f"{give}, or train on {found.framing}"
    return f"extract as for the model (--preset {wanted.preset}), or give predict the images"
