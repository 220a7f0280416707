"""OUT.partial: the finished work of a run, kept until it can replace OUT whole."""

import json
import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellmorph_cli import __version__
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.identity import common_start, differing
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.files import APPLICATION_ID, move_into_place
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.storage import feature_file
from cellmorph_cli.storage.documents import layout_data, recipe_data
from cellmorph_cli.storage.feature_cells import Contents, fingerprint_of, insert, write_cells
from cellmorph_cli.storage.feature_file import Key, finished_keys, key_of
from cellmorph_cli.storage.feature_rows import FeatureRow

SECONDS_BETWEEN_COMMITS = 1.0
SAME_CELL = "content = ? AND box = ? AND resolution = ?"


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
        self._copy = f"{output}.new.partial"
        self._work = json.dumps(recipe_data(replace(recipe, framing=None)))
        self._waiting: list[tuple[Any, ...]] = []
        self._committed = time.monotonic()
        self.database: sqlite3.Connection | None = None
        self.finished: set[Key] = set()
        if os.path.exists(self.path):
            with suppress(sqlite3.DatabaseError):  # a damaged draft is only lost time
                self.database = _connect(self.path)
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
        contents: Contents,
        duplicates: Iterable[Cell],
        command: str,
        sound: Sequence[Cell] = (),
    ) -> None:
        """Replace the output, after its backup. Blocks that are not here come from the output.

        `sound` is the output's list of cells, if it has this recipe and its blocks are trusted.
        """
        self._commit()
        # Where little changes, to copy the file is far quicker than to copy its rows.
        in_copy = 2 * len(self.finished) < len(sound)
        try:
            if in_copy:
                shutil.copyfile(self.output, self._copy)
            self.close()
            with closing(_connect(self._copy if in_copy else self.path)) as database, database:
                if in_copy:
                    self._add_to_copy(database, sound, contents.cells)
                else:
                    self._add_from_output(database, recipe, contents.cells)
                kept = common_start(sound, contents.cells) if in_copy else 0
                _describe(database, recipe, contents, duplicates, command, kept)
            if os.path.exists(self.output) and os.path.getsize(self.output):
                _back_up(self.output)
            move_into_place(self._copy if in_copy else self.path, self.output)
        finally:
            _remove(self._copy)
        self.discard()

    def discard(self) -> None:
        self._waiting.clear()
        self.close()
        for path in (f"{self.path}-journal", self.path, self._copy):
            _remove(path)

    def close(self) -> None:
        try:
            if self._waiting:
                self._commit()
        finally:
            if self.database:
                self.database.close()
                self.database = None

    def _add_to_copy(
        self, database: sqlite3.Connection, before: Sequence[Cell], cells: Sequence[Cell]
    ) -> None:
        database.execute("PRAGMA journal_mode = OFF")  # an unfinished copy is thrown away
        database.execute("PRAGMA secure_delete = ON")  # a dropped patient leaves no trace
        left, came = (set(map(key_of, some)) for some in differing(before, cells))
        database.execute("ATTACH ? AS donor", [feature_file.read_only_uri(self.path)])
        database.executemany(f"DELETE FROM blocks WHERE {SAME_CELL}", left - came)
        database.executemany(
            f"REPLACE INTO blocks SELECT * FROM donor.blocks WHERE {SAME_CELL}",
            sorted(came & self.finished),
        )

    def _add_from_output(
        self, database: sqlite3.Connection, recipe: Recipe, cells: Sequence[Cell]
    ) -> None:
        keys = dict.fromkeys(map(key_of, cells))
        if not self.finished.issuperset(keys):
            database.execute("ATTACH ? AS donor", [feature_file.read_only_uri(self.output)])
            database.executemany(
                f"REPLACE INTO blocks SELECT * FROM donor.blocks WHERE {SAME_CELL} "
                "AND variant <= ?",
                ((*key, recipe.copies) for key in keys if key not in self.finished),
            )
        database.executemany(f"DELETE FROM blocks WHERE {SAME_CELL}", self.finished - keys.keys())

    def _commit(self) -> None:
        if self.database is None:
            self.database = _connect(self.path)
            self.database.executescript(f"PRAGMA page_size = 8192; BEGIN; {feature_file.SCHEMA}")
            self.database.execute("INSERT INTO meta VALUES ('work', ?)", [self._work])
            self.database.commit()
        with self.database:
            self.database.executemany(
                "REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._waiting
            )
        self._waiting, self._committed = [], time.monotonic()


def _connect(path: str) -> sqlite3.Connection:
    """The output's lock excludes other writers, and a share may have no locks for SQLite."""
    return sqlite3.connect(f"{Path(path).absolute().as_uri()}?nolock=1", uri=True)


def _describe(
    database: sqlite3.Connection,
    recipe: Recipe,
    contents: Contents,
    duplicates: Iterable[Cell],
    command: str,
    kept: int,
) -> None:
    """Write all but the blocks. The first `kept` cells are there already."""
    heading = json.dumps(recipe_data(recipe)), json.dumps(layout_data(recipe.layout()))
    software = {"command": command, "cellmorph": __version__, "numpy": np.__version__}
    meta = {"recipe": heading[0], "layout": heading[1], "software": json.dumps(software)}
    meta["checksum"] = write_cells(database, "cells", contents.cells, heading, kept)
    meta["remarks"] = json.dumps(contents.remarks._asdict())
    for table in feature_file.FURTHER_TABLES:
        database.execute(f"CREATE TABLE IF NOT EXISTS main.{table} AS SELECT * FROM cells LIMIT 0")
        meta[table] = write_cells(database, table, getattr(contents, table), [meta["remarks"]])
    database.execute("DELETE FROM files")
    insert(database, "files", [(cell.image, *fingerprint_of(cell)) for cell in duplicates])
    database.executemany("REPLACE INTO meta VALUES (?, ?)", meta.items())
    # Only now does the file say that it is a feature file.
    database.execute(f"PRAGMA application_id = {int.from_bytes(APPLICATION_ID)}")
    database.execute(f"PRAGMA user_version = {feature_file.FORMAT_VERSION}")


def _back_up(path: str) -> None:
    """As a second link, so that readers never find `path` missing."""
    spare = f"{path}.bak.partial"
    _remove(spare)
    try:
        os.link(path, spare)
    except OSError:  # a file system without hard links
        shutil.copyfile(path, spare)
        with suppress(OSError):  # and perhaps without permissions
            shutil.copystat(path, spare)
    os.replace(spare, f"{path}.bak")
    _remove(spare)  # renaming does nothing if both were already one file


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
