"""The Gaussian kernel from a matrix product, in one pass. NumPy needs six, and fitting feels it."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.jit import jit

LOG2_E, LN_2 = np.float32(1 / np.log(2)), np.float32(np.log(2))
TAYLOR = tuple(np.float32(1) / np.float32(n) for n in (720, 120, 24, 6, 2, 1, 1))


@jit
def from_products(
    values: Floats, x_squares: Floats, y_squares: Floats, rate: float, least: float
) -> None:
    """Turn each x·y into exp(−rate ‖x − y‖²), with an exponent of at least `least`."""
    factor, lowest, zero = np.float32(-rate), np.float32(least), np.float32(0)
    for i in range(len(values)):
        row, own = values[i], x_squares[i]
        for j in range(len(row)):
            exponent = factor * (own + y_squares[j] - row[j] - row[j])
            exponent = exponent if exponent > lowest else lowest
            row[j] = _exp(exponent if exponent < zero else zero)


@jit
def _exp(exponent: np.float32) -> np.float32:
    """2ᵏ · exp(r), with |r| ≤ ln 2 / 2. Unlike the C library's, this one vectorises."""
    whole = np.floor(exponent * LOG2_E + np.float32(0.5))
    rest, series = exponent - whole * LN_2, np.float32(0)
    for coefficient in TAYLOR:
        series = series * rest + coefficient
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
