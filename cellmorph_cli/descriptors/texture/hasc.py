"""Heterogeneous auto-similarities of characteristics (San Biagio et al. 2013).

How six maps (grey level, the sizes of the first and second derivatives in x and y, and the
gradient's) go together: linearly, as correlations, and in any way, as mutual information. On the
diagonals stand each map's standard deviation and entropy. Unchanged by brightness and mirroring.
"""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.descriptors.texture.zones import zone_masks
from cellmorph_cli.imaging.neighbourhood import TONE, UNIT, apply_bank, circle, plane
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

VERSION = 1
MAPS = ("grey", "dx", "dy", "dxx", "dyy", "gradient")
UPPER = np.triu_indices(len(MAPS))


def names(bins: int = 28, sigma: float = 0.0, zones: Sequence[str] = ("all",)) -> list[str]:
    return [
        f"{zone}_{own}_{MAPS[a]}" if a == b else f"{zone}_{shared}_{MAPS[a]}_{MAPS[b]}"
        for zone in zones
        for own, shared in (("deviation", "correlation"), ("entropy", "information"))
        for a, b in zip(*UPPER, strict=True)
    ]


def describe(
    patch: Patch, bins: int = 28, sigma: float = 0.0, zones: Sequence[str] = ("all",)
) -> Floats:
    maps = characteristics(plane(patch, sigma)).reshape(len(MAPS), -1)
    parts = []
    for mask in zone_masks(patch, zones):
        values = maps.compress(mask.ravel(), axis=1) if mask.any() else np.zeros((len(MAPS), 1))
        values -= values.min(axis=1, keepdims=True)
        parts += [_linear(values), _information(values, bins)]
    return np.concatenate(parts)


def characteristics(tones: Integers) -> Floats:
    """The MAPS, in grey levels."""
    right, up, left, down = apply_bank(tones, circle(1, 4)) / UNIT
    dx, dy = right - left, down - up
    return np.abs([tones / TONE, dx, dy, right + left, down + up, np.sqrt(dx * dx + dy * dy)])


def _linear(values: Floats) -> Floats:
    covariance = np.cov(values, bias=True)
    deviation = np.sqrt(np.diag(covariance))
    matrix = covariance / np.maximum(np.outer(deviation, deviation), 1e-12)
    np.fill_diagonal(matrix, deviation)
    return matrix[UPPER]


def _information(values: Floats, bins: int) -> Floats:
    """H(a) + H(b) − H(a, b) in bits, which is H(a) where b is a."""
    top = np.maximum(values.max(axis=1, keepdims=True), 1e-12)
    joint = _joint_entropies(np.minimum((values * bins / top).astype(np.int32), bins - 1), bins)
    return (np.add.outer(joint.diagonal(), joint.diagonal()) - joint)[UPPER]


@jit
def _joint_entropies(levels: Integers, bins: int) -> Floats:
    maps, pixels = levels.shape
    entropies = np.zeros((maps, maps))
    for a in range(maps):
        for b in range(a, maps):
            counts = np.zeros(bins * bins, np.int32)
            for i in range(pixels):
                counts[levels[a, i] * bins + levels[b, i]] += 1
            for count in counts:
                if count:
                    entropies[a, b] -= count / pixels * np.log2(count / pixels)
    return entropies
