"""OUT.partial: the finished work of a run, kept until it can replace OUT whole."""

import json
import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from cellmorph_cli import __version__
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.files import APPLICATION_ID, move_into_place
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.storage import feature_file
from cellmorph_cli.storage.documents import layout_data, recipe_data
from cellmorph_cli.storage.feature_file import (
    Key,
    checksum,
    details_of,
    fingerprint_of,
    finished_keys,
    key_of,
)
from cellmorph_cli.storage.feature_rows import FeatureRow

SECONDS_BETWEEN_COMMITS = 1.0


@contextmanager
def open_draft(output: str, recipe: Recipe) -> Iterator["Draft"]:
    """The caller holds the lock on `output`. However the run ends, finished cells are kept."""
    try:
        draft = Draft(output, recipe)
        try:
            yield draft
        finally:
            draft.close()
    except sqlite3.Error as error:
        raise CellmorphError(
            f"{output}: cannot be written ({error}); it is unchanged, and a rerun resumes the work"
        ) from None


class Draft:
    def __init__(self, output: str, recipe: Recipe) -> None:
        self.output, self.path = output, f"{output}.partial"
        self._work = json.dumps(recipe_data(replace(recipe, framing=None)))
        self._waiting: list[tuple[Any, ...]] = []
        self._committed = time.monotonic()
        self.database: sqlite3.Connection | None = None
        self.finished: set[Key] = set()
        if os.path.exists(self.path):
            with suppress(sqlite3.DatabaseError):  # a damaged draft is only lost time
                self.database = self._connect()
                stored = self.database.execute("SELECT value FROM meta WHERE key = 'work'")
                if stored.fetchall() == [(self._work,)]:
                    self.finished = finished_keys(self.database, recipe.copies, verify=True)
        if not self.finished:
            self.discard()

    def add(self, cell: Cell, rows: Sequence[FeatureRow]) -> None:
        key = key_of(cell)
        self._waiting += [
            (*key, number, name, values.dtype.str, zlib.crc32(data := values.tobytes()), data)
            for number, row in enumerate(rows)
            for name, values in row.items()
        ]
        self.finished.add(key)
        if time.monotonic() - self._committed > SECONDS_BETWEEN_COMMITS:
            self._commit()

    def publish(
        self,
        recipe: Recipe,
        cells: Sequence[Cell],
        duplicates: Iterable[Cell],
        earlier: str | None,
        command: str,
    ) -> None:
        """Replace the output, after its backup. Blocks that are not here come from `earlier`."""
        database = self._commit()
        rows = [(cell.image, str(cell.box or ""), *details_of(cell)) for cell in cells]
        meta = {"recipe": json.dumps(recipe_data(recipe))}
        meta["layout"] = json.dumps(layout_data(recipe.layout()))
        meta["checksum"] = str(checksum(meta["recipe"], meta["layout"], rows))
        meta["software"] = json.dumps(
            {"command": command, "cellmorph": __version__, "numpy": np.__version__}
        )
        if earlier:
            database.execute("ATTACH ? AS earlier", [feature_file.read_only_uri(earlier)])
        same_cell = "content = ? AND box = ? AND resolution = ?"
        keys = dict.fromkeys(map(key_of, cells))
        with database:
            unwanted = self.finished - keys.keys()
            database.executemany(f"DELETE FROM blocks WHERE {same_cell}", unwanted)
            if earlier:
                database.executemany(
                    f"REPLACE INTO blocks SELECT * FROM earlier.blocks WHERE {same_cell} "
                    "AND variant <= ?",
                    ((*key, recipe.copies) for key in keys if key not in self.finished),
                )
            _fill(database, "cells", rows)
            _fill(database, "files", [(cell.image, *fingerprint_of(cell)) for cell in duplicates])
            database.executemany("REPLACE INTO meta VALUES (?, ?)", meta.items())
            # Only now does the file say that it is a feature file.
            database.execute(f"PRAGMA application_id = {int.from_bytes(APPLICATION_ID)}")
            database.execute(f"PRAGMA user_version = {feature_file.FORMAT_VERSION}")
        self.close()
        if os.path.exists(self.output) and os.path.getsize(self.output):
            _back_up(self.output)
        move_into_place(self.path, self.output)

    def discard(self) -> None:
        self._waiting.clear()
        self.close()
        for path in (f"{self.path}-journal", self.path):
            with suppress(FileNotFoundError):
                os.unlink(path)

    def close(self) -> None:
        try:
            if self._waiting:
                self._commit()
        finally:
            if self.database:
                self.database.close()
                self.database = None

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(os.path.abspath(self.path), uri=True)

    def _commit(self) -> sqlite3.Connection:
        if self.database is None:
            self.database = self._connect()
            self.database.executescript(f"PRAGMA page_size = 8192; BEGIN; {feature_file.SCHEMA}")
            self.database.execute("INSERT INTO meta VALUES ('work', ?)", [self._work])
            self.database.commit()
        with self.database:
            self.database.executemany(
                "REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._waiting
            )
        self._waiting, self._committed = [], time.monotonic()
        return self.database


def _fill(database: sqlite3.Connection, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Text goes in as bytes, since a file's name need not be UTF-8."""
    database.execute(f"DELETE FROM {table}")
    if rows:
        places = ", ".join(
            f"CASE typeof(?{n}) WHEN 'blob' THEN CAST(?{n} AS TEXT) ELSE ?{n} END"
            for n in range(1, len(rows[0]) + 1)
        )
        encoded = (
            [
                v.encode(errors="surrogateescape") if type(v) is str and not v.isascii() else v
                for v in row
            ]
            for row in rows
        )
        database.executemany(f"INSERT INTO {table} VALUES ({places})", encoded)


def _back_up(path: str) -> None:
    """As a second link, so that readers never find `path` missing."""
    spare = f"{path}.bak.partial"
    with suppress(FileNotFoundError):
        os.unlink(spare)
    try:
        os.link(path, spare)
    except OSError:  # a file system without hard links
        shutil.copy2(path, spare)
    os.replace(spare, f"{path}.bak")
    with suppress(FileNotFoundError):  # renaming does nothing if both were already one file
        os.unlink(spare)
