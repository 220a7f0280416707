"""Spare a matrix product the columns that have one value in nearly every row.

Most bins of a histogram are such. Moving that value to 0 changes no distance between rows, and
leaves only the rare other values to be multiplied.
"""

from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.jit import jit
from cellmorph_cli.learn.sparse_rows import SparseRows, Table

RARE = 0.08  # the share of other values above which BLAS is quicker, zeros and all
SAMPLE = 128  # rows that show which columns to set apart; only the speed depends on them


class RareValues(NamedTuple):
    """Compressed rows, as in `SparseRows`."""

    values: Floats
    columns: Integers
    starts: Integers
    width: int

    def squares(self) -> Floats:
        """‖x‖² of each row."""
        sizes = np.diff(self.starts)
        rows = np.arange(len(sizes)).repeat(sizes)
        return np.bincount(rows, np.square(self.values), len(sizes)).astype(np.float32)

    def add_products(self, xs: Integers | slice, ys: Integers | slice, out: Floats) -> None:
        """Add x·y for each of the rows `xs` with each of the rows `ys`."""
        if len(self.values):
            begins, ends = self.starts[:-1], self.starts[1:]
            spans = begins[xs], ends[xs], begins[ys], ends[ys]
            _add_products(self.values, self.columns, self.width, *spans, out)


def set_apart(x: Table) -> tuple[Table, RareValues]:
    """The columns that vary freely, and the others less their usual values."""
    if isinstance(x, SparseRows):
        return x, _compressed(np.empty((len(x), 0), np.float32))
    sample = x[:: -(-len(x) // SAMPLE)]
    usual = np.sort(sample[:: -(-len(sample) // 9)], axis=0)
    usual = usual[len(usual) // 2]
    is_rare = (sample != usual).mean(axis=0) < RARE
    rare = x.compress(is_rare, axis=1)
    rare -= usual[is_rare]
    return x.compress(~is_rare, axis=1) if is_rare.any() else x, _compressed(rare)


def _compressed(x: Floats) -> RareValues:
    places, width = np.flatnonzero(x != 0), x.shape[1]
    starts = np.searchsorted(places, width * np.arange(len(x) + 1))
    return RareValues(x.take(places), places % width, starts, width)


@jit
def _add_products(
    values: Floats, columns: Integers, width: int,
    x_begins: Integers, x_ends: Integers, y_begins: Integers, y_ends: Integers, out: Floats,
) -> None:  # fmt: skip
    # The values of the ys are sorted by column: column c's lie from firsts[c] to firsts[c + 1].
    firsts = np.zeros(width + 2, np.int64)
    for j in range(len(y_begins)):
        for k in range(y_begins[j], y_ends[j]):
            firsts[columns[k] + 2] += 1
    for c in range(width):
        firsts[c + 2] += firsts[c + 1]
    owners, theirs = np.empty(firsts[-1], np.uint32), np.empty(firsts[-1], np.float32)
    for j in range(len(y_begins)):
        for k in range(y_begins[j], y_ends[j]):
            place = firsts[columns[k] + 1]
            owners[place], theirs[place] = j, values[k]
            firsts[columns[k] + 1] += 1
    for i in range(len(x_begins)):
        row = out[i]
        for k in range(x_begins[i], x_ends[i]):
            own, c = values[k], columns[k]
            for place in range(np.uint64(firsts[c]), np.uint64(firsts[c + 1])):
                row[owners[place]] += own * theirs[place]
