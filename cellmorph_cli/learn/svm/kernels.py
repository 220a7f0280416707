"""The seven kernels. Each fills a whole block of values K(x_i, y_j) at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.parallel import slices
from cellmorph_cli.learn.sparse_rows import SparseRows, Table, dense

Pairwise = Callable[[Table, Table, Floats], None]
Picked = Integers | slice
Among = Callable[[Picked, Picked, Floats], Floats]  # fills the last with rows × columns

SPARSE_ROWS_AT_ONCE = 8
SMALLEST_EXPONENT = -60.0  # below it exp() nears the denormal numbers, which are slow


def _products(x: Table, y: Table, out: Floats) -> None:
    if isinstance(x, SparseRows) and isinstance(y, SparseRows):
        out[...] = (x.csr @ y.csr.T).toarray()
    else:
        np.matmul(dense(x), dense(y).T, out=out)


def _products_within(x: Table, rows: Picked, columns: Picked, out: Floats) -> None:
    _products(x[rows], x[columns], out)


def _squares(x: Table) -> Floats:
    """‖x‖² of each row."""
    return x.csr.power(2).sum(axis=1) if isinstance(x, SparseRows) else np.vecdot(x, x)


def _squared_distances(x: Table, y: Table, out: Floats) -> None:
    """‖x − y‖² = ‖x‖² − 2 x·y + ‖y‖²."""
    _products(x, y, out)
    out *= -2
    out += _squares(x)[:, None]
    out += _squares(y)


def _compiled(name: str) -> Pairwise:
    """A measure that is no matrix product. Numba is loaded only if one is used."""

    def measure(x: Table, y: Table, out: Floats) -> None:
        from cellmorph_cli.learn.svm import distances

        function = getattr(distances, name)
        if isinstance(x, SparseRows) and isinstance(y, SparseRows):
            _over_stated_columns(function, x, y, out)
        else:
            function(np.ascontiguousarray(dense(x)), np.ascontiguousarray(dense(y)), out)

    return measure


def _over_stated_columns(function: Pairwise, x: SparseRows, y: SparseRows, out: Floats) -> None:
    """A measure Σ f(x, y) with f(0, 0) = 0, from its `function` for dense rows.

    A few rows of x are made dense in the columns that they state. The others add Σ f(0, y).
    """
    from_zero = np.empty((1, len(y.values)), y.dtype)
    function(np.zeros((1, 1), y.dtype), y.values.reshape(-1, 1), from_zero)
    terms, by_column = replace(y, values=from_zero[0]).csr, y.csr.tocsc()
    for rows in slices(len(x), SPARSE_ROWS_AT_ONCE):
        some = x[rows]
        stated, unstated = np.unique(some.columns), np.ones(x.width, y.dtype)
        unstated[stated] = 0
        function(dense(some[:, stated]), by_column[:, stated].toarray("C"), out[rows])
        out[rows] += terms @ unstated


def _radial(values: Floats, width: float, _: int) -> None:
    values *= -0.5 / width
    np.exp(values.clip(SMALLEST_EXPONENT, 0, out=values), out=values)


def _power(values: Floats, degree: float, features: int) -> None:
    values += 1
    values /= features + 1
    base = values.clip(-10, 10)  # only cells far outside the training range reach this
    values[...] = base
    for _ in range(int(degree) - 1):
        values *= base


def _tanh(values: Floats, offset: float, features: int) -> None:
    values /= max(features, 1)
    values += offset
    np.tanh(values, out=values)


class Kind(NamedTuple):
    formula: str
    measure: Pairwise
    transform: Callable[[Floats, float, int], None] | None
    parameter: str | None  # what -p means
    default: float | None  # of the parameter; for σ², as a share of the mean distance
    cost: float  # the default C
    scaling: str = "midrange"


WIDTH, DEGREE, OFFSET = "σ²", "degree", "p"
LARGEST_DEGREE = 20

# In the order of `train -k`, from 1. n is the number of features that vary.
KINDS = {
    "linear": Kind("x·y", _products, None, None, None, 0.5),
    "polynomial": Kind("((x·y + 1) / (n + 1))^degree", _products, _power, DEGREE, 3, 50),
    "gaussian": Kind("exp(−‖x−y‖² / 2σ²)", _squared_distances, _radial, WIDTH, 1, 20),
    "laplacian": Kind("exp(−‖x−y‖₁ / 2σ²)", _compiled("manhattan"), _radial, WIDTH, 1, 20),
    "perceptron": Kind("tanh(x·y / n + p)", _products, _tanh, OFFSET, -1, 200),
    "chi-squared": Kind(
        "exp(−Σ (x−y)²/(x+y) / 2σ²)", _compiled("chi_squared"), _radial, WIDTH, 1, 20, "unit"
    ),
    "intersection": Kind("Σ min(x, y)", _compiled("intersection"), None, None, None, 0.5, "unit"),
}


@dataclass(frozen=True)
class Kernel:
    """Reads arrays or `SparseRows`; a subclass may read arrays alone."""

    name: str = "gaussian"
    parameter: float | None = None  # None: the default, which `fitted` fills in

    def __post_init__(self) -> None:
        if self.name not in KINDS:
            raise CellmorphError(f"the kernel is one of {', '.join(KINDS)}, not '{self.name}'")
        meaning, value = self.kind.parameter, self.parameter
        if value is None:
            return
        if meaning is None:
            raise CellmorphError(f"the {self.name} kernel has no parameter")
        if not abs(value) < 1e30 or (meaning == WIDTH and value < 1e-30):
            raise CellmorphError(f"the {self.name} kernel's {meaning} cannot be {value:g}")
        if meaning == DEGREE and value not in range(1, LARGEST_DEGREE + 1):
            raise CellmorphError(f"the degree is a whole number from 1 to {LARGEST_DEGREE}")

    def __str__(self) -> str:
        setting = "" if self.parameter is None else f", {self.kind.parameter} {self.parameter:.4g}"
        return f"{self.name} kernel{setting}"

    @property
    def kind(self) -> Kind:
        return KINDS[self.name]

    def fitted(self, x: Any) -> "Kernel":
        """With its parameter settled. A width follows the mean distance between rows of `x`."""
        default = self.kind.default
        if self.parameter is not None or default is None:
            return self
        if self.kind.parameter == WIDTH:
            default *= max(self._mean_distance(x[:: -(-len(x) // 256)]), 1e-6)
        return replace(self, parameter=default)

    def _mean_distance(self, x: Table) -> float:
        if self.name == "gaussian" and not isinstance(x, SparseRows):
            return 2 * float(_squares(x - x.mean(axis=0)).mean())  # twice the variance
        distances = np.empty((len(x), len(x)), np.float32)
        self.kind.measure(x, x, distances)
        return float(distances.mean())

    def __call__(self, x: Any, y: Any, out: Floats | None = None) -> Floats:
        """len(x) × len(y) values, in float32 unless `x` is finer."""
        if out is None:
            out = np.empty((len(x), len(y)), np.result_type(x.dtype, np.float32))
        self.kind.measure(x, y, out)
        if self.kind.transform is not None:
            assert self.parameter is not None, "call fitted() first"
            self.kind.transform(out, self.parameter, x.shape[1])
        return out

    def among(self, x: Table) -> Among:
        """For fitting, which asks for many blocks of the kernel between rows of one table."""
        if self.name != "gaussian" or x.dtype != np.float32:
            return lambda rows, columns, out: self(x[rows], x[columns], out)
        from cellmorph_cli.learn.svm.gaussian import from_products
        from cellmorph_cli.learn.svm.rare_columns import SplitRows

        assert self.parameter is not None, "call fitted() first"
        rate = 0.5 / self.parameter
        products: Callable[[Picked, Picked, Floats], None]
        if isinstance(x, SparseRows):
            products, squares = partial(_products_within, x), _squares(x)
        else:
            split = SplitRows.of(x)
            products, squares = split.products, split.squares

        def block(rows: Picked, columns: Picked, out: Floats) -> Floats:
            products(rows, columns, out)
            from_products(out, squares[rows], squares[columns], rate, SMALLEST_EXPONENT)
            return out

        return block
