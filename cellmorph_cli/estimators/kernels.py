"""scikit-learn's kernels, for a solver whose cache is float32 and data that nobody has scaled.

The coefficients of a machine sum to 0, so moving the origin of the kernel's feature space changes
only its bias. Moved into the data, the values are small, and float32 keeps their differences.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.svm.kernels import Kernel

Pairwise = Callable[[Floats, Floats], Floats]

GAUSSIAN = Kernel("gaussian", 0.5)  # exp(−‖x − y‖²)
LARGEST_VALUE = 1e30  # the solver adds up a few of them in float32


@dataclass(frozen=True, eq=False)
class Formula(Kernel):
    """Any function of two tables. It is computed in their precision, and only then rounded."""

    name: str = "formula"
    function: Pairwise = GAUSSIAN

    def __post_init__(self) -> None:
        """It is none of the named kinds, and has no parameter to check."""

    def fitted(self, x: Floats) -> Self:
        return self

    def __call__(self, x: Floats, y: Floats, out: Floats | None = None) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.asarray(self.function(x, y))
        if values.shape != (len(x), len(y)):
            raise CellmorphError("kernel(X, Y) must give a row for each of X, a column for each Y")
        if out is None:
            return values
        if not abs(values).max() < LARGEST_VALUE:
            raise CellmorphError("the kernel's values are too large; scale the features")
        out[...] = values
        return out


def linear(x: Floats, y: Floats) -> Floats:
    return x @ y.T


def polynomial(coef0: float, degree: int, x: Floats, y: Floats) -> Floats:
    """(x·y + coef0)^degree. NumPy's power is many times slower than the products."""
    base = x @ y.T + coef0
    values = np.ones_like(base)
    for _ in range(degree):
        values *= base
    return values


def sigmoid(coef0: float, x: Floats, y: Floats) -> Floats:
    return np.tanh(x @ y.T + coef0)


def about(origin: Floats, function: Pairwise, x: Floats, y: Floats) -> Floats:
    """(φ(x) − φ(origin)) · (φ(y) − φ(origin)), where `function` is φ(x) · φ(y)."""
    values = function(x, y)
    values -= function(x, origin)
    values -= function(origin, y) - function(origin, origin)
    return values


def looked_up(gram: Floats, x: Floats, y: Floats) -> Floats:
    """For tables whose one column holds row numbers of `gram`."""
    return gram[x.astype(int), y.astype(int).T]


def given(x: Floats, _: Floats) -> Floats:
    """For rows that already are the kernel's values."""
    return x
