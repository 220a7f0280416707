"""Local phase quantisation (Ojansivu and Heikkilä 2008) and its ternary form (Paci et al. 2013).

The signs of four low-frequency Fourier coefficients of each window make an 8-bit code. Unchanged
by brightness and contrast, and little changed by a symmetric blur, which keeps those phases.

With `ternary` = t > 0 there are two codes, for the values above and below ± t standard deviations
of each coefficient over the patch.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.descriptors.texture.code_histogram import bin_names, frequencies, joined
from cellmorph_cli.descriptors.texture.zones import zone_masks
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.neighbourhood import apply_bank, binary_codes, integer_filters, plane
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

VERSION = 1
MAX_WINDOW = 31  # responses must fit 32 bits


def names(
    windows: Sequence[int] = (3, 5),
    frequency: float = 1.0,
    correlation: float = 0.9,
    ternary: float = 0.0,
    sigma: float = 0.0,
    zones: Sequence[str] = ("all",),
) -> list[str]:
    sides = ("_above", "_below") if ternary else ("",)
    return joined(bin_names(f"w{size}{side}", zones, 256) for size in windows for side in sides)


def describe(
    patch: Patch,
    windows: Sequence[int] = (3, 5),
    frequency: float = 1.0,
    correlation: float = 0.9,
    ternary: float = 0.0,
    sigma: float = 0.0,
    zones: Sequence[str] = ("all",),
) -> Floats:
    tones, masks = plane(patch, sigma), zone_masks(patch, zones)
    codes: list[Integers] = []
    for size in windows:
        responses = apply_bank(tones, filters(size, frequency, correlation))
        if ternary:
            codes += _ternary_codes(responses, float(ternary))
        else:
            codes.append(binary_codes(responses, 0))
    return np.concatenate([frequencies(code, 256, masks) for code in codes])


@jit
def _ternary_codes(responses: Integers, deviations: float) -> tuple[Integers, Integers]:
    """Σ 2ᵏ [response k > m] and Σ 2ᵏ [response k < −m], for m so many of its deviations."""
    count, height, width = responses.shape
    above, below = np.zeros(height * width, np.int32), np.zeros(height * width, np.int32)
    for k in range(count):
        response, bit = responses[k].reshape(-1), np.int32(1 << k)
        margin = np.int32(deviations * _deviation(response))
        least = np.int32(-margin)
        for i in range(len(response)):
            above[i] |= bit * (response[i] > margin)
            below[i] |= bit * (response[i] < least)
    return above.reshape(height, width), below.reshape(height, width)


@jit
def _deviation(values: Integers) -> float:
    """Of responses, whose mean is so near 0 that one pass loses no precision."""
    total = squares = 0.0
    for i in range(len(values)):
        total += float(values[i])
        squares += float(values[i]) * float(values[i])
    return math.sqrt(max(squares / len(values) - (total / len(values)) ** 2, 0.0))


@cache
def filters(size: int, frequency: float, correlation: float) -> Integers:
    """Real and imaginary parts at (a, 0), (0, a), (a, a), (a, −a), a = frequency / size,
    decorrelated for pixels whose covariance is correlation^distance (0: not decorrelated)."""
    if size % 2 == 0 or not 3 <= size <= MAX_WINDOW:
        raise CellmorphError(f"an LPQ window is odd and from 3 to {MAX_WINDOW}, not {size}")
    y, x = np.indices((size, size)).reshape(2, -1) - size // 2
    waves = np.exp(-2j * np.pi * frequency / size * np.array([x, y, x + y, x - y]))
    basis = np.stack([waves.real, waves.imag], axis=1).reshape(8, -1)
    basis -= basis.mean(axis=1, keepdims=True)  # a fraction of a period would leak brightness
    if correlation:
        covariance = correlation ** np.hypot(x - x[:, None], y - y[:, None])
        # The window's symmetry gives equal eigenvalues, and eigenvectors have no sign of their
        # own. Slightly unequal scales settle the first, and a fixed reference the second.
        basis *= 1 + 1e-5 * np.arange(8, 0, -1)[:, None] ** 1.5
        values, vectors = np.linalg.eigh(basis @ covariance @ basis.T)
        vectors = vectors[:, np.argsort(-np.abs(values))]
        basis = (vectors * np.sign(np.exp(-np.arange(8)) @ vectors)).T @ basis
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    return integer_filters(basis.reshape(8, size, size))
