"""The form of the nucleus: round, indented, a band, or lobes joined by threads.

Lengths are shares of the radius of a disc with the nucleus's area.
"""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.distance import convex_hull, depth
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.peaks import AREA, SADDLE, SUMMIT, peaks
from cellmorph_cli.imaging.regions import bounds, regions
from cellmorph_cli.imaging.statistics import MOMENTS, moments, perimeter, quantiles

VERSION = 1
LOBES, BAYS = 4, 3
SHARES = np.array([0.25, 0.5, 0.75, 0.9, 1.0])


def names() -> list[str]:
    return [
        "solidity",
        "roundness",
        "convexity",
        *MOMENTS[3:],
        *(f"depth_q{share:.0%}" for share in SHARES),
        *(f"lobe{n}_{x}" for x in ("rise", "waist", "area") for n in range(2, LOBES + 1)),
        *(f"bay{n}_{x}" for x in ("depth", "area") for n in range(1, BAYS + 1)),
        "indentation",
    ]


def describe(patch: Patch) -> Floats:
    """Lobes are the hills of the depth in the nucleus; bays those of the depth in its hull.

    A lobe's rise is its half-width less that of the bridge to a wider lobe, and its waist the
    same as a share of the half-width: 0 for a band of even width, 1 for a lobe on a thread.
    """
    parts = patch.derive(regions)
    window = bounds(parts.nucleus, 2)
    mask = parts.nucleus[window].copy()
    shape = moments(mask)
    area = max(shape[0], 1)
    radius = np.sqrt(area / np.pi)
    hull = convex_hull(mask)
    inside = parts.nuclear_depth[window] / np.float32(parts.pixel)
    outline = max(perimeter(mask), 1)
    depths = quantiles(inside[mask], SHARES)
    lobes = peaks(inside, mask, LOBES)[1:]
    rise = lobes[:, SUMMIT] - lobes[:, SADDLE]
    real = np.clip(rise - 0.5, 0, 1)  # the pixel grid alone makes rises of half a pixel
    bays = peaks(depth(hull), hull & ~mask, BAYS)
    bay_depths = bays[:, SUMMIT] - bays[:, SADDLE]
    return np.concatenate(
        [
            [
                area / max(int(np.count_nonzero(hull)), 1),
                min(2 * np.pi * radius / outline, 1.1),
                perimeter(hull) / outline,
            ],
            np.minimum(shape[3:], 4),
            np.minimum(depths / radius, 1.5),
            rise / radius,
            real * rise / np.maximum(lobes[:, SUMMIT], 3),
            real * np.sqrt(lobes[:, AREA] / area),
            bay_depths / radius,
            np.clip(bay_depths - 1.5, 0, 1) * np.sqrt(bays[:, AREA] / area),
            [bay_depths[0] / max(bay_depths[0] + 2 * depths[-1], 1)],
        ]
    )
