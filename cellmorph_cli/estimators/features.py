"""From pictures of cells to a table of features."""

import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.parallel import Parallel, delayed

from cellmorph_cli import api
from cellmorph_cli.arrays import Array, Floats
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.recipes.presets.catalogue import DEFAULT, choose_recipe
from cellmorph_cli.storage.feature_rows import vector_names


class CellFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The unscaled features of a preset, as `api.describe` gives them. Nothing is learned.

    It takes a sequence of pictures, or of cells from `api.read_cells`. `resolution`, in µm per
    pixel, is for those that state none. `n_jobs` has scikit-learn's meaning.
    """

    def __init__(
        self, preset: str = DEFAULT, *, resolution: float | None = None, n_jobs: int | None = None
    ) -> None:
        self.preset, self.resolution, self.n_jobs = preset, resolution, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.two_d_array, tags.input_tags.string = False, False, True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        self.get_feature_names_out()  # which checks the preset
        return self

    def transform(self, X: Any) -> Floats:
        """A picture that cannot be read is an error: leaving it out would shift the labels."""
        width = len(self.get_feature_names_out())
        describe = delayed(_describe)
        rows = Parallel(self.n_jobs)(
            describe(picture, self.resolution, self.preset) for picture in _pictures(X)
        )
        return np.array(rows, np.float32).reshape(len(rows), width)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(vector_names(choose_recipe(self.preset).layout()), object)


def _pictures(given: Any) -> Any:
    """A table of one column, as a `ColumnTransformer` gives, stands for that column."""
    shape: Any = getattr(given, "shape", ())
    if len(shape) == 2 and shape[1] == 1:
        return np.asarray(given)[:, 0]
    is_one_picture = len(shape) == 2 or (len(shape) == 3 and shape[2] in (3, 4))
    if is_one_picture or isinstance(given, str | os.PathLike | api.Cell):
        raise CellmorphError("CellFeatures takes a list of pictures, of paths or of cells")
    return given


def _describe(picture: Any, resolution: float | None, preset: str) -> Floats:
    box = None
    if isinstance(picture, api.Cell):
        picture, box, resolution = picture.image, picture.box, picture.resolution or resolution
    return np.fromiter(api.describe(picture, box, resolution, preset).values(), np.float32)
