"""The Python interface. Everything else in the package may change without notice."""

import os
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
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.jobs.extraction import Extractor
from cellmorph_cli.jobs.prediction import Prediction, predict_cells, predict_image
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.learn.examples import Classifier, Examples, guess, matrix
from cellmorph_cli.learn.learners import Options, assemble, configure, settings_of
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.recipes.presets.catalogue import DEFAULT, choose_recipe
from cellmorph_cli.segmentation.methods import METHODS
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.feature_rows import VECTORS, vector_names
from cellmorph_cli.storage.model import Model, load_model
from cellmorph_cli.tables import look_up

__all__ = [
    "Cell", "CellmorphError", "Model", "Prediction", "classify", "describe", "fit", "load_model",
    "predict", "read_cells", "read_features", "segment",
]  # fmt: skip

Path = str | os.PathLike[str]
Picture = Path | Image.Image | Bytes
Rectangle = tuple[int, int, int, int]  # left, top, width, height

_builtin = cache(load_model)


def read_cells(*databases: Path, **reading: Any) -> list[Cell]:
    """Each cell once. `reading` takes `mapping`, `patient` and `resolution`, as the commands do."""
    return Databases(databases, **reading).cells()


def predict(
    *databases: Path, model: Model | None = None, jobs: int | None = None, **reading: Any
) -> list[Prediction]:
    """As the command `predict`. A cell that cannot be read is logged and left out."""
    cells = read_cells(*databases, **reading)
    return list(predict_cells(model or _builtin(), cells, Workers(jobs)))


def classify(
    picture: Picture, box: Rectangle | None = None, resolution: float | None = None,
    model: Model | None = None,
) -> Prediction:  # fmt: skip
    """The cell at the centre of one picture, or of its box."""
    return predict_image(model or _builtin(), *_cell_in(picture, box, resolution))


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
    extract, names = _extractor(preset)
    [description] = extract(*_cell_in(picture, box, resolution))
    return dict(zip(names, description[VECTORS].tolist(), strict=True))


class FeatureTable(NamedTuple):
    cells: list[Cell]
    names: list[str]
    values: Floats  # cells × names, unscaled


def read_features(path: Path) -> FeatureTable:
    with FeatureFile(os.fspath(path)) as features:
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
    stated = kernel is not None or parameter is not None
    tree = assemble(Options(learner, Kernel(kernel or Kernel.name, parameter) if stated else None))
    if unknown := settings.keys() - (known := settings_of(tree)):
        raise CellmorphError(f"no setting is called '{min(unknown)}'; there are {', '.join(known)}")
    classes, numbers = np.unique(labels, return_inverse=True)
    return Fitted(configure(tree, settings).fit(Examples.of(x, numbers)), classes, x.shape[1])


def _table(values: ArrayLike) -> Floats:
    x = np.asarray(values, np.float32)
    if x.ndim != 2 or not x.size or not np.isfinite(x).all():
        raise CellmorphError("the values must be finite, with a row for each cell")
    return x


@cache
def _extractor(preset: str) -> tuple[Extractor, list[str]]:
    recipe = choose_recipe(preset, augment=0)
    return Extractor(recipe), vector_names(recipe.layout())


def _cell_in(
    picture: Picture, box: Rectangle | None, resolution: float | None
) -> tuple[Image.Image, Cell]:
    if resolution is not None and not 0 < resolution < np.inf:
        raise CellmorphError(f"the resolution must be above 0, not {resolution}")
    name = "the picture"
    if isinstance(picture, np.ndarray):
        if picture.dtype != np.uint8 or picture.shape[2:] not in ((), (3,), (4,)):
            raise CellmorphError("a picture's array must be uint8: height × width, or × 3 for RGB")
        image = as_rgb(Image.fromarray(picture), name)
    elif isinstance(picture, Image.Image):
        image = as_rgb(picture, name)
    else:
        image = read_image(name := os.path.abspath(picture))
    cell = Cell(name, None if box is None else Box(*map(int, box)), resolution=resolution)
    check_cell(cell, image.size)
    return image, cell
