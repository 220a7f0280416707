"""Rotation-invariant uniform local binary patterns (Ojala, Pietikäinen and Mäenpää 2002).

Unchanged by quarter turns, mirroring, and the brightness and contrast of the image.
A flat area has code P: every neighbour is as bright as the centre.
"""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.descriptors.texture.code_histogram import Circles, bin_names, frequencies, joined
from cellmorph_cli.descriptors.texture.zones import zone_masks
from cellmorph_cli.imaging.neighbourhood import apply_bank, circle, plane, uniform_codes
from cellmorph_cli.imaging.patch import Patch

VERSION = 1
CIRCLES = ((1, 8), (2, 16), (3, 24))


def names(
    circles: Circles = CIRCLES, sigma: float = 0.0, zones: Sequence[str] = ("all",)
) -> list[str]:
    return joined(bin_names(f"r{radius}p{points}", zones, points + 2) for radius, points in circles)


def describe(
    patch: Patch, circles: Circles = CIRCLES, sigma: float = 0.0, zones: Sequence[str] = ("all",)
) -> Floats:
    return histograms(plane(patch, sigma), circles, zone_masks(patch, zones))


def histograms(tones: Integers, circles: Circles, masks: Flags) -> Floats:
    """P + 2 frequencies for each circle and zone."""
    return np.concatenate(
        [
            frequencies(
                uniform_codes(apply_bank(tones, circle(radius, points)), 0), points + 2, masks
            )
            for radius, points in circles
        ]
    )
