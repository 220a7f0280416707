"""The pieces in which cells go to workers, whether local or on a cluster."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError

Result = TypeVar("Result")
# From some cells to a result, or a CellmorphError, for each. It must be picklable.
Work = Callable[[Sequence[Cell]], Sequence[Result | CellmorphError]]

LARGEST_CHUNK = 64
CHUNKS_AHEAD = 3  # for each worker; it bounds the results that wait in memory


def split(cells: Sequence[Cell], workers: int) -> deque[Sequence[Cell]]:
    size = max(1, min(LARGEST_CHUNK, len(cells) // (4 * workers)))
    return deque(cells[start : start + size] for start in range(0, len(cells), size))


def worker_died(cell: Cell) -> CellmorphError:
    return CellmorphError(f"{cell}: its worker process died, perhaps for lack of memory")
