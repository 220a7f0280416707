"""The cell's size and outline, and how the nucleus sits in it. Lengths are in µm."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.distance import convex_hull
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.regions import regions
from cellmorph_cli.imaging.statistics import MOMENTS, moments, perimeter, quantiles

VERSION = 1
SHARES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def names() -> list[str]:
    return [
        "diameter",
        "nuclear_diameter",
        "cytoplasm_diameter",
        "nucleus_to_cell",
        "hull_to_cell",
        "nuclear_offset",
        "solidity",
        "roundness",
        *MOMENTS[4:6],
        *(f"rim_q{share:.0%}" for share in SHARES),
        *(f"clearance_q{share:.0%}" for share in SHARES),
    ]


def describe(patch: Patch) -> Floats:
    """Diameters are those of discs of equal area.

    The rim is the distance from the cell's outline to the nucleus, and the clearance that from the
    nuclear outline to the cell's; both are shares of the cell's radius.
    """
    parts = patch.derive(regions)
    cell, nucleus = moments(parts.cell), moments(parts.nucleus)
    area = max(cell[0], 1)
    diameters = 2 * parts.pixel * np.sqrt(np.array([area, nucleus[0], area - nucleus[0]]) / np.pi)
    radius = diameters[0] / 2
    edge = 1.2 * parts.pixel
    rim = parts.nuclear_distance[parts.cell & (parts.cell_depth < edge)]
    clearance = parts.cell_depth[parts.nucleus & (parts.nuclear_depth < edge)]
    offset = np.hypot(*(cell[1:3] - nucleus[1:3])) * parts.pixel if nucleus[0] else 0
    proportions = [
        nucleus[0] / area,
        np.count_nonzero(convex_hull(parts.nucleus)) / area,
        offset / radius,
        area / max(int(np.count_nonzero(convex_hull(parts.cell))), 1),
        min(4 * np.pi * area / max(perimeter(parts.cell), 1) ** 2, 1.1),
    ]
    return np.concatenate(
        [
            diameters,
            proportions,
            cell[4:6],
            np.minimum(quantiles(rim, SHARES) / radius, 2),
            np.minimum(quantiles(clearance, SHARES) / radius, 2),
        ]
    )
