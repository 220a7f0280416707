"""Distances inside binary masks, and their convex hulls."""

import numpy as np

from cellmorph_cli.arrays import Array, Flags, Floats, Integers
from cellmorph_cli.jit import jit

FARTHEST = 180  # two squares of it fit 16 bits, in which minima are ten times faster than in floats


@jit
def depth(mask: Flags) -> Floats:
    """The Euclidean distance from each pixel to the nearest outside `mask`, exact up to FARTHEST.

    The frame's edge does not count as outside.
    """
    height, width = mask.shape
    along = np.empty((height, width), np.uint16)  # squared distances within a row
    for y in range(height):
        run = FARTHEST
        for x in range(width):
            run = (run + 1) * mask[y, x]
            along[y, x] = min(run, FARTHEST)
        run = FARTHEST
        for back in range(width):
            column = np.uint32(width - 1 - back)
            run = (run + 1) * mask[y, column]
            nearest = min(run, np.int64(along[y, column]))
            along[y, column] = nearest * nearest

    # d²(y) = min over s of along(y ± s) + s². The whole plane is shifted, which vectorises.
    line = along.ravel()
    squares = line.copy()
    for shift in range(1, min(height, FARTHEST)):
        cost, offset = np.uint16(shift * shift), shift * width
        _lower(squares[offset:], line, cost)
        _lower(squares[:-offset], line[offset:], cost)
        largest = np.uint16(0)
        for i in range(len(squares)):
            largest = max(largest, squares[i])
        if largest <= cost:
            break
    result = np.empty(height * width, np.float32)
    for i in range(len(result)):
        result[i] = np.sqrt(np.float32(squares[i]))
    return result.reshape(height, width)


@jit
def _lower(squares: Integers, candidates: Integers, cost: np.uint16) -> None:
    for i in range(len(squares)):
        squares[i] = min(squares[i], np.uint16(candidates[i] + cost))


@jit
def hull_corners(values: Array, given: Flags) -> Integers:
    """Where the least concave function above the given values bends (Andrew's monotone chain)."""
    chain, count = np.empty(len(values), np.int64), 0
    for c in range(len(values)):
        if given[c]:
            while count > 1:
                a, b = chain[count - 2], chain[count - 1]
                if (values[b] - values[a]) * (c - a) > (values[c] - values[a]) * (b - a):
                    break
                count -= 1
            chain[count] = c
            count += 1
    return chain[:count]


@jit
def convex_hull(mask: Flags) -> Flags:
    """The pixels inside the convex hull of `mask`'s pixel centres."""
    height, width = mask.shape
    reach = np.full((2, height), -1.0)  # how far the hull reaches from the left, and the right
    ends, filled = np.empty(height, np.int64), np.empty(height, np.bool_)
    for side in range(2):
        for y in range(height):
            end = width - 1
            while end >= 0 and not mask[y, width - 1 - end if side else end]:
                end -= 1
            ends[y], filled[y] = end, end >= 0
        top = -1
        for bottom in hull_corners(ends, filled):
            reach[side, bottom] = ends[bottom]
            if top >= 0:
                slope = (ends[bottom] - ends[top]) / (bottom - top)
                for y in range(top + 1, bottom):
                    reach[side, y] = ends[top] + slope * (y - top) + 1e-6
            top = bottom
    hull = np.zeros((height, width), np.bool_)
    for y in range(height):
        for x in range(width):
            hull[y, x] = x <= reach[0, y] and width - 1 - x <= reach[1, y]
    return hull
