"""The tables in which a feature file lists its cells, read and written a part at a time."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.formats.listing import Remarks
from cellmorph_cli.imaging.box import Box

# The columns of `cells` after `path` and `box`, and of `files` after `path`. Each holds the field
# of `Cell` that has its name. Any other field is not stored, and reads as its default.
FILE_COLUMNS = "content", "size", "time"
CELL_COLUMNS = "id", "label", "name", "slide", "patient", "resolution", "database", *FILE_COLUMNS
fingerprint_of, details_of = attrgetter(*FILE_COLUMNS), attrgetter(*CELL_COLUMNS)

ROWS_AT_ONCE = 10_000
SHARED_COLUMNS = "name", "slide", "patient", "database"  # each value is held in memory once

Row = tuple[Any, ...]


class Contents(NamedTuple):
    """What a feature file lists. Each list is a table."""

    cells: list[Cell]  # each once, with the best label of its copies
    copies: list[Cell]  # every mention of the cells that have several
    skipped: list[Cell]  # mentions that have no features; an unread image's content is its path
    remarks: Remarks = Remarks()


class Checksum:
    """CRC-32 of the JSON of `[*heading, rows]`. SQLite itself does not notice a changed value."""

    def __init__(self, heading: Sequence[str]) -> None:
        self._sum, self._comma = zlib.crc32(json.dumps([*heading, []])[:-2].encode()), ""

    def add(self, rows: Sequence[Row]) -> None:
        text = self._comma + json.dumps(rows, check_circular=False)[1:-1]
        self._sum, self._comma = zlib.crc32(text.encode(), self._sum), ", "

    def __str__(self) -> str:
        return str(zlib.crc32(b"]]", self._sum))


def read_cells(
    database: sqlite3.Connection, table: str, expected: str, heading: Sequence[str] = ()
) -> list[Cell]:
    cells: list[Cell] = []
    checksum, boxes, shared = Checksum(heading), dict[str, Box](), dict[str, str]()
    query = f"SELECT path, box, {', '.join(CELL_COLUMNS)} FROM {table} ORDER BY rowid"
    stored = database.execute(query)
    while rows := stored.fetchmany(ROWS_AT_ONCE):
        checksum.add(rows)
        # Column by column, which is several times quicker than naming each row's fields.
        columns: dict[str, Iterable[Any]] = dict(
            zip(("image", "box", *CELL_COLUMNS), zip(*rows, strict=True), strict=True)
        )
        if len(boxes) > ROWS_AT_ONCE:
            boxes.clear()
        for box in set(columns["box"]).difference(boxes, [""]):
            boxes[box] = Box(*map(int, box.split(",")))
        columns["box"] = map(boxes.get, columns["box"])
        for name in SHARED_COLUMNS:
            columns[name] = map(shared.setdefault, columns[name], columns[name])
        fields = (columns.get(name) or repeat(Cell._field_defaults[name]) for name in Cell._fields)
        cells += map(Cell, *fields)
    if str(checksum) != expected:
        raise ValueError("its cells do not match their checksum")
    return cells


def write_cells(
    database: sqlite3.Connection,
    table: str,
    cells: Sequence[Cell],
    heading: Sequence[str] = (),
    kept: int = 0,
) -> str:
    """Gives the checksum. The first `kept` cells are in the table already."""
    checksum = Checksum(heading)
    database.execute(f"DELETE FROM {table} WHERE rowid > ?", [kept])
    for start in range(0, len(cells), ROWS_AT_ONCE):
        some = cells[start : start + ROWS_AT_ONCE]
        boxes = {box: str(box or "") for box in {cell.box for cell in some}}
        rows = [(cell.image, boxes[cell.box], *details_of(cell)) for cell in some]
        checksum.add(rows)
        insert(database, table, rows[max(kept - start, 0) :])
    return str(checksum)


def insert(database: sqlite3.Connection, table: str, rows: Sequence[Row]) -> None:
    """Text goes in as bytes, since a file's name need not be UTF-8."""
    if rows:
        places = ", ".join(
            f"CASE typeof(?{n}) WHEN 'blob' THEN CAST(?{n} AS TEXT) ELSE ?{n} END"
            for n in range(1, len(rows[0]) + 1)
        )
        database.executemany(f"INSERT INTO {table} VALUES ({places})", _encoded(rows))


def _encoded(rows: Iterable[Row]) -> Iterator[list[Any]]:
    for row in rows:
        yield [
            v.encode(errors="surrogateescape") if type(v) is str and not v.isascii() else v
            for v in row
        ]
