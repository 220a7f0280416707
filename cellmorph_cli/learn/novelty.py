"""How unlike the training cells a cell is.

The measure is the distance to the nearest remembered rows, over those rows' distance to their own
nearest: a simplified local outlier factor (Breunig et al. 2000). So a class of varied cells does
not widen the bounds of a uniform one.
"""

from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.learn.examples import OTHER, Blocks, Examples, matrix, take
from cellmorph_cli.learn.memory import Memory, draw
from cellmorph_cli.learn.scaling import Scaling

LANDMARKS, PROBES, NEIGHBOURS = 768, 2000, 4
WIDEST = 12.0  # standard deviations; one wild feature does not make a cell novel
FAMILIAR_SHARE, MARGIN = 0.99, 1.1
FEW = 30  # cells; as many widen the limit by half again, for they show little of their spread


@dataclass(frozen=True, eq=False)
class Novelty:
    memory: Memory
    landmarks: Integers  # rows of the memory
    scaling: Scaling
    spacing: Floats  # each landmark's distance to its nearest
    limit: float

    @classmethod
    def fit(cls, examples: Examples, seed: int = 0) -> "Novelty":
        """The limit is set by training rows, each measured without any copy of its own cell."""
        order = draw(examples, seed)
        memory = Memory.of(examples, order)
        known = np.flatnonzero(memory.labels != OTHER)
        scaling, landmarks = Scaling.fit(memory.rows(known), "standard"), known[:LANDMARKS]
        points = _placed(scaling, memory.rows(landmarks))
        cells = examples.cells[order[landmarks]]
        spacing = _nearest(points, points, cells[:, None] == cells)[0]
        spacing += np.float32(0.2 * spacing.mean() + 1e-6)  # duplicates have no spacing at all

        probes = order[examples.labels[order] != OTHER][:PROBES]
        placed = _placed(scaling, matrix(take(examples.blocks, probes)))
        distances, nearest = _nearest(placed, points, examples.cells[probes, None] == cells)
        usual = np.quantile(distances / spacing[nearest].mean(axis=1), FAMILIAR_SHARE)
        limit = max(usual, 1) * MARGIN * (1 + FEW / (FEW + len(probes)))
        return cls(memory, landmarks, scaling, spacing, float(limit))

    def factors(self, blocks: Blocks) -> Floats:
        points = _placed(self.scaling, self.memory.rows(self.landmarks))
        distances, nearest = _nearest(_placed(self.scaling, matrix(blocks)), points)
        return distances / self.spacing[nearest].mean(axis=1)

    def familiar(self, blocks: Blocks) -> Flags:
        return self.factors(blocks) <= self.limit


def _placed(scaling: Scaling, x: Floats) -> Floats:
    return scaling(x).clip(-WIDEST, WIDEST)


def _nearest(x: Floats, points: Floats, barred: Flags | None = None) -> tuple[Floats, Integers]:
    """For each row of x, the mean distance to its nearest points, and which they are."""
    squares = x @ (-2 * points.T)
    squares += np.square(points).sum(axis=1)
    if barred is not None:
        squares[barred] = np.inf
    rows, lengths = np.arange(len(x)), np.square(x).sum(axis=1)
    nearest = np.empty((len(x), NEIGHBOURS), int)
    found = np.empty(nearest.shape, np.float32)
    for rank in range(NEIGHBOURS):  # far quicker than a partition
        nearest[:, rank] = squares.argmin(axis=1)
        found[:, rank] = squares[rows, nearest[:, rank]] + lengths
        squares[rows, nearest[:, rank]] = np.inf
    real = np.isfinite(found)
    distances = np.sqrt(found.clip(0), where=real, out=np.zeros_like(found))
    return distances.sum(axis=1) / np.maximum(real.sum(axis=1, dtype=np.float32), 1), nearest
