"""Scalable Color: the share of the pixels in each cell of a 16 × 4 × 4 HSV grid."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.colour import hsv_bin_names, hsv_counts
from cellmorph_cli.imaging.patch import Patch

VERSION = 1


def names() -> list[str]:
    return hsv_bin_names()


def describe(patch: Patch) -> Floats:
    counts = patch.derive(hsv_counts)
    return (counts / counts.sum()).astype(np.float32)
