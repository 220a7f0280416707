"""Bring every feature to one range, so that none dominates by its unit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Classifier, Examples, Learner, matrix
from cellmorph_cli.learn.settings import Configurable, setting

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
    def fit(cls, x: Floats, method: str = "midrange") -> "Scaling":
        low, high = x.min(axis=0), x.max(axis=0)
        centre, unit = (np.asarray(part, np.float32) for part in METHODS[method](x, low, high))
        columns = np.flatnonzero((high > low) & (unit > 0))
        return cls(columns, centre[columns], unit[columns])

    def __call__(self, x: Floats) -> Floats:
        scaled = x.take(self.columns, axis=1).astype(np.float32, copy=False)
        with np.errstate(over="ignore"):
            scaled -= self.centre
            scaled /= self.unit
        return scaled.clip(-FARTHEST, FARTHEST, out=scaled)


@dataclass(frozen=True)
class Scaled(Configurable):
    """Gives `inner` one block: all the vectors, scaled by the training cells' own figures."""

    inner: Learner
    scaling: str = setting(str, "midrange", among=METHODS)

    def fit(self, examples: Examples) -> "ScaledClassifier":
        x = matrix(examples.blocks)
        scaling = Scaling.fit(x, self.scaling)
        x = scaling(x)
        return ScaledClassifier(scaling, self.inner.fit(examples.with_blocks({"scaled": x})))


@dataclass(frozen=True, eq=False)
class ScaledClassifier:
    scaling: Scaling
    inner: Classifier

    @property
    def classes(self) -> Integers:
        return self.inner.classes

    def scores(self, blocks: Blocks) -> Floats:
        return self.inner.scores({"scaled": self.scaling(matrix(blocks))})
