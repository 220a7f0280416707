"""Rotated and mirrored poses, as a variation step."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import rotate

from cellmorph_cli.arrays import Bytes
from cellmorph_cli.imaging.patch import Patch

VERSION = 1
DIRECTIONS = 8


def vary(patch: Patch, rng: np.random.Generator, copy_number: int) -> Patch:
    """Copy k is turned by k × 45°, and every other one is mirrored: 16 poses in all."""
    quarters, oblique = divmod(copy_number % DIRECTIONS, 2)
    mirrored = (copy_number + copy_number // DIRECTIONS) % 2

    def pose(pixels: Bytes, beyond: str) -> Bytes:
        pixels = np.rot90(pixels[:, ::-1] if mirrored else pixels, quarters)
        if oblique:
            # The nearest pixel, for interpolation would smooth the grain that local codes read.
            pixels = rotate(pixels, 45, reshape=patch.mask is not None, order=0, mode=beyond)
        return np.ascontiguousarray(pixels)

    # A segmented patch is cut close, so it grows to hold its cell, which must not be reflected.
    mask = None if patch.mask is None else pose(patch.mask, "constant")
    return replace(patch, rgb=pose(patch.rgb, "reflect"), mask=mask)
