"""Rows of features as libSVM text, with each value as C's `%.9g` gives it.

Nine digits give back the same float32. To format millions of values one by one takes too long, so
each gets a slot of fixed width, filled from tables of digits, and the padding is then removed.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from cellmorph_cli.arrays import Array, Bytes, Floats

GROUP = 10_000  # the tables hold groups of four digits
# `%g` writes smaller values with an exponent. Those, and larger ones, are formatted singly.
SMALLEST, LARGEST = 1e-4, 9999.0
POWERS = 10.0 ** np.arange(13)


def libsvm_text(labels: Sequence[int], x: Floats) -> str:
    """A line for each row of float32. Zeros are left out."""
    stated = np.flatnonzero(x != 0)
    rows, values = stated // x.shape[1], x.take(stated).astype(np.float64)
    indices = _indices(x.shape[1])
    slots = np.empty(
        len(values), [("index", indices.dtype), ("whole", "u8"), ("decimals", "u4", 3)]
    )
    slots["index"] = indices.take(stated - rows * x.shape[1])
    sizes = abs(values)
    unusual = np.flatnonzero(~((sizes >= SMALLEST) & (sizes <= LARGEST)))
    sizes[unusual] = 1
    whole, decimals = _rounded(sizes)
    slots["whole"] = _wholes().take(whole + GROUP * (2 * (values < 0) + (decimals > 0)))
    for place, unit in enumerate((GROUP**2, GROUP, 1)):
        group = decimals // unit
        decimals -= group * unit
        slots["decimals"][:, place] = _groups().take(group + GROUP * (decimals == 0))
    as_text = slots.view([("index", indices.dtype), ("value", "S20")])
    as_text["value"][unusual] = [b"%.9g" % value for value in values[unusual].tolist()]

    ends = (np.searchsorted(rows, np.arange(len(x) + 1)) * slots.itemsize).tolist()
    padded = slots.tobytes()
    lines = (b"%d%b\n" % (label, padded[ends[n] : ends[n + 1]]) for n, label in enumerate(labels))
    return b"".join(lines).translate(None, b"\0").decode()


def _rounded(sizes: Floats) -> tuple[Array, Array]:
    """To nine digits: the whole part, and the first twelve decimals as an integer.

    A float32 times a power of ten up to 10¹² is exact in float64, so this rounds as C does.
    """
    places = 8 - np.floor(np.log10(sizes)).astype(np.intp)
    fixed = np.rint(sizes * POWERS.take(places)).astype(np.int64)
    fixed *= POWERS.astype(np.int64).take(12 - places)
    whole = fixed // GROUP**3
    return whole, fixed - whole * GROUP**3


@cache
def _indices(count: int) -> Array:
    width = 8 if count < 10**6 else 16  # whole words are copied fastest
    return np.array([b" %d:" % index for index in range(1, count + 1)], f"S{width}")


def _digits() -> Bytes:
    """The four digits of each group."""
    return np.indices((10,) * 4, np.uint8).reshape(4, GROUP).T + ord("0")


@cache
def _groups() -> Array:
    """Each group; then each as the last of a number, without the zeros at its end."""
    digits = _digits()
    wanted = np.logical_or.accumulate(digits[:, ::-1] != ord("0"), axis=1)[:, ::-1]
    return np.ascontiguousarray(np.concatenate([digits, digits * wanted])).view("u4").reshape(-1)


@cache
def _wholes() -> Array:
    """By sign, by whether a point follows, and by value."""
    digits, table = _digits(), np.zeros((2, 2, GROUP, 8), np.uint8)
    table[..., 3:7] = digits * (np.arange(GROUP)[:, None] >= [1000, 100, 10, 0])
    table[1, :, :, 0], table[:, 1, :, 7] = ord("-"), ord(".")
    return table.view("u8").reshape(-1)
