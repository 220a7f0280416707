"""The feature file, an SQLite database, and how it is read. `feature_draft` writes it."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError, NewerVersionError
from cellmorph_cli.files import FEATURES, kind_of
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.learn.examples import Blocks
from cellmorph_cli.recipes.recipe import BlockLayout, Recipe
from cellmorph_cli.storage.feature_rows import Description, stack

FORMAT_VERSION = 1

SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE cells (
    path TEXT NOT NULL, box TEXT NOT NULL, id, label INTEGER, name TEXT, slide TEXT, patient TEXT,
    resolution REAL, database TEXT, content TEXT NOT NULL, size INTEGER, time INTEGER
);
CREATE TABLE files (path TEXT NOT NULL, content TEXT NOT NULL, size INTEGER, time INTEGER);
CREATE TABLE blocks (
    content TEXT NOT NULL, box TEXT NOT NULL, resolution REAL NOT NULL, variant INTEGER NOT NULL,
    name TEXT NOT NULL, type TEXT NOT NULL, checksum INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (content, box, resolution, variant, name)
);
"""

Key = tuple[str, str, float]  # all that a cell's features depend on


def key_of(cell: Cell) -> Key:
    return cell.content, str(cell.box or ""), cell.resolution or 0.0


def checksum(*parts: Any) -> int:
    """Of what describes the cells. SQLite itself does not notice a changed value."""
    return zlib.crc32(json.dumps(parts, check_circular=False).encode())


def read_only_uri(path: str) -> str:
    """A published file never changes, so readers need no locks."""
    return f"{Path(path).absolute().as_uri()}?immutable=1"


def finished_keys(database: sqlite3.Connection, variant: int, verify: bool) -> set[Key]:
    """The cells whose blocks are there up to `variant`; with `verify`, also undamaged."""
    query = "SELECT content, box, resolution FROM blocks WHERE "
    keys = set(database.execute(query + "variant = ?", [variant]))
    if verify:
        database.create_function("crc32", 1, zlib.crc32)
        keys -= set(database.execute(query + "crc32(data) != checksum"))
    return keys


class FeatureFile:
    def __init__(self, path: str) -> None:
        self.path = path
        with open(path, "rb") as file:
            header, size = file.read(100), os.fstat(file.fileno()).st_size
        if (found := kind_of(header)) != FEATURES:
            raise CellmorphError(f"{path}: not a cellmorph feature file, but {found}")
        self.database = sqlite3.connect(read_only_uri(path), uri=True)
        # Names are stored as the file system gave them, which need not be UTF-8.
        self.database.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
        with self._reading():
            self.database.execute("BEGIN")  # or each query would begin and end one
            version, pages, page = (
                self.database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("user_version", "page_count", "page_size")
            )
            if version > FORMAT_VERSION:
                raise NewerVersionError(
                    f"{path}: a feature file of the newer format {version}; upgrade cellmorph"
                )
            meta = dict(self.database.execute("SELECT key, value FROM meta"))
            rows = self.database.execute("SELECT * FROM cells ORDER BY rowid").fetchall()
            if size < pages * page:
                raise ValueError("it is cut short")
            if int(meta["checksum"]) != checksum(meta["recipe"], meta["layout"], rows):
                raise ValueError("its cells do not match their checksum")
            self.recipe = Recipe.from_data(json.loads(meta["recipe"]))
            self.command = json.loads(meta["software"])["command"]  # that wrote it
            self.layout = tuple(BlockLayout(*block) for block in json.loads(meta["layout"]))
        boxes = {box: Box(*map(int, box.split(","))) for box in {row[1] for row in rows} if box}
        self.cells = [Cell(row[0], boxes.get(row[1]), *row[2:]) for row in rows]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def blocks(self, cells: Sequence[Cell], variants: int = 1) -> Blocks:
        """`variants` rows for each cell in turn, from variant 0."""
        query = """SELECT variant, name, type, checksum, data FROM blocks
                   WHERE content = ? AND box = ? AND resolution = ? AND variant < ?"""
        descriptions: list[Description] = []
        with self._reading():
            for cell in cells:
                found: list[Description] = [{} for _ in range(variants)]
                rows = self.database.execute(query, (*key_of(cell), variants))
                for variant, name, kind, expected, data in rows:
                    if zlib.crc32(data) != expected or kind not in ("<f4", "|u1"):
                        raise ValueError(f"the features of {cell} do not match their checksum")
                    found[variant][name] = np.frombuffer(data, kind)
                descriptions += found
            return stack(self.layout, descriptions)

    def finished(self, variant: int, verify: bool) -> set[Key]:
        with self._reading():
            return finished_keys(self.database, variant, verify)

    def fingerprints(self) -> dict[str, tuple[str, int, int]]:
        """Content, size and time of each image file that was read, copies included."""
        query = "SELECT path, content, size, time FROM files"
        with self._reading():
            copies = {row[0]: row[1:] for row in self.database.execute(query)}
        return copies | {cell.image: cell[-3:] for cell in self.cells}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError, LookupError, TypeError) as error:
            reason = "a part is missing" if isinstance(error, LookupError) else error
            raise CellmorphError(
                f"{self.path}: damaged feature file ({reason}); "
                "restore its backup, or run cellfeatures with --replace"
            ) from None
