"""Extended local binary patterns (Liu, Zhao, Long, Kuang and Fieguth 2012).

Three codes for each pixel: CI, the centre against the image's mean; NI, the neighbours against
their own mean; RD, each neighbour against the point one pixel nearer the centre. Their histograms
stand side by side as in Nanni et al., or with `joint` form one histogram as in Liu et al.
Unchanged by quarter turns, mirroring, brightness and contrast.
"""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.descriptors.texture.code_histogram import Circles, bin_names, frequencies, joined
from cellmorph_cli.descriptors.texture.zones import zone_masks
from cellmorph_cli.imaging.neighbourhood import apply_bank, circle, plane, uniform_codes
from cellmorph_cli.imaging.patch import Patch

VERSION = 1
CIRCLES = ((1, 8), (2, 16))


def names(
    circles: Circles = CIRCLES,
    joint: bool = False,
    sigma: float = 0.0,
    zones: Sequence[str] = ("all",),
) -> list[str]:
    return joined(
        bin_names(f"r{radius}p{points}_{code}", zones, bins)
        for radius, points in circles
        for code, bins in _bins(points, joint).items()
    )


def describe(
    patch: Patch,
    circles: Circles = CIRCLES,
    joint: bool = False,
    sigma: float = 0.0,
    zones: Sequence[str] = ("all",),
) -> Floats:
    tones, masks = plane(patch, sigma), zone_masks(patch, zones)
    centre = (tones >= tones.mean()).astype(np.int32)
    parts = []
    for radius, points in circles:
        outer = apply_bank(tones, circle(radius, points))
        inner = apply_bank(tones, circle(max(radius - 1, 0), points))
        neighbours = uniform_codes(points * outer - outer.sum(axis=0, dtype=np.int32), 0)
        radial = uniform_codes(outer - inner, 0)
        codes = [centre, neighbours, radial]
        if joint:
            codes = [(centre * (points + 2) + neighbours) * (points + 2) + radial]
        for code, bins in zip(codes, _bins(points, joint).values(), strict=True):
            parts.append(frequencies(code, bins, masks))
    return np.concatenate(parts)


def _bins(points: int, joint: bool) -> dict[str, int]:
    if joint:
        return {"joint": 2 * (points + 2) ** 2}
    return {"ci": 2, "ni": points + 2, "rd": points + 2}
