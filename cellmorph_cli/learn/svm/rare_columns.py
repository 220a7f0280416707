"""Spare a matrix product the columns that have one value in nearly every row.

Most bins of a histogram are such. Moving each column's usual value to 0 changes no distance
between rows, and leaves only their rare other values to be multiplied.
"""

from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.jit import jit

RARE = 0.08  # the share of other values above which BLAS is quicker, zeros and all
# Rows that show each column's usual value, and how rare others are. Only speed depends on them.
FEW, SAMPLE = 9, 128


class SplitRows(NamedTuple):
    common: Floats  # rows × the columns that vary freely
    squares: Floats  # ‖x‖² of each whole row
    # The other columns, compressed as in `SparseRows`:
    values: Floats
    columns: Integers
    starts: Integers
    width: int

    @classmethod
    def of(cls, x: Floats) -> "SplitRows":
        few = np.sort(x[:: -(-len(x) // FEW)], axis=0)
        usual = few[len(few) // 2]
        is_rare = (x[:: -(-len(x) // SAMPLE)] != usual).mean(axis=0) < RARE
        common, rare = (np.flatnonzero(kind).astype(np.uint32) for kind in (~is_rare, is_rare))
        dense = np.empty((len(x), len(common)), np.float32)
        return cls(dense, *_split(np.ascontiguousarray(x), usual, common, rare, dense), len(rare))

    def products(self, xs: Integers | slice, ys: Integers | slice, out: Floats) -> None:
        """x·y for each of the rows `xs` with each of the rows `ys`."""
        np.matmul(self.common[xs], self.common[ys].T, out=out)
        if len(self.values):
            begins, ends = self.starts[:-1], self.starts[1:]
            spans = begins[xs], ends[xs], begins[ys], ends[ys]
            _add_products(self.values, self.columns, self.width, *spans, out)


@jit
def _split(
    x: Floats, usual: Floats, common: Integers, rare: Integers, dense: Floats
) -> tuple[Floats, Floats, Integers, Integers]:
    """Fill `dense` with the `common` columns, and return the squares and the compressed rest."""
    squares, starts = np.empty(len(x), np.float32), np.zeros(len(x) + 1, np.int64)
    moved = np.empty(len(usual), np.float32)
    for i in range(len(x)):
        square, count = np.float32(0), 0
        for c in range(len(moved)):
            moved[c] = x[i, c] - usual[c]
            square += moved[c] * moved[c]
        for place in range(len(common)):
            dense[i, place] = moved[common[place]]
        for place in range(len(rare)):
            count += x[i, rare[place]] != usual[rare[place]]
        squares[i], starts[i + 1] = square, starts[i] + count
    values, columns = np.empty(starts[-1], np.float32), np.empty(starts[-1], np.int64)
    for i in range(len(x)):
        k = starts[i]
        for place in range(len(rare)):
            if x[i, rare[place]] != usual[rare[place]]:
                values[k], columns[k] = x[i, rare[place]] - usual[rare[place]], place
                k += 1
    return squares, values, columns, starts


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
