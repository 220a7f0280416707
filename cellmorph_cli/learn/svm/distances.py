"""Measures between all rows of x and all rows of y that no matrix product gives.

The outer loop is over y, so that the few rows of x stay in the processor's cache.
"""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.jit import jit


@jit
def manhattan(x: Floats, y: Floats, out: Floats) -> None:
    """Σ |x − y|."""
    for j in range(len(y)):
        for i in range(len(x)):
            total = np.float32(0)
            for k in range(x.shape[1]):
                total += abs(x[i, k] - y[j, k])
            out[i, j] = total


@jit
def chi_squared(x: Floats, y: Floats, out: Floats) -> None:
    """Σ (x − y)² / (|x| + |y|). A test cell can fall below the training range, so below 0."""
    tiny = np.float32(1e-12)
    for j in range(len(y)):
        for i in range(len(x)):
            total = np.float32(0)
            for k in range(x.shape[1]):
                difference = x[i, k] - y[j, k]
                total += difference * difference / (abs(x[i, k]) + abs(y[j, k]) + tiny)
            out[i, j] = total


@jit
def intersection(x: Floats, y: Floats, out: Floats) -> None:
    """Σ min(x, y)."""
    for j in range(len(y)):
        for i in range(len(x)):
            total = np.float32(0)
            for k in range(x.shape[1]):
                total += x[i, k] if x[i, k] < y[j, k] else y[j, k]
            out[i, j] = total
