"""Whether there is any stain at all.

On a log scale, a grey picture lies far beyond the palest smear, so every model finds it novel.
"""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.regions import regions
from cellmorph_cli.imaging.stain import normalised

VERSION = 1
GREY = 1e-3


def names() -> list[str]:
    return ["log_saturation", "log_purpleness", "log_area"]


def describe(patch: Patch) -> Floats:
    """Every Romanowsky stain makes chromatin purple. The area, in µm², is 0 if nothing is found."""
    parts, hue = patch.derive(regions), patch.derive(normalised).hue
    area = np.count_nonzero(parts.cell) * parts.pixel**2
    return np.log(np.maximum([np.hypot(*hue), hue[1], area], GREY))
