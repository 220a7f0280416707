"""The five measures of the neighbourhood grey-tone difference matrix (Amadasun and King 1989).

For each tone i that occurs, p(i) is its share of the n pixels that have a whole neighbourhood,
and s(i) is the sum over those pixels of |i − the mean of the neighbours|.

A flat image, or one smaller than a neighbourhood, has coarseness 1 / ε and 0 for the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Bytes, Floats, Integers
from cellmorph_cli.imaging.colour import grey
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

VERSION = 1

EPSILON = 1.0  # one grey level, against sums of hundreds
MEASURES = ("coarseness", "contrast", "busyness", "complexity", "strength")
# A feature is asinh(measure / unit): linear for a typical cell and logarithmic beyond, so that one
# blank or tiny image does not squeeze all the others into a corner of the scaled range.
UNITS = np.array([1e-3, 0.3, 0.3, 1e3, 10])
LANES = 4  # tallies of each tone, so that no pixel waits for its neighbour of the same tone

# The steps across a neighbourhood. A tuple's length is known to the compiler, which unrolls it.
Window = tuple[int, ...]


class ToneDifferences(NamedTuple):
    tone: Floats
    probability: Floats
    deviation: Floats
    pixels: int


def names(distances: Sequence[int] = (1, 2)) -> list[str]:
    return [f"d{distance}_{measure}" for distance in distances for measure in MEASURES]


def describe(patch: Patch, distances: Sequence[int] = (1, 2)) -> Floats:
    values = [measures(patch.derive(grey), distance) for distance in distances]
    return np.arcsinh(values / UNITS).reshape(-1)


def measures(image: Bytes, distance: int) -> tuple[float, ...]:
    return _measures(image, window(distance))


def window(distance: int) -> Window:
    return tuple(range(2 * distance + 1))


@jit
def _measures(image: Bytes, steps: Window) -> tuple[float, ...]:
    tones = tone_differences(image, steps)
    return coarseness(tones), contrast(tones), busyness(tones), complexity(tones), strength(tones)


@jit
def _gaps(image: Bytes, steps: Window) -> Integers:
    """|Σ (centre − neighbour)| for each window, by its top left corner.

    The rows are laid end to end, so the last columns belong to no window.
    """
    height, width = image.shape
    pixels, side = image.reshape(-1), len(steps)
    down = max(height - side + 1, 0)
    columns, gaps = np.empty(down * width, np.int32), np.empty(down * width, np.int32)
    for k in range(np.uint64(len(columns))):
        total = 0
        for step in range(side):
            total += pixels[k + np.uint64(step * width)]
        columns[k] = total
    centres = pixels[side // 2 * (width + 1) :]
    for k in range(np.uint64(max(len(gaps) - side + 1, 0))):
        gap = side * side * np.int32(centres[k])
        for step in range(side):
            gap -= columns[k + np.uint64(step)]
        gaps[k] = abs(np.int32(gap))
    return gaps.reshape(down, width)


@jit
def tone_differences(image: Bytes, steps: Window) -> ToneDifferences:
    gaps, side = _gaps(image, steps), len(steps)
    down, across = len(gaps), max(image.shape[1] - side + 1, 0)
    # One addition a pixel: the high bits count it, the low bits sum its difference.
    tallies, one = np.zeros((256, LANES), np.int64), 1 << 36
    for y in range(down):
        centres, line = image[y + side // 2, side // 2 :], gaps[y]
        for group in range(across // LANES):
            for lane in range(LANES):
                x = np.uint64(LANES * group + lane)
                tallies[centres[x], lane] += one + line[x]
        for rest in range(across // LANES * LANES, across):
            tallies[centres[rest], 0] += one + line[rest]
    tone, probability, deviation, found = np.empty(256), np.empty(256), np.empty(256), 0
    for i in range(256):
        count = total = 0
        for tally in tallies[i]:
            count, total = count + tally // one, total + tally % one
        if count:
            tone[found], probability[found] = i, count / (across * down)
            deviation[found] = total / (side * side - 1)
            found += 1
    return ToneDifferences(tone[:found], probability[:found], deviation[:found], across * down)


@jit
def _total(values: Floats) -> float:
    """`ndarray.sum` would make Numba import scipy.linalg at every start."""
    total = 0.0
    for value in values:
        total += value
    return total


@jit
def coarseness(tones: ToneDifferences) -> float:
    """1 / (ε + Σ p(i) s(i)): large where the image changes slowly."""
    return 1 / (EPSILON + _total(tones.probability * tones.deviation))


@jit
def contrast(tones: ToneDifferences) -> float:
    """ΣΣ p(i) p(j) (i − j)² / (G (G − 1)) · Σ s(i) / n, over the G tones that occur."""
    t, p, s, n = tones
    offsets = t - _total(p * t)
    spread = 2 * _total(p * offsets * offsets)  # the double sum is twice the variance
    return spread / max(len(t) * (len(t) - 1), 1) * _total(s) / max(n, 1)


@jit
def busyness(tones: ToneDifferences) -> float:
    """Σ p(i) s(i) / Σᵢ Σⱼ<ᵢ |i p(i) − j p(j)|: large where the tone changes often."""
    t, p, s, _ = tones
    weighted, spread = t * p, 0.0
    for i in range(len(t)):
        for j in range(i):
            spread += abs(weighted[i] - weighted[j])
    return _total(p * s) / spread if spread > 1e-9 else 0.0


@jit
def complexity(tones: ToneDifferences) -> float:
    """ΣΣ |i − j| (p(i) s(i) + p(j) s(j)) / (n (p(i) + p(j))): many patches of unlike tone."""
    t, p, s, n = tones
    weighted, total = p * s, 0.0
    for i in range(len(t)):
        for j in range(i):
            total += (t[i] - t[j]) * (weighted[i] + weighted[j]) / (p[i] + p[j])
    return 2 * total / max(n, 1)


@jit
def strength(tones: ToneDifferences) -> float:
    """ΣΣ (p(i) + p(j)) (i − j)² / (ε + Σ s(i)): large where the patches are plain to see."""
    t, p, s, _ = tones
    # Σⱼ (i − j)² = G (i − m)² + Σⱼ (j − m)², where m is the mean of the G tones.
    offsets = t - _total(t) / max(len(t), 1)
    total = 2 * (len(t) * _total(p * offsets * offsets) + _total(offsets * offsets))
    return total / (EPSILON + _total(s))
