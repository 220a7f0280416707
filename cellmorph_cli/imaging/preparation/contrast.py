"""Contrast enhancement, as a preparation step."""

from dataclasses import replace

import numpy as np

from cellmorph_cli.imaging.patch import Patch

VERSION = 1


def prepare(patch: Patch, saturation: float = 0.01) -> Patch:
    """Stretch the brightest channel to a grey image from 0 to 255.

    The share `saturation` of the pixels is clipped at each end. A fluorescent stain lives in one
    channel, so a green picture and its grey copy come out the same. A flat image turns black.
    """
    tones = patch.rgb[..., np.argmax([patch.rgb[..., k].sum() for k in range(3)])]
    below = np.cumsum(np.bincount(tones.ravel(), minlength=256))
    clipped = int(saturation * tones.size)
    low, high = np.searchsorted(below, [clipped + 1, tones.size - clipped])
    if high <= low:  # all the signal is in the few pixels that would be clipped
        low, high = int(tones.min()), int(tones.max())
    table = np.clip(np.rint((np.arange(256) - low) * 255 / max(high - low, 1)), 0, 255)
    return replace(patch, rgb=np.repeat(table.astype(np.uint8)[tones][..., None], 3, axis=2))
