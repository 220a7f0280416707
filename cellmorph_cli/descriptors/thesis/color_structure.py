"""Color Structure: for each HSV colour, the share of 8 × 8 structuring elements that hold it."""

import math

import numpy as np

from cellmorph_cli.arrays import Bytes, Floats, Integers
from cellmorph_cli.imaging.colour import COLOURS, hsv_bin_names, hsv_bins, hsv_counts
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jit import jit

VERSION = 1

SIDE = 8
STRIP = 64 - SIDE + 1  # the elements that fit side by side into the bits of one word


def names() -> list[str]:
    return hsv_bin_names()


def describe(patch: Patch) -> Floats:
    bins = patch.derive(hsv_bins)
    step = sampling_step(*bins.shape)
    bins = bins[::step, ::step]
    if min(bins.shape) < SIDE:  # then an element spans the image
        bins = np.pad(bins, [(0, max(0, SIDE - side)) for side in bins.shape], mode="edge")
    return _shares(np.ascontiguousarray(bins), patch.derive(hsv_counts))


def sampling_step(height: int, width: int) -> int:
    """K = 2ᵖ with p = max(0, round(½ log₂(WH) − 8))."""
    return 2 ** max(0, math.floor(math.log2(width * height) / 2 - 7.5))


@jit
def _shares(bins: Bytes, counts: Integers) -> Floats:
    """Presence in a window is an OR, which separates into rows and columns.

    In a strip of 64 columns, `where[y, c]` has a bit for each pixel of row y that has the c-th of
    the colours that occur.
    """
    height, width = bins.shape
    places, colours = np.zeros(COLOURS, np.uint8), 0
    for colour in range(COLOURS):
        places[colour] = colours
        colours += counts[colour] > 0
    across, down = width - SIDE + 1, height - SIDE + 1
    where, totals = np.empty((height, colours), np.uint64), np.zeros(colours, np.uint64)
    words, spare = where.reshape(-1), np.empty(height * colours, np.uint64)
    for left in range(0, across, STRIP):
        words[:] = 0
        for y in range(0, height, 4):
            _mark(bins, left, y, places, where)
        # Over 2 rows, then 4, then 8.
        _unite(words, colours, spare[: (height - 1) * colours])
        _unite(spare, 2 * colours, words[: (height - 3) * colours])
        _unite(words, 4 * colours, spare[: down * colours])
        elements = np.uint64((1 << min(STRIP, across - left)) - 1)
        for k in range(down * colours):
            held = spare[k]
            held |= held >> np.uint64(1)
            held |= held >> np.uint64(2)
            held |= held >> np.uint64(4)
            words[k] = _count_bits(held & elements)
        for y in range(down):
            line = where[y]
            for c in range(colours):
                totals[c] += line[c]
    shares = np.zeros(COLOURS, np.float32)
    for colour in range(COLOURS):
        if counts[colour]:
            shares[colour] = totals[places[colour]] / (across * down)
    return shares


@jit
def _mark(bins: Bytes, left: int, top: int, places: Bytes, where: Integers) -> None:
    """Four rows at once, so that no pixel waits for its neighbour of the same colour."""
    last = len(bins) - 1
    a, b, c, d = top, min(top + 1, last), min(top + 2, last), min(top + 3, last)
    rows, words = (bins[a], bins[b], bins[c], bins[d]), (where[a], where[b], where[c], where[d])
    bit = np.uint64(1)
    for x in range(np.uint64(left), np.uint64(min(left + 64, bins.shape[1]))):
        for row in range(4):
            words[row][places[rows[row][x]]] |= bit
        bit <<= np.uint64(1)


@jit
def _unite(words: Integers, offset: int, out: Integers) -> None:
    later = words[offset:]
    for k in range(len(out)):
        out[k] = words[k] | later[k]


@jit
def _count_bits(word: np.uint64) -> np.uint64:
    """The compiler knows this idiom, and uses the processor's own instruction."""
    u = np.uint64
    word -= word >> u(1) & u(0x5555555555555555)
    word = (word & u(0x3333333333333333)) + (word >> u(2) & u(0x3333333333333333))
    return (word + (word >> u(4)) & u(0x0F0F0F0F0F0F0F0F)) * u(0x0101010101010101) >> u(56)
