"""One step of AdamW (Loshchilov and Hutter 2019), in one pass over a layer."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.jit import jit

MEAN_MEMORY, SQUARE_MEMORY = 0.9, 0.99


@jit
def update(
    layer: Floats, change: Floats, mean: Floats, square: Floats, step: int, rate: float,
    decay: float,
) -> None:  # fmt: skip
    """Move `layer` against its gradient `change`, whose running `mean` and `square` are renewed."""
    stride = np.float32(rate * (1 - SQUARE_MEMORY**step) ** 0.5 / (1 - MEAN_MEMORY**step))
    kept = np.float32(1 - rate * decay)
    quick, slow = np.float32(1 - MEAN_MEMORY), np.float32(1 - SQUARE_MEMORY)
    # The floors keep a dead unit's averages from decaying into slow subnormal floats.
    least_mean, least_square = np.float32(1e-20), np.float32(1e-16)
    for i in range(layer.shape[0]):
        for j in range(layer.shape[1]):
            slope = change[i, j]
            mean[i, j] += quick * (slope + least_mean - mean[i, j])
            square[i, j] += slow * (slope * slope + least_square - square[i, j])
            layer[i, j] = kept * layer[i, j] - stride * mean[i, j] / np.sqrt(square[i, j])
