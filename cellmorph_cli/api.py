"""The Python interface. Everything else in the package may change without notice."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from cellmorph_cli.arrays import Array, Bytes, Floats
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.images import as_rgb, check_cell, read_image
from cellmorph_cli.cells.selection import Selection
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.jobs.batch import Batch
from cellmorph_cli.jobs.extraction import Extractor
from cellmorph_cli.jobs.prediction import Prediction, predict_image
from cellmorph_cli.jobs.sources import chosen, open_sources
from cellmorph_cli.jobs.training.adaptation import Parent
from cellmorph_cli.jobs.training.choices import Choices, make_trainer
from cellmorph_cli.jobs.training.problems import make_problem
from cellmorph_cli.jobs.training.trainer import Trainer, TrainingSet
from cellmorph_cli.jobs.training.validation import Validation
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.learn.examples import Classifier, Examples, guess, matrix
from cellmorph_cli.learn.settings import Setting
from cellmorph_cli.recipes.presets.catalogue import DEFAULT, choose_recipe
from cellmorph_cli.segmentation.methods import METHODS
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.feature_rows import VECTORS, vector_names
from cellmorph_cli.storage.features import Features, model_for, open_features
from cellmorph_cli.storage.model import Model, load_model
from cellmorph_cli.tables import look_up

__all__ = [
    "Cell", "CellmorphError", "Model", "Prediction", "classify", "cross_validate", "describe",
    "extract", "fit", "load_model", "predict", "read_cells", "read_features", "segment", "train",
]  # fmt: skip

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]
Picture = Path | Image.Image | Bytes
Rectangle = tuple[int, int, int, int]  # left, top, width, height

_builtin = cache(load_model)


def read_cells(*databases: Paths, **reading: Any) -> list[Cell]:
    """Each cell once. `reading` takes `mapping`, `patient`, `resolution`, `only` and `except_`."""
    with open_sources(_databases(databases, **reading)) as sources:
        return sources.cells


def predict(
    *databases: Paths, model: Model | Path | None = None, jobs: int | None = None, **reading: Any
) -> list[Prediction]:
    """As the command `predict`. A cell that cannot be read is logged and left out."""
    with open_sources(_databases(databases, **reading)) as sources:
        return list(sources.predictions(_model(model, *sources.files), _workers(jobs)))


def classify(
    picture: Picture, box: Rectangle | None = None, resolution: float | None = None,
    model: Model | Path | None = None,
) -> Prediction:  # fmt: skip
    """The cell at the centre of one picture, or of its box."""
    return predict_image(_model(model), *_cell_in(picture, box, resolution))


def segment(
    picture: Picture, box: Rectangle | None = None, resolution: float | None = None,
    method: str = "network",
) -> Bytes:  # fmt: skip
    """A mask of the picture's size: 0 background, 128 cytoplasm, 255 nucleus."""
    image, cell = _cell_in(picture, box, resolution)
    return look_up(METHODS, method, "method")(image, cell.box, resolution)


def describe(
    picture: Picture, box: Rectangle | None = None, resolution: float | None = None,
    preset: str = DEFAULT,
) -> dict[str, float]:  # fmt: skip
    """The features of one cell, by name. Sets of local vectors are left out."""
    extractor, names = _extractor(preset)
    [row] = extractor(*_cell_in(picture, box, resolution))
    return dict(zip(names, row[VECTORS].tolist(), strict=True))


def extract(
    *databases: Paths, output: Path, preset: str | None = None, descriptors: Iterable[str] = (),
    copies: int | None = None, append: bool = False, replace: bool = False,
    jobs: int | None = None, **reading: Any,
) -> None:  # fmt: skip
    """As the command `cellfeatures`, whose `--augment` is `copies`."""
    if append and replace:
        raise CellmorphError("append and replace exclude each other")
    copies = Setting(int, None, least=0, most=1000).checked("copies", copies)
    names = _texts(descriptors)
    batch = Batch(_path(output), preset, names, copies, append, replace, workers=_workers(jobs))
    batch.run(_databases(databases, **reading).listing)


def train(data: Path, **options: Any) -> Model:
    """As the command `train`, whose long options and settings are the keywords."""
    with open_features(_path(data)) as features:
        trainer, cells = _training(features, **options)
        return trainer.fit(cells)


def cross_validate(data: Path, folds: int = 5, **options: Any) -> dict[str, Any]:
    """The figures of `train -f FOLDS --json`. The options are those of `train`."""
    folds = Setting(int, 5, least=2).checked("folds", folds)
    with open_features(_path(data)) as features:
        validation = Validation(*_training(features, **options))
        return validation.in_folds(folds, seed=options.get("seed", 0))[0]


def _training(
    features: Features, /, problem: str | None = None, merge: Iterable[str] = (),
    drop: Iterable[str | int] = (), adapt: Model | Path | None = None,
    only: Iterable[str] = (), except_: Iterable[str] = (), **options: Any,
) -> tuple[Trainer, TrainingSet]:  # fmt: skip
    features = chosen(features, Selection.parse(_texts(only), _texts(except_)))
    name = "the model" if isinstance(adapt, Model) else str(adapt)
    parent = None if adapt is None else Parent.of(_model(adapt, features), name)
    trainer = make_trainer(Choices.of(**options), features.recipe, parent)
    classes = make_problem(problem, _texts(merge), _texts(drop), features)
    return trainer, trainer.read(features, classes)


class FeatureTable(NamedTuple):
    cells: list[Cell]
    names: list[str]
    values: Floats  # cells × names, unscaled


def read_features(path: Path) -> FeatureTable:
    with FeatureFile(_path(path)) as features:
        values = matrix(features.blocks(features.cells))
        return FeatureTable(features.cells, vector_names(features.layout), values)


@dataclass(frozen=True, eq=False)
class Fitted:
    classifier: Classifier
    classes: Array
    width: int

    def predict(self, values: ArrayLike) -> Array:
        x = _table(values)
        if x.shape[1] != self.width:
            raise CellmorphError(f"it was fitted on {self.width} features, not {x.shape[1]}")
        return self.classes[guess(self.classifier, {"features": x})]


def fit(
    values: ArrayLike, labels: ArrayLike, learner: str = "svm", kernel: str | None = None,
    parameter: float | None = None, **settings: Any,
) -> Fitted:  # fmt: skip
    """Scale any table of numbers and fit a learner. `settings` are those of `train --set`."""
    x, labels = _table(values), np.asarray(labels)
    if labels.shape != (len(x),) or None in labels.tolist():
        raise CellmorphError(f"each of the {len(x)} rows needs one label")
    classes, numbers = np.unique(labels, return_inverse=True)
    if (sought := settings.get("sought")) is not None:
        if sought not in classes.tolist():
            raise CellmorphError(f"sought cannot be {sought}; it is one of the labels")
        settings["sought"] = classes.tolist().index(sought)
    trainer = make_trainer(Choices.of(learner, kernel, parameter, **settings))
    return Fitted(trainer.learner().fit(Examples.of(x, numbers)), classes, x.shape[1])


def _model(model: Model | Path | None, *files: Features) -> Model:
    if isinstance(model, Model):
        return model
    if model is None and not files:
        return _builtin()
    return model_for(None if model is None else _path(model), *files)


def _path(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise CellmorphError(f"expected a path, not {type(path).__name__}")
    return os.fsdecode(path)


def _listed(given: object) -> list[object]:
    """One value, or several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _texts(given: object) -> list[str]:
    return [] if given is None else list(map(str, _listed(given)))


def _workers(jobs: int | None) -> Workers:
    return Workers(Setting(int, None, least=1).checked("jobs", jobs))


def _resolution(resolution: float | None) -> float | None:
    return Setting(float, None, above=0).checked("resolution", resolution)


def _databases(
    sources: Iterable[Paths], mapping: Path | None = None, patient: str | None = None,
    resolution: float | None = None, only: Iterable[str] = (), except_: Iterable[str] = (),
) -> Databases:  # fmt: skip
    try:
        re.compile(patient or "")
    except (re.error, TypeError) as error:
        raise CellmorphError(f"the patient pattern {patient!r} is not valid: {error}") from None
    paths = [_path(path) for source in sources for path in _listed(source)]
    mapping = None if mapping is None else _path(mapping)
    selection = Selection.parse(_texts(only), _texts(except_))
    return Databases(paths, mapping, patient, _resolution(resolution), selection=selection)


def _table(values: ArrayLike) -> Floats:
    with suppress(ValueError, TypeError):
        x = np.asarray(values, np.float32)
        if x.ndim == 2 and x.size and np.isfinite(x).all():
            return x
    raise CellmorphError("the values must be finite numbers, with a row for each cell")


def _box(box: Rectangle | None) -> Box | None:
    try:
        return None if box is None else Box(*map(int, box))
    except (ValueError, TypeError, OverflowError):
        raise CellmorphError(f"a box is its left, top, width and height, not {box!r}") from None


@cache
def _extractor(preset: str) -> tuple[Extractor, list[str]]:
    recipe = choose_recipe(preset, copies=0)
    return Extractor(recipe), vector_names(recipe.layout())


def _cell_in(
    picture: Picture, box: Rectangle | None, resolution: float | None
) -> tuple[Image.Image, Cell]:
    name, resolution = "the picture", _resolution(resolution)
    if isinstance(picture, np.ndarray):
        is_shaped = picture.size and picture.ndim > 1 and picture.shape[2:] in ((), (3,), (4,))
        if picture.dtype != np.uint8 or not is_shaped:
            raise CellmorphError("a picture's array must be uint8: height × width, or × 3 for RGB")
        image = as_rgb(Image.fromarray(picture), name)
    elif isinstance(picture, Image.Image):
        image = as_rgb(picture, name)
    else:
        image = read_image(name := os.path.abspath(_path(picture)))
    cell = Cell(name, _box(box), resolution=resolution)
    check_cell(cell, image.size)
    return image, cell
