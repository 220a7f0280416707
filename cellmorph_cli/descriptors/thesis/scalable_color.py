"""Scalable Color: the share of the pixels in each cell of a 16 × 4 × 4 HSV grid."""

import numpy as np

from cellmorph_cli.arrays import Bytes, Floats
from cellmorph_cli.imaging.colour import COLOURS, hsv_bin_names, hsv_bins
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

VERSION = 1


def names() -> list[str]:
    return hsv_bin_names()


def describe(patch: Patch) -> Floats:
    return _shares(patch.derive(hsv_bins).reshape(-1))


@jit
def _shares(bins: Bytes) -> Floats:
    # Neighbours mostly share a colour. Eight tallies keep each from waiting for the one before.
    tallies, shares = np.zeros((COLOURS, 8), np.int32), np.zeros(COLOURS, np.float32)
    for k in range(len(bins)):
        tallies[bins[k], k & 7] += 1
    for colour in range(COLOURS):
        for tally in range(8):
            shares[colour] += tallies[colour, tally]
        shares[colour] /= len(bins)
    return shares
