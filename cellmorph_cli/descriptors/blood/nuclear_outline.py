"""Notches and tips of the nuclear outline, at three scales.

The share of a Gaussian neighbourhood that the nucleus fills is ½ on a straight edge, more in a
notch, and less at a tip or on a thread: an integral invariant (Manay et al. 2006).
"""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.regions import regions
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.statistics import quantiles

VERSION = 1
SCALES = (0.375, 0.75, 1.5)  # µm
SHARES = np.array([0.02, 0.15, 0.5, 0.85, 0.95, 1.0])


def names() -> list[str]:
    return [f"filled_{scale}um_q{share:.0%}" for scale in SCALES for share in SHARES]


def describe(patch: Patch) -> Floats:
    parts = patch.derive(regions)
    outline = parts.nucleus & (parts.nuclear_depth < 1.2 * parts.pixel)
    nucleus = parts.nucleus.astype(np.float32)
    filled = [blur(nucleus, scale / parts.pixel)[outline] for scale in SCALES]
    return quantiles(np.array(filled), SHARES).ravel()
