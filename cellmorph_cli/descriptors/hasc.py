"""Heterogeneous auto-similarities of characteristics (San Biagio et al. 2013).

How six maps (grey level, the sizes of the first and second derivatives in x and y, and the
gradient's) go together: linearly, as correlations, and in any way, as mutual information. On the
diagonals stand each map's standard deviation and entropy. Unchanged by brightness and mirroring.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.imaging.neighbourhood import TONE, UNIT, circle, plane, sample
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.zones import zone_masks

VERSION = 1
MAPS = ("grey", "dx", "dy", "dxx", "dyy", "gradient")
PAIRS = list(combinations_with_replacement(range(len(MAPS)), 2))


def names(bins: int = 28, sigma: float = 0.0, zones: Sequence[str] = ("all",)) -> list[str]:
    return [
        f"{zone}_{own}_{MAPS[a]}" if a == b else f"{zone}_{shared}_{MAPS[a]}_{MAPS[b]}"
        for zone in zones
        for own, shared in (("deviation", "correlation"), ("entropy", "information"))
        for a, b in PAIRS
    ]


def describe(
    patch: Patch, bins: int = 28, sigma: float = 0.0, zones: Sequence[str] = ("all",)
) -> Floats:
    maps = characteristics(plane(patch, sigma))
    parts = []
    for mask in zone_masks(patch, zones):
        values = maps[:, mask] if mask.any() else np.zeros((len(MAPS), 1))
        values -= values.min(axis=1, keepdims=True)
        parts += [_linear(values), _information(values, bins)]
    return np.concatenate(parts)


def characteristics(tones: Integers) -> Floats:
    """The MAPS, in grey levels."""
    right, up, left, down = sample(tones, circle(1, 4)) / UNIT
    dx, dy = right - left, down - up
    return np.abs([tones / TONE, dx, dy, right + left, down + up, np.sqrt(dx * dx + dy * dy)])


def _linear(values: Floats) -> Floats:
    covariance = np.cov(values, bias=True)
    deviation = np.sqrt(np.diag(covariance))
    matrix = covariance / np.maximum(np.outer(deviation, deviation), 1e-12)
    np.fill_diagonal(matrix, deviation)
    return matrix[np.triu_indices(len(MAPS))]


def _information(values: Floats, bins: int) -> Floats:
    """H(a) + H(b) − H(a, b) in bits, which is H(a) where b is a."""
    top = np.maximum(values.max(axis=1, keepdims=True), 1e-12)
    levels = np.minimum((values * bins / top).astype(np.intp), bins - 1)
    joint = {(a, b): _entropy(levels[a] * bins + levels[b]) for a, b in PAIRS}
    return np.array([joint[a, a] + joint[b, b] - joint[a, b] for a, b in PAIRS])


def _entropy(levels: Integers) -> float:
    counts = np.bincount(levels)
    shares = counts[counts > 0] / len(levels)
    return -shares @ np.log2(shares)
