"""Classify cells with a model, from stored features or from their images, as a stream."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import BY_NUMBER, UNIDENTIFIED
from cellmorph_cli.errors import CellmorphError, NoCellsError
from cellmorph_cli.learn.confidence.answers import Answers, fused_answers
from cellmorph_cli.recipes.recipe import BOXES, MIXED, Recipe
from cellmorph_cli.storage.feature_rows import FeatureRow, stack
from cellmorph_cli.storage.features import Features, as_read_by, remedy
from cellmorph_cli.storage.model import Model

if TYPE_CHECKING:
    from PIL.Image import Image

    from cellmorph_cli.jobs.extraction import Extractor
    from cellmorph_cli.jobs.workers import Workers

log = logging.getLogger(__name__)

CELLS_AT_ONCE = 2048

Described = tuple[list[FeatureRow], float | None]  # a row for each pose, and the resolution found


@dataclass(frozen=True)
class Prediction:
    cell: Cell
    verdict: int  # the manual's `class`: the guess, or UNIDENTIFIED where the model abstains
    name: str  # of that class
    guess: int
    confidence: float
    probabilities: Mapping[int, float] = field(default_factory=dict, hash=False)  # by class
    reason: str | None = None  # for abstaining: "ambiguous" or "novel"
    estimated_resolution: float | None = None  # from the image; a feature file does not keep it

    @property
    def resolution(self) -> float | None:
        """The µm per pixel that was used."""
        return self.cell.resolution or self.estimated_resolution

    def __iter__(self) -> Iterator[Any]:
        """It unpacks as the fields that a row of `predict` shows."""
        return iter((self.cell, self.verdict, self.name, self.guess, self.confidence))

    def _replace(self, **changes: Any) -> "Prediction":
        """As a `Cell` is changed."""
        return replace(self, **changes)


def predictions(
    cells: Sequence[Cell], answers: Answers, names: Mapping[int, str]
) -> Iterator[Prediction]:
    classes = answers.classes.tolist()
    columns = answers.guesses.tolist(), answers.probabilities.tolist(), answers.reasons
    for cell, guess, row, reason in zip(cells, *columns, strict=True):
        if UNIDENTIFIED in names:  # in libSVM text 0 can be a class, and then cannot mean doubt
            reason = None
        given = UNIDENTIFIED if reason else guess
        name = BY_NUMBER[UNIDENTIFIED].name if reason else names[guess]
        probabilities = dict(zip(classes, row, strict=True))
        yield Prediction(cell, given, name, guess, probabilities[guess], probabilities, reason)


def predict_features(
    model: Model, features: Features, cells: Sequence[Cell] | None = None
) -> Iterator[Prediction]:
    features = as_read_by(model, features)
    cells = features.cells if cells is None else cells
    for start in range(0, len(cells), CELLS_AT_ONCE):
        some = cells[start : start + CELLS_AT_ONCE]
        answers = fused_answers(model.classifier, [features.blocks(some)])
        yield from predictions(some, answers, model.names)


def predict_cells(
    model: Model, cells: Sequence[Cell], workers: "Workers | None" = None, poses: int = 1
) -> Iterator[Prediction]:
    """From the images of identified cells, by the model's own recipe, in one pose or several."""
    from cellmorph_cli.jobs.workers import Workers

    work = partial(_describe_cells, _recipe_for(model, cells, poses))
    described, count = (workers or Workers()).map(work, cells), 0
    while some := list(islice(described, CELLS_AT_ONCE // poses)):
        yield from _judged(model, some)
        count += len(some)
    if not count:
        raise NoCellsError("no cell could be classified")


def predict_image(model: Model, image: "Image", cell: Cell) -> Prediction:
    """From pixels that are already decoded."""
    from cellmorph_cli.jobs.extraction import Extractor

    described = _describe(Extractor(_recipe_for(model, [cell], 1)), image, cell)
    return next(_judged(model, [(cell, described)]))


def _judged(model: Model, some: Sequence[tuple[Cell, Described]]) -> Iterator[Prediction]:
    cells, described = zip(*some, strict=True)
    rows, estimates = zip(*described, strict=True)
    views = [stack(model.layout, pose) for pose in zip(*rows, strict=True)]
    predicted = predictions(cells, fused_answers(model.classifier, views), model.names)
    for prediction, estimate in zip(predicted, estimates, strict=True):
        yield prediction._replace(estimated_resolution=estimate)


def _describe_cells(recipe: Recipe, cells: Sequence[Cell]) -> list[Described | CellmorphError]:
    from cellmorph_cli.jobs.extraction import Extractor
    from cellmorph_cli.jobs.images import on_images

    return on_images(partial(_describe, Extractor(recipe)), cells)


def _describe(extractor: "Extractor", image: "Image", cell: Cell) -> Described:
    patch = extractor.cut(image, cell.box, cell.resolution)
    return extractor.describe(patch, cell), patch.scene.resolution if patch.scene else None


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
                + remedy(recipe, found)
            )
    return recipe
