"""Logistic regression under a Gaussian prior, by Newton's method with conjugate gradients.

With odds o = Φw, targets t, counts c and prior variances γ, it minimises

    Σ cᵢ (log(1 + exp oᵢ) − tᵢoᵢ) + ½ Σ wⱼ² / γⱼ.

An RVM solves hundreds of these, most of them too small for NumPy's calls to pay.
"""

import numpy as np

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.jit import jit

MOST_STEPS = 50
DOUBTFUL = 1e-3  # of the largest precision; a row with less does not shape a step


@jit
def posterior_mode(
    basis: Floats, targets: Flags, counts: Floats, variances: Floats, start: Floats,
    tolerance: float,
) -> tuple[Floats, Floats]:  # fmt: skip
    """The most probable weights and their probabilities. `tolerance` is of the loss."""
    rows, width = basis.shape
    weights, odds = np.zeros(width), np.zeros(rows)
    chances, precisions, slope = np.empty(rows), np.empty(rows), np.empty(width)
    step, least = start, np.inf
    for _ in range(MOST_STEPS):
        shift, length = np.empty(rows), 1.0
        for i in range(rows):
            shift[i] = _dot(basis[i], step)
        while True:
            loss = 0.0
            for j in range(width):
                loss += (weights[j] + length * step[j]) ** 2 / variances[j] / 2
            for i in range(rows):
                tried = odds[i] + length * shift[i]
                lesser = np.exp(-abs(tried))  # the odds of the less likely side
                loss += counts[i] * (max(tried, 0.0) + np.log1p(lesser) - targets[i] * tried)
                chances[i] = (1.0 if tried > 0 else lesser) / (1 + lesser)
            if not loss > least or length == 0:
                break
            length /= 2
        least = loss
        _add(weights, length, step)
        _add(odds, length, shift)
        for j in range(width):
            slope[j] = -weights[j] / variances[j]
        for i in range(rows):
            _add(slope, counts[i] * (targets[i] - chances[i]), basis[i])
            precisions[i] = counts[i] * chances[i] * (1 - chances[i])
        step = _newton_step(basis, precisions, variances, slope, tolerance)
        if _dot(slope, step) < tolerance:
            break
    return weights, chances


@jit
def _newton_step(
    basis: Floats, precisions: Floats, variances: Floats, slope: Floats, tolerance: float
) -> Floats:
    """(ΦᵀBΦ + A)⁻¹ slope, from the rows that are still in doubt, to a relative `tolerance`.

    The others hardly bend the loss, and the slope, which decides where the steps end, is exact.
    The matrix is never formed; its diagonal is the preconditioner.
    """
    width, floor = len(slope), 0.0
    for precision in precisions:
        floor = max(floor, DOUBTFUL * precision)
    step, direction, bent = np.zeros(width), np.zeros(width), np.empty(width)
    residual, diagonal = np.empty(width), np.empty(width)
    for j in range(width):
        residual[j], diagonal[j] = slope[j], 1 / variances[j]
    for i in range(len(basis)):
        if precisions[i] >= floor:
            for j in range(width):
                diagonal[j] += precisions[i] * basis[i, j] ** 2
    enough, before = 0.0, np.inf
    for _ in range(10 * width):
        left = 0.0
        for j in range(width):
            left += residual[j] ** 2 / diagonal[j]
        if left <= enough:
            break
        enough = max(enough, left * tolerance**2)
        for j in range(width):
            direction[j] = residual[j] / diagonal[j] + left / before * direction[j]
            bent[j] = direction[j] / variances[j]
        for i in range(len(basis)):
            if precisions[i] >= floor:
                _add(bent, precisions[i] * _dot(basis[i], direction), basis[i])
        length, before = left / _dot(direction, bent), left
        _add(step, length, direction)
        _add(residual, -length, bent)
    return step


@jit
def _dot(x: Floats, y: Floats) -> float:
    total = 0.0
    for k in range(len(x)):
        total += x[k] * y[k]
    return total


@jit
def _add(x: Floats, factor: float, y: Floats) -> None:
    for k in range(len(x)):
        x[k] += factor * y[k]
