"""Rotation-invariant co-occurrence of adjacent LBPs (Nosaka and Fukui 2014).

A pair is two 4-neighbour codes some way apart, each read from the direction that joins them, in
four directions 45° apart. A pair and its half turn are one pattern, which leaves 136 of 256.
Unchanged by quarter turns, brightness and contrast; with `mirror`, by mirroring too (88 patterns).
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.descriptors.texture.code_histogram import bin_names, frequencies, joined
from cellmorph_cli.descriptors.texture.zones import zone_masks
from cellmorph_cli.imaging.neighbourhood import apply_bank, binary_codes, circle, plane
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

VERSION = 1
Scales = Sequence[tuple[float, float]]  # the radius of a code, and the distance between two
SCALES = ((1, 2), (2, 4), (4, 8))
DIRECTIONS = 4


def names(
    scales: Scales = SCALES,
    mirror: bool = False,
    sigma: float = 0.0,
    zones: Sequence[str] = ("all",),
) -> list[str]:
    bins = patterns(mirror).shape[1]
    return joined(bin_names(f"r{radius}d{distance}", zones, bins) for radius, distance in scales)


def describe(
    patch: Patch,
    scales: Scales = SCALES,
    mirror: bool = False,
    sigma: float = 0.0,
    zones: Sequence[str] = ("all",),
) -> Floats:
    tones, masks = plane(patch, sigma), zone_masks(patch, zones)
    parts = []
    for radius, distance in scales:
        codes = binary_codes(apply_bank(tones, circle(radius, 2 * DIRECTIONS)), 0)
        pairs = np.zeros(len(masks) * 256)
        for direction in range(DIRECTIONS):
            angle = np.pi * direction / DIRECTIONS
            dy, dx = round(-distance / 2 * np.sin(angle)), round(distance / 2 * np.cos(angle))
            pairs += frequencies(_pair_codes(codes, direction, dy, dx), 256, masks)
        parts.append(pairs.reshape(-1, 256) @ patterns(mirror) / DIRECTIONS)
    return np.concatenate(parts, axis=None)


@cache
def patterns(mirror: bool) -> Floats:
    """256 × patterns: 1 where the pair 16 · behind + ahead is a pose of the pattern."""
    code = np.arange(16)
    turned = (code >> 2 | code << 2) & 15
    flipped = code & 5 | turned & 10  # left and right change places
    behind, ahead = np.divmod(np.arange(256), 16)
    least = np.minimum(16 * behind + ahead, 16 * turned[ahead] + turned[behind])
    if mirror:
        least = np.minimum(least, least[16 * flipped[behind] + flipped[ahead]])
    return (least[:, None] == np.unique(least)).astype(np.float64)


@jit
def _pair_codes(codes: Integers, direction: int, dy: int, dx: int) -> Integers:
    """16 · the code at −(dy, dx) + the code at +(dy, dx), from every second bit of 8-bit codes."""
    height, width = codes.shape
    cross = np.empty(256, np.int32)
    for code in range(256):
        bits = (code | code << 8) >> direction
        cross[code] = bits & 1 | bits >> 1 & 2 | bits >> 2 & 4 | bits >> 3 & 8
    pairs = np.empty((height, width), np.int32)
    for y in range(height):
        behind = codes[min(max(y - dy, 0), height - 1)]
        ahead = codes[min(max(y + dy, 0), height - 1)]
        for x in range(width):
            first = behind[min(max(x - dx, 0), width - 1)]
            second = ahead[min(max(x + dx, 0), width - 1)]
            pairs[y, x] = 16 * cross[first & 255] + cross[second & 255]
    return pairs
