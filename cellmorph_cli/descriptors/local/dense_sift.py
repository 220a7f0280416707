"""SIFT on a regular grid, at several window sizes: a set of local vectors.

Unchanged by brightness and contrast. With `radial`, each window is turned to face away from the
middle of the patch, so that turning the cell moves the vectors but does not change them.
"""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.arrays import Bytes
from cellmorph_cli.descriptors.local.local_grid import POSITION, grid, local_block
from cellmorph_cli.descriptors.local.sift_histogram import NAMES, sift_histograms
from cellmorph_cli.imaging.neighbourhood import plane
from cellmorph_cli.imaging.patch import Patch

VERSION = 1
LOCAL = True
SIDE_PER_SIGMA = 12  # four cells of three σ each (Lowe 2004)


def names(
    sizes: Sequence[float] = (8, 16), spacing: float = 6, radial: bool = False, cap: int = 300
) -> list[str]:
    return POSITION + NAMES


def describe(
    patch: Patch,
    sizes: Sequence[float] = (8, 16),
    spacing: float = 6,
    radial: bool = False,
    cap: int = 300,
) -> Bytes:
    height, width = shape = patch.rgb.shape[:2]
    blocks = []
    for size in sizes:
        x, y = grid(shape, spacing, size / 2, cap // len(sizes))
        turn = np.arctan2(y - (height - 1) / 2, x - (width - 1) / 2) * radial
        frames = np.column_stack([x, y, np.full_like(x, size), turn])
        vectors = sift_histograms(plane(patch, size / SIDE_PER_SIGMA), frames)
        blocks.append(local_block(shape, x, y, vectors))
    return np.concatenate(blocks)
