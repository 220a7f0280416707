"""How dye changes with distance from the nuclear outline and from the cell's.

The profiles show a perinuclear halo, a dark blue rim, and how crisp each outline is. Those
outside the nucleus need no outline of the cytoplasm, which is often too pale to find.
"""

import numpy as np

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.regions import regions
from cellmorph_cli.imaging.stain import CHANNELS, normalised
from cellmorph_cli.jit import jit

VERSION = 1
STATISTICS = (*CHANNELS, "deviation")
RINGS = {  # the distances, in µm, at which rings end
    "in_nucleus": (0.35, 0.8, 1.6, 99.0),
    "round_nucleus": (0.35, 0.8, 1.6, 99.0),
    "in_outline": (0.35, 0.8, 1.6),
}


def names() -> list[str]:
    return [
        f"{profile}_{end}um_{statistic}"
        for profile, ends in RINGS.items()
        for end in ends
        for statistic in STATISTICS
    ]


def describe(patch: Patch) -> Floats:
    parts, planes = patch.derive(regions), patch.derive(normalised).planes
    cytoplasm = parts.cell & ~parts.nucleus
    maps = (
        (parts.nuclear_depth, parts.nucleus),
        (parts.nuclear_distance, cytoplasm),
        (parts.cell_depth, cytoplasm),
    )
    return np.concatenate(
        [
            _rings(planes, distance, within, np.array(ends)).ravel()
            for (distance, within), ends in zip(maps, RINGS.values(), strict=True)
        ]
    )


@jit
def _rings(planes: Floats, distance: Floats, within: Flags, ends: Floats) -> Floats:
    """STATISTICS of each ring. A ring of few pixels leans on the one before it."""
    sums = np.zeros((len(ends) + 1, 5))
    for y in range(within.shape[0]):
        for x in range(within.shape[1]):
            if within[y, x]:
                ring = 0
                for end in ends:
                    ring += distance[y, x] > end
                for channel in range(3):
                    sums[ring, channel] += planes[channel, y, x]
                sums[ring, 3] += planes[0, y, x] ** 2
                sums[ring, 4] += 1
    result = np.zeros((len(ends), 4))
    for ring in range(len(ends)):
        borrowed = 10.0 if ring else 1e-9
        for column in range(4):
            before = result[ring - 1, column] if ring else 0.0
            result[ring, column] = (sums[ring, column] + borrowed * before) / (
                sums[ring, 4] + borrowed
            )
    for ring in range(len(ends)):
        result[ring, 3] = np.sqrt(max(result[ring, 3] - result[ring, 0] ** 2, 0.0))
    return result
