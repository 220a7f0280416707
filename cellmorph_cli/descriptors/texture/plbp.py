"""LBP on each level of a Gaussian pyramid (Qian, Hua, Chen and Ke 2011).

As invariant as LBP, except that halving an even side shifts the grid by half a pixel.
"""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.descriptors.texture import lbp
from cellmorph_cli.descriptors.texture.code_histogram import Circles
from cellmorph_cli.descriptors.texture.zones import zone_masks
from cellmorph_cli.imaging.neighbourhood import WEIGHT, apply_bank, integer_filters, plane
from cellmorph_cli.imaging.patch import Patch

VERSION = 1
CIRCLES = ((1, 8), (2, 16))
BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16
BLUR_MINUS_CENTRE = integer_filters(np.outer(BINOMIAL, BINOMIAL)[None])


def names(
    levels: int = 3, circles: Circles = CIRCLES, zones: Sequence[str] = ("all",)
) -> list[str]:
    each = lbp.names(circles, zones=zones)
    return [f"level{level}_{name}" for level in range(levels) for name in each]


def describe(
    patch: Patch, levels: int = 3, circles: Circles = CIRCLES, zones: Sequence[str] = ("all",)
) -> Floats:
    tones, masks = plane(patch), zone_masks(patch, zones)
    parts = []
    for _ in range(levels):
        parts.append(lbp.histograms(tones, circles, masks))
        tones, masks = halve(tones), masks[:, ::2, ::2].copy()
    return np.concatenate(parts)


def halve(tones: Integers) -> Integers:
    """The next level: a 5 × 5 binomial low-pass, then every second row and column."""
    change = apply_bank(tones, BLUR_MINUS_CENTRE)[0, ::2, ::2]
    return tones[::2, ::2] + (change + WEIGHT // 2) // WEIGHT
