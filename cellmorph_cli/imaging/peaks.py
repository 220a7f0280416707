"""The hills of a relief, ranked by how far they stand above their saddles."""

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.jit import jit

SUMMIT, SADDLE, AREA = range(3)


def peaks(relief: Floats, within: Flags, count: int) -> Floats:
    """Summit, saddle and area of the `count` most prominent hills of a positive relief.

    Lower a water level over the relief. An island appears at each summit and ends at the saddle
    where it joins a higher one, or at 0 (Edelsbrunner, Letscher and Zomorodian's persistence).
    The area is the island's when it ends. Rows of zeros stand for hills that do not exist.
    """
    pixels = np.flatnonzero(within)
    heights = relief.ravel()[pixels]
    order = np.argsort(-heights)
    hills = _flood(pixels[order], heights[order], *relief.shape)
    ranked = hills[np.lexsort((-hills[:, AREA], hills[:, SADDLE] - hills[:, SUMMIT]))[:count]]
    result = np.zeros((count, 3))
    result[: len(ranked)] = ranked
    return result


@jit
def _flood(pixels: Integers, heights: Floats, height: int, width: int) -> Floats:
    stride = width + 2
    island = np.full((height + 2) * stride, -1, np.int32)
    parent = np.empty(len(pixels), np.int32)
    hills = np.empty((len(pixels), 3))
    count = 0
    for rank in range(len(pixels)):
        here = pixels[rank] + 2 * (pixels[rank] // width) + stride + 1
        own = -1
        for row in range(here - stride, here + stride + 1, stride):
            for neighbour in range(row - 1, row + 2):
                other = island[neighbour]
                if other < 0 or other == own:
                    continue
                while parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                if own >= 0 and own != other:
                    higher, lower = min(own, other), max(own, other)
                    parent[lower] = other = higher
                    hills[lower, SADDLE] = heights[rank]
                    hills[higher, AREA] += hills[lower, AREA]
                own = other
        if own < 0:
            own = parent[count] = count
            hills[own, SUMMIT], hills[own, SADDLE], hills[own, AREA] = heights[rank], 0, 0
            count += 1
        island[here] = own
        hills[own, AREA] += 1
    return hills[:count]
