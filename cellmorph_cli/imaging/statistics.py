"""Summaries of the pixels of a region."""

import numpy as np

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.jit import jit

MOMENTS = ("area", "y", "x", "spread", "elongation", "triangularity", "squareness", "lopsidedness")


def quantiles(values: Floats, shares: Floats) -> Floats:
    """The nearest-rank quantiles along the last axis; zeros if there are no values."""
    count = values.shape[-1]
    if not count:
        return np.zeros((*values.shape[:-1], len(shares)))
    return np.sort(values)[..., (shares * (count - 1) + 0.5).astype(np.intp)]


@jit
def moments(mask: Flags) -> Floats:
    """MOMENTS of a mask, in pixels; zeros if it is empty.

    With z a pixel's complex offset from the centroid, spread is the area of the disc with the
    same Σ|z|² over the mask's area, and the last four are |Σ z^m| / Σ|z|^m for m = 2, 3, 4 and
    |Σ z|z|²| / Σ|z|³, which turning and mirroring leave alone.
    """
    height, width = mask.shape
    result = np.zeros(8)
    area = sum_y = sum_x = 0
    for y in range(height):
        for x in range(width):
            area += mask[y, x]
            sum_y += y * mask[y, x]
            sum_x += x * mask[y, x]
    if not area:
        return result
    centre_y, centre_x = sum_y / area, sum_x / area
    second = third = fourth = lopsided = 0j
    norm2 = norm3 = norm4 = 1e-9
    for y in range(height):
        for x in range(width):
            if mask[y, x]:
                z = complex(x - centre_x, y - centre_y)
                square, r2 = z * z, z.real * z.real + z.imag * z.imag
                second += square
                third += square * z
                fourth += square * square
                lopsided += z * r2
                norm2 += r2
                norm3 += r2 * np.sqrt(r2)
                norm4 += r2 * r2
    result[0], result[1], result[2] = area, centre_y, centre_x
    result[3] = 2 * np.pi * norm2 / (area * area)
    result[4], result[5] = abs(second) / norm2, abs(third) / norm3
    result[6], result[7] = abs(fourth) / norm4, abs(lopsided) / norm3
    return result


@jit
def perimeter(mask: Flags) -> float:
    """The outline's length in pixels, from its crossings of lines in four directions (Crofton)."""
    height, width = mask.shape
    straight = diagonal = 0
    for y in range(height - 1):
        for x in range(width - 1):
            a, b, c, d = mask[y, x], mask[y, x + 1], mask[y + 1, x], mask[y + 1, x + 1]
            straight += (a != b) + (c != d) + (a != c) + (b != d)
            diagonal += (a != d) + (b != c)
    return np.pi / 8 * (straight / 2 + diagonal / np.sqrt(2))
