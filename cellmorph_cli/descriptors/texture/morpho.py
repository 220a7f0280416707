"""The morphological set, after Strandmark, Ulén and Kahl 2012.

The image, two smoothed copies and a gradient magnitude are each cut at evenly spaced thresholds
between their least and greatest value in the zone, and the shape of what lies above each threshold
is measured. Objects are 8-connected. Unchanged by quarter turns, mirroring and brightness.
"""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.descriptors.texture.zones import zone_masks
from cellmorph_cli.imaging.distance import hull_corners
from cellmorph_cli.imaging.neighbourhood import TONE, UNIT, apply_bank, circle, plane
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

VERSION = 1
SHAPE = ("objects", "holes", "area", "largest", "perimeter", "hull", "eccentricity", "radius")
INTENSITY = ("mean", "deviation", "range")
SIGMAS = (0.0, 1.0, 2.5)


def names(
    thresholds: int = 20,
    sigmas: Sequence[float] = SIGMAS,
    gradients: Sequence[float] = (1.0,),
    zones: Sequence[str] = ("all",),
) -> list[str]:
    images = [f"grey{sigma}" for sigma in sigmas] + [f"gradient{sigma}" for sigma in gradients]
    values = [*INTENSITY, *(f"{name}{level}" for level in range(thresholds) for name in SHAPE)]
    return [f"{zone}_{image}_{value}" for zone in zones for image in images for value in values]


def describe(
    patch: Patch,
    thresholds: int = 20,
    sigmas: Sequence[float] = SIGMAS,
    gradients: Sequence[float] = (1.0,),
    zones: Sequence[str] = ("all",),
) -> Floats:
    images = [plane(patch, sigma) / TONE for sigma in sigmas]
    for sigma in gradients:
        right, up, left, down = apply_bank(plane(patch, sigma), circle(1, 4)) / UNIT
        images.append(np.sqrt((right - left) ** 2 + (down - up) ** 2))
    parts = []
    for mask in zone_masks(patch, zones):
        for image in images:
            values = image[mask] if mask.any() else np.zeros(1)
            low, span = values.min(), np.ptp(values)
            levels = np.zeros(np.add(mask.shape, 2), np.int32)
            levels[1:-1, 1:-1] = mask * ((image - low) * (thresholds + 1) / max(span, 1e-12))
            parts.append(np.array([values.mean() - low, values.std(), span]))
            parts += [shape_above(levels, level + 1) for level in range(thresholds)]
    return np.concatenate(parts)


@jit
def shape_above(levels: Integers, level: int) -> Floats:
    """The SHAPE values of the pixels at `level` or above, in an image with a border of zeros.

    The perimeter counts pixel sides. The hull is that of the pixels' centres. The eccentricity is
    that of all objects together, and the radius their root mean square distance from the middle.
    """
    height, width = levels.shape
    # Each row is cut into runs; runs that touch are united, and a link within one object
    # closes a hole.
    capacity = height * (width // 2 + 1)
    starts, ends = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    parents, sizes = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    lefts, rights = np.empty(height, np.int64), np.empty(height, np.int64)
    filled = np.zeros(height, np.bool_)
    runs = above = objects = holes = area = largest = perimeter = 0
    sx = sy = sxx = syy = sxy = 0.0
    for y in range(1, height - 1):
        row, first, start = levels[y], runs, 0
        for x in range(1, width):
            if (row[x] >= level) == (row[x - 1] >= level):
                continue
            if row[x] >= level:
                start = x
                continue
            length = x - start
            starts[runs], ends[runs], parents[runs], sizes[runs] = start, x, runs, length
            objects += 1
            perimeter += 2 + 2 * length
            while above < first and ends[above] < start:
                above += 1
            for other in range(above, first):
                if starts[other] > x:
                    break
                perimeter -= 2 * (min(x, ends[other]) - max(start, starts[other]))
                root = other
                while parents[root] != root:
                    parents[root] = parents[parents[root]]
                    root = parents[root]
                if root == runs:
                    holes += 1
                else:
                    parents[root] = runs
                    sizes[runs] += sizes[root]
                    objects -= 1
            largest = max(largest, sizes[runs])
            u, v = (start + x - width) / 2, y - (height - 1) / 2
            area += length
            sx += length * u
            sy += length * v
            sxx += length * (u * u + (length * length - 1) / 12)
            syy += length * v * v
            sxy += length * u * v
            runs += 1
        above = first
        if runs > first:
            filled[y], lefts[y], rights[y] = True, -starts[first], ends[runs - 1] - 1
    shape = np.zeros(8)
    if area:
        a, b = sxx / area - (sx / area) ** 2, syy / area - (sy / area) ** 2
        spread = np.sqrt((a - b) ** 2 + 4 * (sxy / area - sx * sy / area**2) ** 2)
        shape[0], shape[1], shape[2], shape[3], shape[4] = objects, holes, area, largest, perimeter
        shape[5] = _under_hull(rights, filled) + _under_hull(lefts, filled)
        shape[6] = np.sqrt(2 * spread / (a + b + spread)) if area > 1 else 0.0
        shape[7] = np.sqrt((sxx + syy) / area)
    return shape


@jit
def _under_hull(values: Integers, given: Flags) -> float:
    """The area under the least concave function above the given values."""
    chain, area = hull_corners(values, given), 0.0
    for i in range(1, len(chain)):
        area += (values[chain[i]] + values[chain[i - 1]]) * (chain[i] - chain[i - 1]) / 2
    return area
