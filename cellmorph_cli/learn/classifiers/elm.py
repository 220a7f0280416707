"""The extreme learning machine (Huang et al. 2006): a random hidden layer and least squares."""

from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples, matrix
from cellmorph_cli.learn.parallel import parallel_map, slices
from cellmorph_cli.learn.settings import Configurable, setting

ROWS_AT_ONCE = 2048
MOST_UNITS = 16384  # their Gram matrix takes 2 GB


@dataclass(frozen=True)
class Elm(Configurable):
    """β minimises Σ weight · ‖hβ − t‖² + ridge · units · ‖β‖²; with no ridge it would be H†T."""

    units: int = setting(int, 3000, least=1, most=MOST_UNITS)
    # The deviation of a unit's input over the training cells.
    gain: float = setting(float, 1.0, least=1e-3, most=1e3)
    ridge: float = setting(float, 0.02, least=1e-9, most=1e9)
    seed: int = 0

    def fit(self, examples: Examples) -> "ElmClassifier":
        x = matrix(examples.blocks)
        classes, labels = np.unique(examples.labels, return_inverse=True)
        layer = self._layer(x)
        roots = np.sqrt(examples.weights).astype(np.float32)[:, None]
        targets = (2 * np.eye(len(classes), dtype=np.float32) - 1)[labels] * roots
        if len(x) < self.units:  # the same β, from the smaller system: Hᵀ (HHᵀ + λI)⁻¹ T
            hidden = layer(x) * roots
            return ElmClassifier(classes, layer, hidden.T @ self._solve(hidden @ hidden.T, targets))
        gram, projections = np.zeros((self.units, self.units)), np.zeros((self.units, len(classes)))
        for rows in slices(len(x), ROWS_AT_ONCE):
            hidden = layer(x[rows]) * roots[rows]
            gram += hidden.T @ hidden
            projections += hidden.T @ targets[rows]
        return ElmClassifier(classes, layer, self._solve(gram, projections))

    def _layer(self, x: Floats) -> "HiddenLayer":
        rng = np.random.default_rng(self.seed)
        directions = rng.integers(-127, 128, (x.shape[1], self.units), np.int8)
        deviation = np.sqrt(x.var(axis=0).sum() * 127 * 128 / 3) or 1.0
        biases = self.gain * rng.standard_normal(self.units, np.float32)
        return HiddenLayer(x.mean(axis=0), float(self.gain / deviation), directions, biases)

    def _solve(self, gram: Floats, right: Floats) -> Floats:
        from scipy.linalg import solve

        gram = gram.astype(float, copy=False)
        # Products in float32 may leave the matrix indefinite by about a millionth of its trace.
        gram[np.diag_indices_from(gram)] += max(self.ridge * self.units, 1e-7 * gram.trace())
        return solve(gram.T, right, assume_a="pos", overwrite_a=True).astype(np.float32)


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    """Sigmoid units, as tanh. Their random weights are bytes, which keeps a model small."""

    centre: Floats
    scale: float
    directions: Integers
    biases: Floats

    def __call__(self, x: Floats) -> Floats:
        inputs = ((x - self.centre) * self.scale) @ self.directions.astype(np.float32)
        inputs += self.biases
        return np.tanh(inputs, out=inputs)


@dataclass(frozen=True, eq=False)
class ElmClassifier:
    classes: Integers
    layer: HiddenLayer
    weights: Floats  # unit × class

    def __str__(self) -> str:
        return f"{len(self.weights)} hidden units"

    def figures(self) -> dict[str, object]:
        return {"hidden_units": len(self.weights)}

    def scores(self, blocks: Blocks) -> Floats:
        x = matrix(blocks)
        parts = slices(len(x), ROWS_AT_ONCE)
        return np.concatenate(parallel_map(lambda rows: self.layer(x[rows]) @ self.weights, parts))
