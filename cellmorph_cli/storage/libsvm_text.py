"""libSVM's sparse text format: `label index:value index:value …`, one cell a line."""

import hashlib
import io
import re
from collections.abc import Sequence
from typing import BinaryIO, Self, cast

import numpy as np

from cellmorph_cli.arrays import Array
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.examples import Blocks
from cellmorph_cli.learn.sparse_rows import SparseRows
from cellmorph_cli.recipes.recipe import BlockLayout, Layout

LARGEST_INDEX = 100_000
MOST_VALUES = 10**9  # lines × columns; most learners hold features dense
WIDEST_WHOLE = 4096  # beyond this index, only those that a line uses get a column
FULLEST_SPARSE = 0.02  # a wider table is held sparse if under this share of its values is stated

_LABEL = re.compile(r"[-+]?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?")
_QUERY = re.compile(r"^\s+qid:-?[0-9]+(?!\S)")  # SVMlight's grouping for ranking
_PAIRS = re.compile(r"(?:\s+[0-9]+:[^\s:_]+)*+\s*")


class LibsvmText:
    """Reads like a feature file. A cell's id is its line's number, and its content the values."""

    recipe = None

    def __init__(self, path: str, file: BinaryIO) -> None:
        self.path = path
        self.cells: list[Cell] = []
        self._rows: dict[str, tuple[Array, Array]] = {}
        self._first, self._last = 1, 0  # the lowest and the highest index
        used = np.zeros(LARGEST_INDEX + 1, bool)
        text = io.TextIOWrapper(file, "utf-8-sig", errors="replace")
        for number, line in enumerate(text, 1):
            if not (line := line.partition("#")[0].strip()):
                continue
            try:
                label, indices, values = _parse(line)
            except ValueError as error:
                kind = "" if self.cells else "neither a feature file nor libSVM text: "
                raise CellmorphError(f"{path}, line {number}: {kind}{error}") from None
            self._first = int(indices.min(initial=self._first))
            self._last = int(indices.max(initial=self._last))
            indices, values = indices[values != 0], values[values != 0]
            used[indices] = True
            content = hashlib.sha256(indices.tobytes() + values.tobytes()).hexdigest()[:32]
            self.cells.append(Cell(path, None, number, label, str(label), content=content))
            self._rows[content] = indices, values
        if not self.cells:
            raise CellmorphError(f"{path}: the file holds no cells")
        self._used = np.flatnonzero(used)
        last = max(self._first, self._last)
        used[[self._first, last] if last > WIDEST_WHOLE else slice(self._first, last + 1)] = True
        if np.count_nonzero(used) * len(self.cells) > MOST_VALUES:
            raise CellmorphError(f"{path}: more than the limit of {MOST_VALUES:,} values")
        # Each column is named by its index, so a model knows where its text began to count.
        self.layout: Layout = (BlockLayout("libsvm", list(map(str, np.flatnonzero(used)))),)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def indices_left_out(self) -> Array:
        """Those that a line uses and `layout` lacks, once it is a model's."""
        return np.setdiff1d(self._used, np.array(self.layout[0].columns, int))

    def blocks(self, cells: Sequence[Cell], rows_a_cell: int = 1) -> Blocks:
        """The columns of `layout`. Any other feature was 0 in every training cell."""
        name, columns, _ = self.layout[0]
        first, last = int(columns[0]), int(columns[-1])
        if self._first < first or (self._first > first and self._last == last + 1):
            raise CellmorphError(
                f"{self.path}: its indices count from {self._first}, and the model's from {first}; "
                "write both files in the same way"
            )
        place_of = np.full(LARGEST_INDEX + 1, -1)
        place_of[np.array(columns, int)] = np.arange(len(columns))

        def stated(cell: Cell) -> tuple[Array, Array]:
            indices, values = self._rows[cell.content]
            places = place_of[indices]
            return places[places >= 0], values[places >= 0]

        count = sum(len(self._rows[cell.content][0]) for cell in cells)
        if len(columns) > WIDEST_WHOLE and count < FULLEST_SPARSE * len(cells) * len(columns):
            places, values = zip(*map(stated, cells), strict=True)
            starts = np.cumsum([0, *map(len, places)])
            rows = SparseRows(np.concatenate(values), np.concatenate(places), starts, len(columns))
            return {name: cast(Array, rows)}
        x = np.zeros((len(cells), len(columns)), np.float32)
        for row, (where, what) in zip(x, map(stated, cells), strict=True):
            row[where] = what
        return {name: x}


def _parse(line: str) -> tuple[int, Array, Array]:
    first = line.split(maxsplit=1)[0]
    rest = _QUERY.sub("", line[len(first) :])
    if "\0" in line or "\ufffd" in line:
        raise ValueError("this is not text in UTF-8")
    if not (_LABEL.fullmatch(first) and float(first).is_integer() and abs(float(first)) < 2**31):
        raise ValueError(f"the label {first[:20]!r} is not a whole number of up to 9 digits")
    if not _PAIRS.fullmatch(rest):
        raise ValueError("expected index:value pairs after the label")
    indices, values = np.array(rest.replace(":", " ").split(), float).reshape(-1, 2).T
    if len(indices) and indices.max() > LARGEST_INDEX:
        raise ValueError(f"an index is outside the limits, 0 to {LARGEST_INDEX:,}")
    if (np.diff(indices) <= 0).any():
        raise ValueError("the indices do not ascend")
    if not (abs(values) < 1e38).all():
        raise ValueError("a value is not a finite number below 1e38")
    return int(float(first)), indices.astype(np.int32), values.astype(np.float32)
