"""Gaussian smoothing of small planes, where a library call's overhead would exceed the work."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.jit import jit


@jit
def blur(plane: Floats, sigma: float) -> Floats:
    """Convolve a float32 plane with a Gaussian cut off at 3σ, repeating the edge pixels."""
    height, width = plane.shape
    radius = int(3 * sigma + 0.5)
    taps = np.empty(radius + 1)
    total = -1.0
    for k in range(radius + 1):
        taps[k] = np.exp(-0.5 * (k / max(sigma, 1e-3)) ** 2)
        total += 2 * taps[k]

    # Both passes run over the padded plane as one long line, which vectorises far better than
    # short rows do.
    stride = width + 2 * radius
    padded = np.empty((height + 2 * radius, stride), np.float32)
    for y in range(height + 2 * radius):
        source = np.uint32(min(max(y - radius, 0), height - 1))
        for x in range(width):
            padded[y, np.uint32(radius + x)] = plane[source, x]
        for x in range(radius):
            padded[y, x] = plane[source, 0]
            padded[y, np.uint32(radius + width + x)] = plane[source, width - 1]
    line = _convolve(_convolve(padded.ravel(), taps, total, stride), taps, total, np.int64(1))
    result = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            result[y, x] = line[np.uint64(y * stride + x)]
    return result


@jit
def _convolve(line: Floats, taps: Floats, total: float, step: int | np.int64) -> Floats:
    """The valid part of a convolution with symmetric taps that lie `step` apart."""
    reach = (len(taps) - 1) * step
    result = np.empty(len(line) - 2 * reach, np.float32)
    centre, tap = line[reach:], np.float32(taps[0] / total)
    for i in range(len(result)):
        result[i] = tap * centre[i]
    for k in range(1, len(taps)):
        before, after = line[reach - k * step :], line[reach + k * step :]
        tap = np.float32(taps[k] / total)
        for i in range(len(result)):
            result[i] += tap * (before[i] + after[i])
    return result
