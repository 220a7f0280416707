"""Homogeneous Texture: the mean and deviation of the magnitude of each Gabor response."""

import numpy as np

from cellmorph_cli.arrays import Array, Floats
from cellmorph_cli.imaging.colour import grey
from cellmorph_cli.imaging.gabor import Design, responses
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
def _moments(samples: Array, rows: int, columns: int) -> Floats:
    """Of the magnitudes in the first `rows` and `columns` of each grid."""
    count, side = samples.shape[:2]
    parts = samples.reshape(count, side * side).view(np.float32)
    inside = np.zeros((side, side), np.float32)
    inside[:rows, :columns] = 1 / (rows * columns)
    weights, moments = inside.reshape(-1), np.empty(2 * count, np.float32)
    for n in range(count):
        mean, energy, grid = np.float32(0), np.float32(0), parts[n]
        for k in range(rows * side):
            power = grid[2 * k] * grid[2 * k] + grid[2 * k + 1] * grid[2 * k + 1]
            mean += weights[k] * np.sqrt(power)
            energy += weights[k] * power
        moments[2 * n], moments[2 * n + 1] = mean, np.sqrt(max(energy - mean * mean, 0))
    return moments
