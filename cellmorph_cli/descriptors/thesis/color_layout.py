"""Color Layout: the lowest DCT coefficients of the image shrunk to 8 × 8, in YCbCr."""

from functools import cache

import numpy as np

from cellmorph_cli.arrays import Array, Bytes, Floats
from cellmorph_cli.descriptors.thesis.fourier import cosine
from cellmorph_cli.imaging.colour import TO_YCBCR
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

VERSION = 1

SIDE = 8
KEPT = {"y": 10, "cb": 5, "cr": 5}


def names() -> list[str]:
    return [f"{channel}{place}" for channel, count in KEPT.items() for place in range(count)]


def describe(patch: Patch) -> Floats:
    dct = cosine(3, SIDE, SIDE)
    np.matmul(TO_YCBCR, _block_means(patch.rgb), out=dct.input_array.reshape(3, -1))
    dct.execute()
    places, norms = _kept()
    return dct.output_array.take(places) * norms


def zigzag(side: int) -> list[tuple[int, ...]]:
    """Rows and columns in the order of the thesis's figure 2.2, whose first step is down."""
    return sorted(np.ndindex(side, side), key=lambda at: (sum(at), at[sum(at) % 2]))


@cache
def _kept() -> tuple[Array, Floats]:
    """Where the kept coefficients lie, and the factors that make FFTW's DCT orthonormal."""
    kept = [(c, *at) for c, count in enumerate(KEPT.values()) for at in zigzag(SIDE)[:count]]
    channel, row, column = np.array(kept).T
    norms = 1 / (2 * SIDE * np.sqrt((1 + (row == 0)) * (1 + (column == 0))))
    return (channel * SIDE + row) * SIDE + column, norms


@jit
def _block_means(rgb: Bytes) -> Floats:
    """3 × 64. In an image under 8 pixels a side, blocks share pixels."""
    height, width = rgb.shape[:2]
    lines, means = rgb.reshape(height, 3 * width), np.zeros((3, SIDE * SIDE))
    for row in range(SIDE):
        top, sums = row * height // SIDE, np.zeros(3 * width, np.int32)
        bottom = max((row + 1) * height // SIDE, top + 1)
        for y in range(top, bottom):
            for k in range(3 * width):
                sums[k] += lines[y, k]
        for column in range(SIDE):
            left = column * width // SIDE
            right = max((column + 1) * width // SIDE, left + 1)
            for channel in range(3):
                total = 0
                for x in range(left, right):
                    total += sums[3 * x + channel]
                means[channel, row * SIDE + column] = total / ((bottom - top) * (right - left))
    return means
