"""Two ways to improve a few coefficients of a support vector machine while the rest stand still.

With β = yα, the soft-margin dual (Cristianini and Shawe-Taylor 2000) is

    maximise  Σ yᵢβᵢ − ½ ΣΣ βᵢβⱼK(xᵢ, xⱼ)    subject to  lowᵢ ≤ βᵢ ≤ highᵢ  and  Σ βᵢ = 0,

where [lowᵢ, highᵢ] is [0, Cᵢ] for yᵢ = 1 and [−Cᵢ, 0] for yᵢ = −1. Its gradient is
gᵢ = yᵢ − Σ βⱼK(xᵢ, xⱼ). Both solvers change `beta` and `gradient` in place until no KKT condition
is broken by more than `tolerance`, or for `limit` steps, and return the steps that they took.
"""

import numpy as np

from cellmorph_cli.arrays import Array, Floats
from cellmorph_cli.jit import jit

FLATTEST = np.float32(1e-7)  # stands in for the curvature of twins and of indefinite kernels
BARRED = np.float32(1e30)


@jit
def _largest(bits: Array) -> int:
    """The argmax of float32 values seen as int32. Unlike the float loop, this one vectorises."""
    best = np.int64(-(2**63))
    for k in range(len(bits)):
        value = np.int64(bits[k])
        best = max(best, (value ^ ((value >> 31) & 0x7FFFFFFF)) << 32 | k)
    return best & 0xFFFFFFFF  # type: ignore[return-value]


@jit
def smo(
    gram: Floats, gradient: Floats, beta: Floats, low: Floats, high: Floats,
    tolerance: float, limit: int,
) -> int:  # fmt: skip
    """Sequential minimal optimisation with second-order selection (Fan, Chen and Lin 2005).

    A step raises the βᵢ with the largest gradient and lowers, by as much, the βⱼ that gains most:
    (gᵢ − gⱼ)² / (Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ).
    """
    size, zero = len(beta), np.float32(0)
    diagonal, merit = np.empty(size, np.float32), np.empty(size, np.float32)
    at_high, at_low = np.empty(size, np.float32), np.empty(size, np.float32)
    bits = merit.view(np.int32)
    for k in range(size):
        diagonal[k] = gram[k, k]
        at_high[k] = BARRED if beta[k] >= high[k] else zero
        at_low[k] = BARRED if beta[k] <= low[k] else zero
        merit[k] = gradient[k] - at_high[k]
    for step in range(limit):
        i = _largest(bits)
        top, own, enough, broken = merit[i], diagonal[i], np.float32(tolerance), 0
        for k in range(size):
            rise = max(top - gradient[k] - at_low[k], zero)
            broken += rise > enough  # type: ignore[assignment]
            merit[k] = rise * rise / max(own + diagonal[k] - gram[i, k] - gram[i, k], FLATTEST)
        if not broken:
            return step
        j = _largest(bits)
        curvature = max(own + diagonal[j] - gram[i, j] - gram[i, j], FLATTEST)
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        move = min((top - gradient[j]) / curvature, room_i, room_j)
        beta[i] = high[i] if move == room_i else beta[i] + move
        beta[j] = low[j] if move == room_j else beta[j] - move
        at_high[i], at_low[i] = BARRED if move == room_i else zero, zero
        at_high[j], at_low[j] = zero, BARRED if move == room_j else zero
        amount = np.float32(move)
        for k in range(size):
            gradient[k] -= amount * (gram[i, k] - gram[j, k])
            merit[k] = gradient[k] - at_high[k]
    return limit


@jit
def ascent(
    gram: Floats, gradient: Floats, beta: Floats, low: Floats, high: Floats,
    tolerance: float, limit: int,
) -> int:  # fmt: skip
    """The thesis's stochastic gradient ascent: βᵢ += gᵢ / K(xᵢ, xᵢ), clipped to its bounds.

    Each sweep takes the cells in a new random order and moves those that break a KKT condition.
    One coefficient cannot move alone under Σ βᵢ = 0, so the bias is folded into the kernel, which
    becomes K + 1.
    """
    size, steps, one = len(beta), 0, np.float32(1)
    order, random = np.arange(size), 1
    while steps < limit:
        before = steps
        for place in range(size):
            random = random * 48271 % 2147483647  # Park and Miller; the same on every thread
            other = place + random % (size - place)
            order[place], order[other] = order[other], order[place]
            i = order[place]
            slope = gradient[i]
            if (slope > tolerance and beta[i] < high[i]) or (
                slope < -tolerance and beta[i] > low[i]
            ):
                target = beta[i] + slope / max(gram[i, i] + one, FLATTEST)
                target = min(max(target, low[i]), high[i])
                amount, beta[i] = np.float32(target - beta[i]), target
                for k in range(size):
                    gradient[k] -= amount * (gram[i, k] + one)
                steps += 1
        if steps == before:
            break
    return steps
