"""The neighbourhood sampler behind every local code: LBP and its kin, LPQ, BSIF and SID.

A neighbour's difference from the centre, a Fourier coefficient and an ICA component are all
responses to small filters. Filters and pixels are integers here and every filter sums to exactly
zero, so a flat area responds with exactly 0. In floating point its sign, and so its code, would
depend on how the processor rounds.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.colour import grey
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

TONE = 16  # a plane's units per grey level, which keep what smoothing puts between the levels
WEIGHT = 1 << 14  # a filter weight of 1
UNIT = TONE * WEIGHT  # a response of one grey level
MAX_POINTS = 24  # so that the sum of a circle's responses fits 32 bits
STRETCH = 2048  # pixels that are summed at a time, so that they stay in the nearest cache


def plane(patch: Patch, sigma: float = 0.0) -> Integers:
    """The grey image in units of 1/TONE, smoothed by a Gaussian of `sigma` pixels. Read-only."""
    return patch.derive(_Plane(sigma))


@dataclass(frozen=True)
class _Plane:
    sigma: float

    def __call__(self, patch: Patch) -> Integers:
        tones = patch.derive(grey).astype(np.int32) * TONE
        if not self.sigma:
            return tones
        from scipy.ndimage import gaussian_filter

        smooth = gaussian_filter(tones, self.sigma, output=np.float64, mode="nearest")
        return np.rint(smooth).astype(np.int32)


def integer_filters(filters: Floats) -> Integers:
    """Square filters of odd size in units of 1/WEIGHT, each centre set so that the sum is 0."""
    bank = np.rint(filters * WEIGHT).astype(np.int32)
    middle = bank.shape[1] // 2
    bank[:, middle, middle] -= bank.sum(axis=(1, 2), dtype=np.int32)
    return bank


@cache
def circle(radius: float, points: int) -> Integers:
    """Filters for neighbour − centre: bilinear, anticlockwise from the right (Ojala 2002)."""
    if radius < 0 or not 2 <= points <= MAX_POINTS:
        raise CellmorphError(
            f"no neighbourhood has radius {radius} and {points} points; "
            f"give a positive radius and 2 to {MAX_POINTS} points"
        )
    reach = int(np.ceil(radius))
    steps = np.arange(-reach, reach + 1)
    angles = 2 * np.pi * np.arange(points)[:, None] / points
    down = np.maximum(0, 1 - np.abs(steps + radius * np.sin(angles)))
    across = np.maximum(0, 1 - np.abs(steps - radius * np.cos(angles)))
    return integer_filters(down[:, :, None] * across[:, None, :])


@jit
def apply_bank(tones: Integers, bank: Integers) -> Integers:
    """Correlate a plane with each filter: filters × height × width. Edge pixels repeat outwards."""
    height, width = tones.shape
    count, size, _ = bank.shape
    reach = size // 2
    stride = width + 2 * reach
    # A plane's tones fit 16 bits, which halves what each sum has to load.
    padded = np.empty((height + 2 * reach) * stride, np.int16)
    for y in range(height + 2 * reach):
        row = tones[min(max(y - reach, 0), height - 1)]
        line, middle = padded[y * stride : (y + 1) * stride], padded[y * stride + reach :]
        line[:reach], line[reach + width :] = row[0], row[-1]
        for x in range(width):
            middle[x] = row[x]
    # With the rows laid end to end, each weight is one long loop, which vectorises.
    length = (height - 1) * stride + width
    total = np.empty(length, np.int32)
    responses = np.empty((count, height, width), np.int32)
    for k in range(count):
        offsets, weights = _taps(bank[k], stride)
        for start in range(0, length, STRETCH):
            _weighted_sum(padded[start:], offsets, weights, total[start : start + STRETCH])
        for y in range(height):
            row, line = total[y * stride :], responses[k, y]
            for x in range(width):
                line[x] = row[x]
    return responses


@jit
def _taps(weights: Integers, stride: int) -> tuple[Integers, Integers]:
    """The places and values of the weights that are not 0, with zeros to fill the last four."""
    taps, found = np.zeros((2, weights.size + 3), np.int32), 0
    for dy in range(len(weights)):
        for dx in range(len(weights)):
            if weights[dy, dx]:
                taps[0, found], taps[1, found] = dy * stride + dx, weights[dy, dx]
                found += 1
    filled = (found + 3) // 4 * 4
    return taps[0, :filled], taps[1, :filled]


@jit
def _weighted_sum(pixels: Integers, offsets: Integers, weights: Integers, total: Integers) -> None:
    """Four weights a pass, for it is storing the sums that takes the time."""
    total[:] = 0
    for n in range(0, len(offsets), 4):
        a, b = pixels[offsets[n] :], pixels[offsets[n + 1] :]
        c, d = pixels[offsets[n + 2] :], pixels[offsets[n + 3] :]
        wa, wb, wc, wd = weights[n], weights[n + 1], weights[n + 2], weights[n + 3]
        for i in range(len(total)):
            total[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]


@jit
def binary_codes(responses: Integers, threshold: int) -> Integers:
    """Σ 2ᵏ [response k ≥ threshold] at each pixel."""
    count, height, width = responses.shape
    codes = np.zeros((height, width), np.int32)
    flat = codes.reshape(-1)
    for k in range(count):
        response = responses[k].reshape(-1)
        for i in range(height * width):
            flat[i] |= (response[i] >= threshold) << k
    return codes


@jit
def uniform_codes(responses: Integers, threshold: int) -> Integers:
    """Ojala's riu2 code: how many of P responses reach the threshold if they form one arc of the
    circle, else P + 1."""
    count, height, width = responses.shape
    ones = np.zeros(height * width, np.int32)
    changes = np.zeros(height * width, np.int32)
    for k in range(count):
        this, last = responses[k].reshape(-1), responses[k - 1].reshape(-1)
        for i in range(height * width):
            ones[i] += this[i] >= threshold
            changes[i] += (this[i] >= threshold) != (last[i] >= threshold)
    for i in range(height * width):
        if changes[i] > 2:
            ones[i] = count + 1
    return ones.reshape(height, width)
