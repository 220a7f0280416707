"""Homogeneous Texture: the mean and deviation of the magnitude of each Gabor response."""

import numpy as np

from cellmorph_cli.arrays import Array, Floats
from cellmorph_cli.descriptors.thesis.gabor import Design, responses
from cellmorph_cli.imaging.colour import grey
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

VERSION = 1


def names(scales: int = 5, orientations: int = 6) -> list[str]:
    return [
        f"scale{scale}_{180 * orientation // orientations:03}deg_{moment}"
        for scale, orientation in np.ndindex(scales, orientations)
        for moment in ("mean", "deviation")
    ]


def describe(patch: Patch, scales: int = 5, orientations: int = 6) -> Floats:
    sampled = responses(patch.derive(grey), Design(scales, orientations))
    return np.concatenate([_moments(*samples) for samples in sampled])


@jit
def _moments(samples: Array, rows: Floats, columns: Floats) -> Floats:
    """Of the magnitudes in each grid of `samples`, whose rows and columns have these weights."""
    count, down, across = samples.shape
    parts = samples.reshape(count, down * across).view(np.float32)
    weights, moments = np.empty(down * across, np.float32), np.empty(2 * count, np.float32)
    for y in range(down):
        line = weights[y * across :]
        for x in range(across):
            line[x] = rows[y] * columns[x]
    for n in range(count):
        mean, energy, grid = np.float32(0), np.float32(0), parts[n]
        for k in range(len(weights)):
            power = grid[2 * k] * grid[2 * k] + grid[2 * k + 1] * grid[2 * k + 1]
            mean += weights[k] * np.sqrt(power)
            energy += weights[k] * power
        moments[2 * n], moments[2 * n + 1] = mean, np.sqrt(abs(energy - mean * mean))
    return moments
