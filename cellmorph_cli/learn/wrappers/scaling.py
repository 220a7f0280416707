"""Bring every feature to one range, so that none dominates by its unit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from cellmorph_cli.arrays import Array, Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Classifier, Examples, Learner, table
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.sparse_rows import SparseRows, Table, by_columns, dense
from cellmorph_cli.learn.svm.svm import Svm

FARTHEST = 1e6  # keeps the squares of wild test values within float32

# From (x, smallest, largest) to the centre and the unit of each column.
METHODS: dict[str, Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]] = {
    "midrange": lambda x, low, high: (low / 2 + high / 2, high / 2 - low / 2),  # to [−1, 1]
    "unit": lambda x, low, high: (low, high - low),  # to [0, 1]
    "standard": lambda x, low, high: (x.mean(0, np.float64), x.std(0, np.float64)),
}


@dataclass(frozen=True, eq=False)
class Scaling:
    """(x − centre) / unit, for the columns that varied in training."""

    columns: Integers
    centre: Floats
    unit: Floats

    @classmethod
    def fit(cls, x: Table, method: str = "midrange") -> "Scaling":
        def figures(x: Floats) -> tuple[Array, ...]:
            low, high = x.min(axis=0), x.max(axis=0)
            centre, unit = (np.asarray(part, np.float32) for part in METHODS[method](x, low, high))
            return centre, unit, (high > low) & (unit > 0)

        centre, unit, varied = by_columns(figures, x)
        columns = np.flatnonzero(varied)
        return cls(columns, centre[columns], unit[columns])

    def __call__(self, x: Table) -> Floats:
        kept = dense(x[:, self.columns]) if isinstance(x, SparseRows) else x.take(self.columns, 1)
        scaled = kept.astype(np.float32, copy=False)
        with np.errstate(over="ignore"):
            scaled -= self.centre
            scaled /= self.unit
        return scaled.clip(-FARTHEST, FARTHEST, out=scaled)

    def block(self, x: Table) -> Blocks:
        """The scaled rows as one block, which is sparse if `x` is and its zeros stay zeros."""
        if not isinstance(x, SparseRows) or self.centre.any():
            return {"scaled": self(x)}
        x = x[:, self.columns]
        with np.errstate(over="ignore"):
            values = (x.values / self.unit[x.columns]).clip(-FARTHEST, FARTHEST)
        return {"scaled": cast(Array, replace(x, values=values))}


@dataclass(frozen=True)
class Scaled(Configurable):
    """Gives `inner` one block: all the vectors, scaled by the training cells' own figures."""

    inner: Learner
    scaling: str = setting(str, "midrange", among=METHODS)

    def fit(self, examples: Examples) -> "ScaledClassifier":
        x = table(examples.blocks)
        scaling = self.scaling_of(x)
        examples = examples.with_blocks(scaling.block(x))
        del x  # it can be a copy of all the blocks
        return ScaledClassifier(scaling, self.inner.fit(examples))

    def scaling_of(self, x: Table) -> Scaling:
        scaling = Scaling.fit(x, self.scaling)
        if isinstance(x, SparseRows) and isinstance(self.inner, Svm) and self.inner.ignores_origin:
            return replace(scaling, centre=np.zeros_like(scaling.centre))
        return scaling


@dataclass(frozen=True, eq=False)
class ScaledClassifier:
    scaling: Scaling
    inner: Classifier

    @property
    def classes(self) -> Integers:
        return self.inner.classes

    def scores(self, blocks: Blocks) -> Floats:
        return self.inner.scores(self.scaling.block(table(blocks)))
