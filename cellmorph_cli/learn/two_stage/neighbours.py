"""Nearest neighbours on sets of local vectors, such as SIFT.

A cell's distance from a class is the mean, over its vectors, of the squared Euclidean distance
to that class's nearest. Positions are part of the vectors, so a match must also be in place.
"""

from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Bytes, Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples

MOST_VECTORS = 32  # of a cell


@dataclass(frozen=True)
class Neighbours:
    """For one local block."""

    def fit(self, examples: Examples) -> "NeighbourClassifier":
        (block,), classes = examples.blocks.values(), np.unique(examples.labels)
        blank = np.zeros((1, block[0].shape[1]), np.uint8)  # so that no class is without a vector
        pools = [
            np.concatenate([blank, *map(_thinned, block[examples.labels == label])])
            for label in classes
        ]
        starts = np.cumsum([0, *map(len, pools[:-1])])
        return NeighbourClassifier(classes, np.concatenate(pools), starts)


def _thinned(vectors: Bytes) -> Bytes:
    return vectors[:: max(-(-len(vectors) // MOST_VECTORS), 1)]


@dataclass(frozen=True, eq=False)
class NeighbourClassifier:
    classes: Integers
    vectors: Bytes  # sorted by class
    starts: Integers

    def scores(self, blocks: Blocks) -> Floats:
        """Minus the distances. A cell without vectors scores 0 for every class."""
        (block,), known = blocks.values(), self.vectors.astype(np.float32)
        across, lengths = np.ascontiguousarray(-2 * known.T), np.vecdot(known, known)
        scores = np.zeros((len(block), len(self.classes)))
        for row, vectors in enumerate(block):
            if len(own := _thinned(vectors).astype(np.float32)):
                nearest = np.minimum.reduceat(own @ across + lengths, self.starts, axis=1)
                scores[row] = -nearest.mean(axis=0) - np.vecdot(own, own).mean()
        return scores
