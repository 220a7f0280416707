"""A bounded sample of the training rows, which a model keeps: features and labels, nothing else.

It stands in for the training set when the model is adapted.
"""

from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.arrays import Bytes, Floats, Integers
from cellmorph_cli.learn.examples import Examples, is_local, matrix

MOST_BYTES = 2_500_000
FEWEST_ROWS, MOST_ROWS = 200, 10_000  # however wide or narrow they are


@dataclass(frozen=True, eq=False)
class Memory:
    """Rows in one byte a value, in no particular order."""

    codes: Bytes
    low: Floats
    step: Floats
    labels: Integers
    weights: Floats

    @classmethod
    def of(cls, examples: Examples) -> "Memory":
        x = matrix(examples.blocks)
        low, step = x.min(axis=0), x.max(axis=0) / 255 - x.min(axis=0) / 255
        with np.errstate(over="ignore"):
            codes = np.rint((x - low) / np.where(step > 0, step, 1)).clip(0, 255).astype(np.uint8)
        return cls(codes, low, step, examples.labels, examples.weights.astype(np.float32))

    def rows(self) -> Floats:
        return self.low + self.step * self.codes


def sample(examples: Examples, seed: int = 0) -> Examples:
    """As many rows as a memory holds: one of each class, then mostly heavy rows and rare classes.

    Their weights, of mean 1, say how much of the whole set each one stands for.
    """
    width = sum(block.shape[1] for block in examples.blocks.values() if not is_local(block))
    room = min(max(MOST_BYTES // width, FEWEST_ROWS), MOST_ROWS)
    classes = np.unique(examples.labels, return_inverse=True)[1]
    rates = examples.weights / np.sqrt(np.bincount(classes, examples.weights)[classes])
    order = np.argsort(np.random.default_rng(seed).exponential(size=len(rates)) / rates)
    firsts = np.unique(classes[order], return_index=True)[1]
    kept = np.concatenate([order[firsts], np.delete(order, firsts)])[: max(room, len(firsts))]
    weights = examples.weights[kept] / _inclusion(rates, len(kept))[kept]
    return replace(examples.take(kept), weights=weights / weights.mean())


def _inclusion(rates: Floats, count: int) -> Floats:
    """Each row's chance to be among the first `count`: 1 − exp(−rate t), for the t that fits."""
    chances = np.ones(len(rates))
    if count < len(rates):
        time = count / rates.sum()
        for _ in range(20):
            chances = -np.expm1(-rates * time)
            time *= count / chances.sum()
    return chances
