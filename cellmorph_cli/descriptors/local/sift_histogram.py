"""The SIFT histogram of gradients in a given frame (Lowe 2004, section 6.1)."""

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.jit import jit

CELLS, ORIENTATIONS = 4, 8
LENGTH = CELLS * CELLS * ORIENTATIONS
CLIP = 0.2
NAMES = [
    f"row{row}_column{column}_angle{angle}"
    for row, column, angle in np.ndindex(CELLS, CELLS, ORIENTATIONS)
]


def sift_histograms(image: Floats | Integers, frames: Floats) -> Floats:
    """Frames × 128, each of unit length, or zero where the image is flat.

    A frame is x, y, the side of the 4 × 4 window in pixels, and an angle in radians from the x
    axis towards the y axis (which points down). The caller smooths `image` to the frames' scale.
    """
    padded = np.pad(image.astype(np.float64), 1, mode="edge")
    dx, dy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    frames = np.ascontiguousarray(frames, np.float64)
    histograms = _accumulate(np.sqrt(dx * dx + dy * dy), np.arctan2(dy, dx), frames)
    return unit_rows(np.minimum(unit_rows(histograms), CLIP))


def unit_rows(vectors: Floats) -> Floats:
    """Each row over its Euclidean length; a row of zeros stays."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


@jit
def _accumulate(magnitudes: Floats, angles: Floats, frames: Floats) -> Floats:
    """Share each gradient, under a Gaussian of half the window, among its 8 nearest bins."""
    height, width = magnitudes.shape
    histograms = np.zeros((len(frames), LENGTH))
    bins = np.empty((CELLS + 2, CELLS + 2, ORIENTATIONS))  # the outer cells are discarded
    across = np.empty(width)
    for k in range(len(frames)):
        x0, y0, side, turn = frames[k, 0], frames[k, 1], frames[k, 2], frames[k, 3]
        cos, sin = np.cos(turn) * CELLS / side, np.sin(turn) * CELLS / side
        reach = side * (CELLS + 1) / (2 * CELLS) * (abs(np.cos(turn)) + abs(np.sin(turn)))
        left, right = max(int(x0 - reach), 0), min(int(x0 + reach) + 1, width)
        for x in range(left, right):
            across[x] = np.exp(-2 * ((x - x0) / side) ** 2)
        bins[:] = 0
        for y in range(max(int(y0 - reach), 0), min(int(y0 + reach) + 1, height)):
            down = np.exp(-2 * ((y - y0) / side) ** 2)
            for x in range(left, right):
                u = cos * (x - x0) + sin * (y - y0) + (CELLS + 1) / 2
                v = cos * (y - y0) - sin * (x - x0) + (CELLS + 1) / 2
                if not (0 < u < CELLS + 1 and 0 < v < CELLS + 1):
                    continue
                w = (angles[y, x] - turn) * (ORIENTATIONS / (2 * np.pi))
                column, row, angle = int(u), int(v), int(np.floor(w))
                weight = magnitudes[y, x] * down * across[x]
                for i in range(2):
                    for j in range(2):
                        share = weight * abs(1 - i - (v - row)) * abs(1 - j - (u - column))
                        bins[row + i, column + j, angle % ORIENTATIONS] += share * (1 + angle - w)
                        bins[row + i, column + j, (angle + 1) % ORIENTATIONS] += share * (w - angle)
        for i in range(LENGTH):
            cell = i // ORIENTATIONS
            histograms[k, i] = bins[cell // CELLS + 1, cell % CELLS + 1, i % ORIENTATIONS]
    return histograms
