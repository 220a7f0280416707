"""A blob's size and outline at several levels. A nucleus is a smooth oval; chromosomes are not."""

import numpy as np
from scipy import ndimage

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.imaging.distance import depth
from cellmorph_cli.imaging.patch import BACKGROUND, Patch
from cellmorph_cli.imaging.regions import bounds
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.statistics import MOMENTS, moments, perimeter
from cellmorph_cli.imaging.tissue import NEIGHBOURS, in_tissue, lightness, zones

VERSION = 1
LEVELS = (0.12, 0.25, 0.4, 0.6)  # of the way from the blob's darkest red to its surroundings'
MEASURES = (
    "area", *MOMENTS[3:], "circularity", "thickness", "fullness", "fine_roughness",
    "coarse_roughness", "fragments",
)  # fmt: skip


def names() -> list[str]:
    return [*(f"level{level:g}_{measure}" for level in LEVELS for measure in MEASURES), "cut_off"]


def describe(patch: Patch) -> Floats:
    red = blur(patch.derive(lightness)[0], 0.8)
    blob, *_, halo, cytoplasm, _ = patch.derive(zones)
    surroundings = np.median(red[halo | cytoplasm])
    near = np.asarray(patch.mask != BACKGROUND)
    window = bounds(near, 1)
    red, blob, near = red[window], blob[window], near[window]
    spot = np.where(blob & near, red, np.inf).argmin()
    darkest = red.flat[spot]
    contrast = max(surroundings - darkest, 0)
    values = []
    for level in LEVELS:
        dark = (red <= darkest + level * contrast) & near
        parts = ndimage.label(dark, NEIGHBOURS)[0]
        own = parts == parts.flat[spot]
        values += [*_outline(own), 1 - own.sum() / max(dark.sum(), own.sum())]
    return np.array([*values, np.exp(-in_tissue(patch).clearance / 4)])


def _outline(mask: Flags) -> list[float]:
    """Logarithms, for most of these measures have long tails."""
    area, _, _, *form = moments(mask)
    length, thickness = perimeter(mask) + 1, float(depth(mask).max())
    plane = mask.astype(np.float32)
    # The area that smoothing adds in bays and holes, for each pixel of the outline.
    rough = [np.count_nonzero((blur(plane, s) > 0.5) & ~mask) / length for s in (1.5, 3.5)]
    return [
        np.log(area),
        np.log(form[0] + 0.1),
        *np.sqrt(form[1:]),
        np.log(4 * np.pi * area / length**2),
        np.log1p(thickness),
        np.log1p(thickness * length / area),
        *np.sqrt(rough),
    ]
