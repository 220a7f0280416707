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
    hills = _flood(*_descending(relief, within), *relief.shape)[0]
    ranked = hills[np.lexsort((-hills[:, AREA], hills[:, SADDLE] - hills[:, SUMMIT]))[:count]]
    result = np.zeros((count, 3))
    result[: len(ranked)] = ranked
    return result


def watershed(relief: Floats, within: Flags, prominence: float) -> Integers:
    """A number from 1 for the slopes of each hill, highest first, and 0 outside `within`.

    A hill that stands less than `prominence` above its saddle belongs to the one beyond it.
    """
    pixels, heights = _descending(relief, within)
    hills, beyond, slopes = _flood(pixels, heights, *relief.shape)
    own = np.arange(len(hills))
    owner = np.where(hills[:, SUMMIT] - hills[:, SADDLE] < prominence, beyond, own)
    while (owner != owner[owner]).any():
        owner = owner[owner]
    labels = np.zeros(relief.size, int)
    labels[pixels] = np.cumsum(owner == own)[owner][slopes]
    return labels.reshape(relief.shape)


def _descending(relief: Floats, within: Flags) -> tuple[Integers, Floats]:
    """The order of equal heights depends on the processor. Fixing it would change stored values."""
    pixels = np.flatnonzero(within)
    heights = relief.ravel()[pixels]
    order = np.argsort(-heights)
    return pixels[order], heights[order]


@jit
def _flood(
    pixels: Integers, heights: Floats, height: int, width: int
) -> tuple[Floats, Integers, Integers]:
    """The hills, the hill beyond each one's saddle, and the hill that each pixel climbs to."""
    stride, size = width + 2, len(pixels)
    ranks = np.full((height + 2) * stride, size, np.int32)
    parent, beyond = np.empty(size, np.int32), np.empty(size, np.int32)
    slopes = np.empty(size, np.int32)
    hills = np.empty((size, 3))
    count = 0
    for rank in range(size):
        here = pixels[rank] + 2 * (pixels[rank] // width) + stride + 1
        own, last, highest = -1, -1, size
        for row in range(here - stride, here + stride + 1, stride):
            for neighbour in ranks[row - 1 : row + 2]:
                if neighbour == size:
                    continue
                highest = min(highest, neighbour)
                other = slope = slopes[neighbour]
                while parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                if own >= 0 and own != other:
                    higher, lower = min(own, other), max(own, other)
                    beyond[lower] = slope if lower == own else last
                    parent[lower] = other = higher
                    hills[lower, SADDLE] = heights[rank]
                    hills[higher, AREA] += hills[lower, AREA]
                own, last = other, slope
        if own < 0:
            own = parent[count] = beyond[count] = slopes[rank] = count
            hills[own, SUMMIT], hills[own, SADDLE], hills[own, AREA] = heights[rank], 0, 0
            count += 1
        else:
            slopes[rank] = slopes[highest]
        ranks[here] = rank
        hills[own, AREA] += 1
    return hills[:count], beyond[:count], slopes
