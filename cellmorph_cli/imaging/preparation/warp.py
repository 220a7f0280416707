"""Bending an image."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.jit import jit


@jit
def warped(planes: Floats, rows: Floats, columns: Floats) -> Floats:
    """Each float32 plane at the given places, and 0 beyond its edge.

    Cubic convolution (Keys 1981): linear interpolation would blur away the finest granules.
    """
    count, height, width = planes.shape
    result = np.zeros((count, rows.shape[0], rows.shape[1]), np.float32)
    for y in range(rows.shape[0]):
        for x in range(rows.shape[1]):
            row, column = rows[y, x], columns[y, x]
            if not (1 <= row < height - 2 and 1 <= column < width - 2):
                continue
            top, left = int(row), int(column)
            down, across = _weights(row - top), _weights(column - left)
            for plane in range(count):
                total = 0.0
                for i in range(4):
                    for j in range(4):
                        pixel = planes[plane, np.uint32(top + i - 1), np.uint32(left + j - 1)]
                        total += down[i] * across[j] * pixel
                result[plane, y, x] = total
    return result


@jit
def _weights(t: float) -> tuple[float, float, float, float]:
    u = 1 - t
    return (
        -0.5 * t * u * u,
        1 + t * t * (1.5 * t - 2.5),
        1 + u * u * (1.5 * u - 2.5),
        -0.5 * u * t * t,
    )
