"""A bounded sample of the training rows, which a model keeps: features and labels, nothing else.

It stands in for the training set when the model is adapted.
"""

from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.arrays import Array, Bytes, Floats, Integers
from cellmorph_cli.learn.examples import Examples, is_local, table
from cellmorph_cli.learn.sparse_rows import by_columns

MOST_BYTES = 2_400_000
FEWEST_ROWS, MOST_ROWS = 200, 10_000  # however wide or narrow they are


@dataclass(frozen=True, eq=False)
class RetainedRows:
    """Rows in one byte a value, in no particular order.

    The steps are even in asinh((x − centre) / deviation), so a wild value coarsens no other.
    """

    codes: Bytes
    centre: Floats
    deviation: Floats
    low: Floats
    step: Floats
    labels: Integers
    weights: Floats

    @classmethod
    def of(cls, examples: Examples) -> "RetainedRows":
        codes, centre, deviation, low, step = by_columns(_encode, table(examples.blocks))
        weights = examples.weights.astype(np.float32)
        return cls(codes, centre, deviation, low, step, examples.labels, weights)

    def rows(self) -> Floats:
        """Each value is scattered over its step, or a class within one step would seem uniform."""
        dither = np.random.default_rng(0).random(self.codes.shape, np.float32) - np.float32(0.5)
        x = np.sinh(self.low + self.step * (self.codes + dither).clip(0, 255))
        return (self.centre + self.deviation * x).astype(np.float32)


def _encode(x: Floats) -> tuple[Array, ...]:
    x = x.astype(float)
    centre = np.median(x[:FEWEST_ROWS], axis=0)
    deviation = np.abs(x - centre).mean(axis=0)
    x = np.arcsinh((x - centre) / np.where(deviation > 0, deviation, 1), dtype=np.float32)
    low, step = x.min(axis=0), np.ptp(x, axis=0) / 255
    codes = np.rint((x - low) / np.where(step > 0, step, 1)).astype(np.uint8)
    return codes, centre, deviation, low, step


def rows_to_retain(examples: Examples, seed: int = 0) -> Examples:
    """As many rows as a model keeps: one of each class, then mostly heavy rows and rare classes.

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
