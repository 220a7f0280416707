"""A bounded sample of the training rows, which a model keeps: features and labels, nothing else.

It tells how far a new cell is from anything trained on, and stands in for the training set when
the model is adapted.
"""

from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Bytes, Floats, Integers
from cellmorph_cli.learn.examples import Examples, is_local, matrix, take

MOST_BYTES = 2_500_000
FEWEST_ROWS, MOST_ROWS = 200, 10_000  # however wide or narrow they are


@dataclass(frozen=True, eq=False)
class Memory:
    """Rows in one byte a value. Any first few of them are a sample of all the classes."""

    codes: Bytes
    low: Floats
    step: Floats
    labels: Integers
    weights: Floats  # how much of the training set each row stands for; their mean is 1

    @classmethod
    def of(cls, examples: Examples, order: Integers) -> "Memory":
        """As many rows as fit, in the order that `draw` gives."""
        width = sum(block.shape[1] for block in examples.blocks.values() if not is_local(block))
        room = min(max(MOST_BYTES // width, FEWEST_ROWS), MOST_ROWS)
        kept = order[: max(room, len(np.unique(examples.labels)))]
        x = matrix(take(examples.blocks, kept))
        low, step = x.min(axis=0), x.max(axis=0) / 255 - x.min(axis=0) / 255
        with np.errstate(over="ignore"):
            codes = np.rint((x - low) / np.where(step > 0, step, 1)).clip(0, 255)
        weights = examples.weights[kept] / _inclusion(_rates(examples), len(kept))[kept]
        weights = (weights / weights.mean()).astype(np.float32)
        return cls(codes.astype(np.uint8), low, step, examples.labels[kept], weights)

    def rows(self, which: Integers | slice = slice(None)) -> Floats:
        return self.low + self.step * self.codes[which]


def draw(examples: Examples, seed: int = 0) -> Integers:
    """All rows in a random order: one of each class, then heavy rows and rare classes early."""
    keys = np.random.default_rng(seed).exponential(size=len(examples)) / _rates(examples)
    order = np.argsort(keys)
    firsts = np.unique(examples.labels[order], return_index=True)[1]
    return np.concatenate([order[firsts], np.delete(order, firsts)])


def _rates(examples: Examples) -> Floats:
    classes = np.unique(examples.labels, return_inverse=True)[1]
    return examples.weights / np.sqrt(np.bincount(classes, examples.weights)[classes])


def _inclusion(rates: Floats, count: int) -> Floats:
    """Each row's chance to be among the first `count`: 1 − exp(−rate t), for the t that fits."""
    chances = np.ones(len(rates))
    if count < len(rates):
        time = count / rates.sum()
        for _ in range(20):
            chances = -np.expm1(-rates * time)
            time *= count / chances.sum()
    return chances
