"""The parts of a segmented cell, in the forms that the blood descriptors share."""

from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.distance import depth
from cellmorph_cli.imaging.patch import BACKGROUND, NUCLEUS, Patch

MARGIN = 0.4  # µm of each region that blur and errors of outline mix with its neighbour
FEWEST_PIXELS = 12


@dataclass(frozen=True)
class Regions:
    """Masks and distance maps, all of the patch's shape. Distances are in µm."""

    pixel: float  # µm
    cell: Flags
    nucleus: Flags
    cell_depth: Floats  # from the cell's outline inwards, 0 outside
    nuclear_depth: Floats  # from the nuclear outline inwards, 0 outside
    nuclear_distance: Floats  # from the nuclear outline outwards, 0 inside
    chromatin: Flags  # the nucleus without its margin; never empty
    cytoplasm: Flags  # the cytoplasm without its margins; never empty


def regions(patch: Patch) -> Regions:
    """Use as `patch.derive(regions)`.

    A thin region keeps its margins. One that is missing, as a thrombocyte's nucleus is, is
    sampled from the whole cell, and a missing cell from the whole patch.
    """
    if patch.mask is None or patch.resolution is None:
        raise CellmorphError("the blood descriptors need the leukocyte region step before them")
    pixel = np.float32(patch.resolution)
    cell, nucleus = patch.mask != BACKGROUND, patch.mask == NUCLEUS
    cell_depth, nuclear_depth = depth(cell) * pixel, depth(nucleus) * pixel
    nuclear_distance = depth(~nucleus) * pixel
    clearance = np.minimum(cell_depth, nuclear_distance)
    return Regions(
        patch.resolution,
        cell,
        nucleus,
        cell_depth,
        nuclear_depth,
        nuclear_distance,
        chromatin=_interior(nuclear_depth, cell),
        cytoplasm=_interior(clearance, cell),
    )


def _interior(clearance: Floats, cell: Flags) -> Flags:
    interior = clearance > min(MARGIN, 0.5 * float(clearance.max()))
    if np.count_nonzero(interior) >= FEWEST_PIXELS:
        return interior
    return cell if cell.any() else ~cell


def bounds(mask: Flags, margin: int) -> tuple[slice, slice]:
    """The rows and columns that hold `mask` and a margin; all of them if it is empty."""
    rows, columns = mask.max(axis=1), mask.max(axis=0)
    return (
        slice(max(rows.argmax() - margin, 0), len(rows) - rows[::-1].argmax() + margin),
        slice(max(columns.argmax() - margin, 0), len(columns) - columns[::-1].argmax() + margin),
    )
