"""Histograms of local codes, one for each zone of the patch."""

from collections.abc import Iterable, Sequence

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.jit import jit

Circles = Sequence[tuple[float, int]]  # radius and number of points


def bin_names(prefix: str, zones: Sequence[str], bins: int) -> list[str]:
    """The names of the values of `frequencies`."""
    return [f"{prefix}_{zone}_{code}" for zone in zones for code in range(bins)]


def joined(names: Iterable[list[str]]) -> list[str]:
    """The names of concatenated histograms."""
    return [name for part in names for name in part]


@jit
def frequencies(codes: Integers, bins: int, masks: Flags) -> Floats:
    """The share of each code in each zone, zone after zone. An empty zone gives zeros."""
    shares = np.zeros(len(masks) * bins)
    flat = codes.reshape(-1)
    for zone in range(len(masks)):
        inside = masks[zone].reshape(-1)
        counts = np.zeros(bins, np.int64)
        pixels = 0
        for i in range(len(flat)):
            if inside[i]:
                counts[flat[i]] += 1
                pixels += 1
        for code in range(bins):
            shares[zone * bins + code] = counts[code] / max(pixels, 1)
    return shares
