"""Kernel values between training cells, computed on demand and kept in bounded memory."""

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.learn.parallel import parallel_map, slices
from cellmorph_cli.learn.sparse_rows import Table
from cellmorph_cli.learn.svm.kernels import Kernel

ROWS_AT_ONCE = 512
# Up to either, the whole kernel costs less than the rounds that would spare some of it.
FEW_CELLS, FEW_CELLS_A_CLASS = 1500, 100


class KernelCache:
    """Holds pieces of kernel rows: one cell against all the cells of one class.

    Every class pair that needs a piece shares it, and so does every value of C. The pieces that
    are missing for a class come from one matrix product. A full cache keeps only the pieces
    that are wanted just then.
    """

    def __init__(self, kernel: Kernel, x: Table, starts: Integers, megabytes: float) -> None:
        """`x` is sorted by class, and class c has the rows from starts[c] to starts[c + 1]."""
        self.block, self.starts = kernel.among(x), starts
        self.sizes = np.diff(starts)
        # The floor is what the smallest working set needs.
        self.capacity = max(int(megabytes * 2**18), 16 * len(x))
        self.values = np.empty(min(self.capacity, len(x) ** 2), np.float32)
        self.offsets = np.full((len(self.sizes), len(x)), -1)  # class × cell, into `values`
        self.used = 0
        self.holds_all = len(x) ** 2 <= self.capacity
        few = max(FEW_CELLS, FEW_CELLS_A_CLASS * len(self.sizes))
        if len(x) <= few and self.holds_all:
            self._fill()

    def fetch(self, wanted: Flags) -> None:
        """Make sure of the pieces marked in `wanted` (class × cell), which must fit together."""
        classes, cells = np.divmod(np.flatnonzero(wanted), wanted.shape[1])
        held = self.offsets[classes, cells] >= 0
        if self.used + self.sizes[classes[~held]].sum() > len(self.values):
            self._keep_only(classes[held], cells[held])
        classes, cells, pieces = classes[~held], cells[~held], []
        for against, size in enumerate(self.sizes.tolist()):
            absent = cells[slice(*classes.searchsorted([against, against + 1]))]
            for part in slices(len(absent), ROWS_AT_ONCE):
                some = absent[part]
                end = self.used + len(some) * size
                self.offsets[against, some] = np.arange(self.used, end, size)
                pieces.append((some, against, self.values[self.used : end].reshape(-1, size)))
                self.used = end
        parallel_map(self._compute, sorted(pieces, key=lambda piece: -piece[2].size))

    def _keep_only(self, classes: Integers, cells: Integers) -> None:
        """Move these pieces to the front, in the order in which they lie, and forget the rest."""
        order = np.argsort(self.offsets[classes, cells])
        classes, cells = classes[order], cells[order]
        olds, sizes = self.offsets[classes, cells], self.sizes[classes]
        news = sizes.cumsum() - sizes
        for old, new, size in np.column_stack([olds, news, sizes])[olds != news].tolist():
            self.values[new : new + size] = self.values[old : old + size]
        self.offsets.fill(-1)
        self.offsets[classes, cells], self.used = news, int(sizes.sum())

    def _fill(self) -> None:
        """All of it, from the half below the diagonal."""
        count = self.starts[-1]
        gram = self.values.reshape(count, count)

        def band(rows: slice) -> None:
            values = np.empty(gram[rows, : rows.stop].shape, np.float32)
            gram[rows, : rows.stop] = self.block(rows, slice(rows.stop), values)
            gram[: rows.start, rows] = values[:, : rows.start].T

        parallel_map(band, slices(count, 128)[::-1])
        self.offsets[:] = self.starts[:-1, None] + count * np.arange(count)
        self.used = len(self.values)

    def _compute(self, piece: tuple[Integers, int, Floats]) -> None:
        cells, against, out = piece
        self.block(cells, slice(self.starts[against], self.starts[against + 1]), out)
