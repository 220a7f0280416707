"""Granules, vacuoles and chromatin pattern: band-pass statistics of each region, by scale."""

import numpy as np

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.regions import MARGIN, bounds, regions
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.stain import normalised
from cellmorph_cli.jit import jit

VERSION = 1
SCALES = (0.0, 0.12, 0.24, 0.48, 0.96)  # µm: the Gaussians whose differences are the bands
STATISTICS = (
    *("contrast", "sparseness", "skew", "dark_share", "slope"),
    *("dark_spots", "pale_spots", "dark_lines", "pale_lines"),
)
NOISE = 0.002  # contrasts below this share of the chromatin's density are all alike


def names() -> list[str]:
    return [
        f"{region}_{scale}um_{statistic}"
        for region in ("chromatin", "cytoplasm", "cell")
        for scale in SCALES[1:]
        for statistic in STATISTICS
    ]


def describe(patch: Patch) -> Floats:
    """Of density alone: fine detail in the hues tells more about the camera than the cell.

    The whole cell is a region too, because a basophil's granules hide its nuclear outline.
    """
    parts, density = patch.derive(regions), patch.derive(normalised).planes[0]
    steps = np.sqrt(np.diff(np.square(SCALES))) / parts.pixel
    values = []
    for region in (parts.chromatin, parts.cytoplasm, parts.cell_depth > MARGIN):
        window = bounds(region, 2)
        inside = region[window].copy()
        # Departures from the region's mean, and 0 outside it, so that its outline is no texture.
        fine = density[window] * inside
        fine -= inside * np.float32(fine.sum() / max(np.count_nonzero(inside), 1))
        for step in steps:
            coarse = blur(fine, step)
            values.append(_band(fine, coarse, inside))
            fine = coarse
    return np.concatenate(values)


@jit
def _band(fine: Floats, coarse: Floats, inside: Flags) -> Floats:
    """STATISTICS of b = fine − coarse over a region.

    Spots and lines are shares of the curvature of the coarse density: with Hessian eigenvalues
    |λ₁| ≥ |λ₂|, a spot has |λ₂| where their signs agree, and a line |λ₁| − |λ₂|.
    """
    height, width = inside.shape
    zero, half = np.float32(0), np.float32(0.5)
    count = absolute = square = cube = dark = slope = zero
    dark_spots = pale_spots = dark_lines = pale_lines = curvature = zero
    for y in range(1, height - 1):
        above, row, below = coarse[y - 1], coarse[y], coarse[y + 1]
        sharp, chosen = fine[y], inside[y]
        for x in range(width - 2):
            weight = np.float32(chosen[x + 1])
            band = weight * (sharp[x + 1] - row[x + 1])
            count += weight
            absolute += abs(band)
            square += band * band
            cube += band * band * band
            dark += np.float32(band > np.float32(1e-5))
            dx, dy = row[x + 2] - row[x], below[x + 1] - above[x + 1]
            slope += weight * np.sqrt(dx * dx + dy * dy)
            xx = row[x] + row[x + 2] - row[x + 1] - row[x + 1]
            yy = above[x + 1] + below[x + 1] - row[x + 1] - row[x + 1]
            xy = half * half * (above[x] + below[x + 2] - above[x + 2] - below[x])
            mean = weight * half * (xx + yy)
            split = weight * np.sqrt(half * half * (xx - yy) * (xx - yy) + xy * xy)
            line = min(abs(mean), split)
            curvature += abs(mean) + split
            dark_spots += max(-mean - split, zero)
            pale_spots += max(mean - split, zero)
            dark_lines += line if mean < zero else zero
            pale_lines += line if mean > zero else zero
    result = np.empty(9)
    pixels = max(float(count), 1.0)
    contrast = np.sqrt(square / pixels) + NOISE
    curved = curvature + 1e-4 * pixels
    result[0] = np.log(contrast)
    result[1] = absolute / pixels / contrast
    result[2] = np.arcsinh(cube / pixels / contrast**3)
    result[3] = dark / pixels
    result[4] = np.log(slope / pixels + NOISE)
    result[5], result[6] = dark_spots / curved, pale_spots / curved
    result[7], result[8] = 2 * dark_lines / curved, 2 * pale_lines / curved
    return result
