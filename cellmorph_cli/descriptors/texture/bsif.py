"""Binarised statistical image features (Kannala and Rahtu 2012).

The signs of eight independent components of each window make a code. The filters are constants,
learned from generated images by training/bsif_filters.py. Unchanged by brightness and contrast.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.descriptors.texture.code_histogram import bin_names, frequencies, joined
from cellmorph_cli.descriptors.texture.zones import zone_masks
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.neighbourhood import apply_bank, binary_codes, plane
from cellmorph_cli.imaging.patch import Patch

VERSION = 1
WINDOWS = (3, 5, 7, 9, 11)
BITS = 8


def names(
    windows: Sequence[int] = (7,), sigma: float = 0.0, zones: Sequence[str] = ("all",)
) -> list[str]:
    return joined(bin_names(f"w{size}", zones, 1 << BITS) for size in windows)


def describe(
    patch: Patch, windows: Sequence[int] = (7,), sigma: float = 0.0, zones: Sequence[str] = ("all",)
) -> Floats:
    tones, masks = plane(patch, sigma), zone_masks(patch, zones)
    codes = [binary_codes(apply_bank(tones, filters(size)), 1) for size in windows]
    return np.concatenate([frequencies(code, 1 << BITS, masks) for code in codes])


@cache
def filters(size: int) -> Integers:
    if size not in WINDOWS:
        raise CellmorphError(f"BSIF has filters for windows of {WINDOWS}, not {size}")
    with (files(__package__) / "bsif_filters.npz").open("rb") as file, np.load(file) as banks:
        return banks[str(size)]
