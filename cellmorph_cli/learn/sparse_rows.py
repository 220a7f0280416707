"""A wide table that is mostly zeros, as libSVM text can be, and ways to read it in dense pieces."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellmorph_cli.arrays import Array, Floats, Integers
from cellmorph_cli.learn.parallel import slices

VALUES_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Compressed rows. Unlike SciPy's, which do the work, they have a length and can be stored."""

    values: Floats
    columns: Integers  # of each value
    starts: Integers  # where each row begins among them, and where the last ends
    width: int

    @classmethod
    def of(cls, x: Any) -> "SparseRows":
        """From one of SciPy's arrays or NumPy's."""
        from scipy.sparse import csr_array

        x = csr_array(x)
        return cls(x.data, x.indices, x.indptr, x.shape[1])

    @property
    def csr(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.starts), self.shape)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def size(self) -> int:
        """Zeros count, for most learners make the rows dense."""
        return len(self) * self.width

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, picked: Any) -> "SparseRows":
        return SparseRows.of(self.csr[picked])


Table = Floats | SparseRows


def dense(x: Table) -> Floats:
    return x.csr.toarray() if isinstance(x, SparseRows) else x


def dense_rows(x: Table) -> Iterator[tuple[slice, Floats]]:
    """Sparse rows a few at a time, with their places. Dense ones come all at once."""
    if not isinstance(x, SparseRows):
        yield slice(None), x
        return
    for rows in slices(len(x), 1 + VALUES_AT_ONCE // x.width):
        yield rows, dense(x[rows])


def by_columns(function: Callable[[Floats], tuple[Array, ...]], x: Table) -> tuple[Array, ...]:
    """`function(dense(x))`, for a function that treats each column alone, in little memory."""
    if not isinstance(x, SparseRows):
        return function(x)
    csc, pieces = x.csr.tocsc(), slices(x.width, 1 + VALUES_AT_ONCE // len(x))
    results = [function(csc[:, columns].toarray("C")) for columns in pieces]
    return tuple(np.concatenate(parts, axis=-1) for parts in zip(*results, strict=True))
