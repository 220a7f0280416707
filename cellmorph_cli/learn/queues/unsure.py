"""The cells most worth labelling: doubtful ones, each of which stands for many other such cells.

A set S covers a cell i as well as its most alike member does, and its worth is

    Σᵢ doubt(i) · max over s in S of likeness(i, s).

An oddity covers only itself, and a second blank picture covers nothing that the first did not.
Cells are added greedily, so every beginning of the queue is a good queue too. A cell's gain can
only fall as S grows, so it is worked out again only when it reaches the top of the heap.
"""

import heapq

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.queues.likeness import directions

POOL = 4000  # cells that are compared with each other, pair by pair


def most_informative(x: Floats, confidences: Floats, count: int, seed: int = 0) -> Integers:
    doubts = np.maximum(1 - confidences, 1e-6)
    # A doubtful cell is the likelier to be in the pool, and then stands for the fewer others.
    waits = np.random.default_rng(seed).exponential(size=len(x)) / doubts
    order = np.argsort(waits)
    pool, rest = order[:POOL], order[POOL:]
    chances = -np.expm1(-doubts[pool] * waits[rest[0]]) if len(rest) else 1
    rows = directions(x[pool])
    chosen = _covering(rows @ rows.T, (doubts[pool] / chances).astype(np.float32), count)
    return np.concatenate([pool[chosen], rest])[:count]


def _covering(likeness: Floats, weights: Floats, count: int) -> list[int]:
    covered = np.zeros(len(weights), np.float32)

    def entry(row: int) -> tuple[float, int]:
        return -float(weights @ np.maximum(likeness[row] - covered, 0)), row

    heap = sorted(map(entry, range(len(weights))))
    chosen: list[int] = []
    while heap and len(chosen) < count:
        best = entry(heapq.heappop(heap)[1])
        if heap and best > heap[0]:
            heapq.heappush(heap, best)
        else:
            chosen.append(best[1])
            np.maximum(covered, likeness[best[1]], out=covered)
    return chosen
