"""Colour spaces of a patch. Ask through `patch.derive`, so that descriptors share them."""

import numpy as np

from cellmorph_cli.arrays import Bytes, Integers
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

HUES, SATURATIONS, VALUES = 16, 4, 4
COLOURS = HUES * SATURATIONS * VALUES

# Rows give Y, Cb and Cr from R, G and B (ITU-R BT.601, as in JPEG, without the offsets).
TO_YCBCR = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
)


def grey(patch: Patch) -> Bytes:
    """Luma: 0.299 R + 0.587 G + 0.114 B, rounded."""
    return _luma(patch.rgb.reshape(-1)).reshape(patch.rgb.shape[:2])


def hsv_bins(patch: Patch) -> Bytes:
    """Each pixel's cell of the uniform HSV grid: 16 · hue + 4 · saturation + value."""
    return _quantise(patch.rgb.reshape(-1)).reshape(patch.rgb.shape[:2])


def hsv_counts(patch: Patch) -> Integers:
    """The number of pixels in each cell of the HSV grid."""
    return _count(patch.derive(hsv_bins).reshape(-1))


def hsv_bin_names() -> list[str]:
    return [f"h{h:02}_s{s}_v{v}" for h, s, v in np.ndindex(HUES, SATURATIONS, VALUES)]


@jit
def _luma(rgb: Bytes) -> Bytes:
    out = np.empty(len(rgb) // 3, np.uint8)
    for k in range(len(out)):
        out[k] = (19595 * rgb[3 * k] + 38470 * rgb[3 * k + 1] + 7471 * rgb[3 * k + 2] + 32768) >> 16
    return out


@jit
def _count(bins: Bytes) -> Integers:
    # Neighbours mostly share a colour. Eight tallies keep each from waiting for the one before.
    tallies, counts = np.zeros((COLOURS, 8), np.int32), np.zeros(COLOURS, np.int32)
    for eight in range(len(bins) // 8):
        for lane in range(8):
            tallies[bins[8 * eight + lane], lane] += 1
    for colour in bins[len(bins) // 8 * 8 :]:
        counts[colour] += 1
    for colour in range(COLOURS):
        for lane in range(8):
            counts[colour] += tallies[colour, lane]
    return counts


@jit
def _quantise(rgb: Bytes) -> Bytes:
    """Half a unit in each numerator keeps rounding error from moving a colour across an edge."""
    out, real, half = np.empty(len(rgb) // 3, np.uint8), np.float32, np.float32(0.5)
    for k in range(len(out)):
        r, g, b = np.int32(rgb[3 * k]), np.int32(rgb[3 * k + 1]), np.int32(rgb[3 * k + 2])
        value, least = np.maximum(np.maximum(r, g), b), np.minimum(np.minimum(r, g), b)
        chroma = np.int32(value - least)
        # The hue, in units of chroma / 6 of a turn.
        turn = g - b if value == r else b - r + 2 * chroma if value == g else r - g + 4 * chroma
        around = real(np.int32(HUES * (turn + 6 * chroma))) + half
        hue = np.int32(around / real(np.int32(np.maximum(6 * chroma, 1))))
        saturation = np.int32(
            (real(SATURATIONS) * real(chroma) + half) / real(np.maximum(value, 1))
        )
        out[k] = (hue & HUES - 1) << 4 | np.minimum(saturation, SATURATIONS - 1) << 2 | value >> 6
    return out
