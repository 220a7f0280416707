"""The contraharmonic mean filter, as a preparation step."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import correlate

from cellmorph_cli.imaging.patch import Patch

VERSION = 1


def prepare(patch: Patch, order: float = 1.0, size: int = 3) -> Patch:
    """Σ g^(Q+1) / Σ g^Q over each window, for each channel.

    A positive order Q removes dark specks, a negative one bright specks, and 0 is the plain mean.
    """
    tones = np.maximum(patch.rgb, 1e-6)  # black has no negative powers
    weights = tones**order
    window = np.ones((size, size, 1))
    mean = correlate(weights * tones, window, mode="nearest")
    mean /= correlate(weights, window, mode="nearest")
    return replace(patch, rgb=np.rint(mean).astype(np.uint8))
