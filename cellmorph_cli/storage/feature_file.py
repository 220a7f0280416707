"""The feature file, an SQLite database, and how it is read. `feature_draft` writes it."""

import copy
import json
import os
import sqlite3
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from cellmorph_cli.cells.cell import Cell, Identity
from cellmorph_cli.cells.formats.listing import Remarks
from cellmorph_cli.errors import CellmorphError, NewerVersionError
from cellmorph_cli.files import FEATURES, kind_of
from cellmorph_cli.learn.examples import Blocks
from cellmorph_cli.recipes.recipe import Layout, Recipe
from cellmorph_cli.storage.documents import read_layout, read_recipe
from cellmorph_cli.storage.feature_cells import Contents, fingerprint_of, read_cells
from cellmorph_cli.storage.feature_rows import FeatureRow, stack

FORMAT_VERSION = 1

# In `blocks`, `variant` is the number of the varied copy, or 0 for the cell itself.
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
# Tables with the columns of `cells`, each with a checksum under its name in `meta`. The first
# release wrote neither, and passes them over.
FURTHER_TABLES = "copies", "skipped"

TYPES = {name: np.dtype(name) for name in ("<f4", "|u1")}
CELLS_A_QUERY = 256

Key = tuple[str, str, float]  # all that a cell's features depend on


def key_of(cell: Cell) -> Key:
    return cell.content, str(cell.box or ""), cell.resolution or 0.0


def read_only_uri(path: str) -> str:
    """A published file never changes, so readers need no locks."""
    return f"{Path(path).absolute().as_uri()}?immutable=1"


def finished_keys(database: sqlite3.Connection, copies: int, verify: bool) -> set[Key]:
    """The cells whose blocks are there for so many varied copies; with `verify`, also undamaged."""
    query = "SELECT content, box, resolution FROM blocks WHERE "
    keys = set(database.execute(query + "variant = ?", [copies]))
    if verify:
        database.create_function("crc32", 1, zlib.crc32)
        keys -= set(database.execute(query + "crc32(data) != checksum"))
    return keys


@cache
def _query(count: int) -> str:
    """For the blocks of so many keys, each with its key's place."""
    wanted = ", ".join(f"({place}, ?, ?, ?)" for place in range(count))
    return f"""WITH wanted (place, content, box, resolution) AS (VALUES {wanted})
               SELECT place, variant, name, type, checksum, data
               FROM wanted CROSS JOIN blocks USING (content, box, resolution)
               WHERE variant BETWEEN 0 AND ? - 1"""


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
            if size < pages * page:
                raise ValueError("it is cut short")
            meta = self._meta = dict(self.database.execute("SELECT key, value FROM meta"))
            heading = meta["recipe"], meta["layout"]
            self.cells = read_cells(self.database, "cells", meta["checksum"], heading)
            self.recipe = read_recipe(json.loads(meta["recipe"]))
            self.command = json.loads(meta["software"])["command"]  # that wrote it
            self.layout = self._stored = read_layout(json.loads(meta["layout"]))
        self._sources = {block.name: block.name for block in self.layout}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    @cached_property
    def contents(self) -> Contents:
        further: dict[str, list[Cell]] = {table: [] for table in FURTHER_TABLES}
        with self._reading():
            tables = {row[0] for row in self.database.execute("SELECT name FROM sqlite_master")}
            remarks = [self._meta["remarks"]] if "remarks" in self._meta else []
            for table in further.keys() & (tables | self._meta.keys()):
                further[table] = read_cells(self.database, table, self._meta[table], remarks)
            said = Remarks.of(**json.loads(remarks[0])) if remarks else Remarks()
        return Contents(self.cells, further["copies"], further["skipped"], said)

    @property
    def mentions(self) -> list[Cell]:
        """Every mention of each of `cells` in turn, with its own path, slide and label."""
        copies: dict[Identity, list[Cell]] = {}
        for cell in self.contents.copies:
            copies.setdefault(cell.identity, []).append(cell)
        return [each for cell in self.cells for each in copies.get(cell.identity) or [cell]]

    @property
    def skipped(self) -> list[Cell]:
        """The mentions of cells that could not be described. A slide's overview is no cell."""
        return self.contents.skipped

    def narrowed(self, recipe: Recipe, layout: Layout) -> Self:
        """The same open file, as if it held only the blocks of `recipe`, in their order."""
        view = copy.copy(self)
        view.recipe, view.layout = replace(self.recipe, descriptors=recipe.descriptors), layout
        found = recipe.blocks_in(self.recipe)
        view._sources = {block.name: self._sources[found[block.name]] for block in layout}
        return view

    def blocks(self, cells: Sequence[Cell], rows_a_cell: int = 1) -> Blocks:
        """For each cell in turn, a row for itself and then for its first varied copies."""
        rows: list[FeatureRow] = [{} for _ in range(len(cells) * rows_a_cell)]
        with self._reading():
            for start in range(0, len(cells), CELLS_A_QUERY):
                keys = list(map(key_of, cells[start : start + CELLS_A_QUERY]))
                stored = self.database.execute(_query(len(keys)), [*chain(*keys), rows_a_cell])
                for place, copy_number, name, kind, expected, data in stored:
                    if zlib.crc32(data) != expected or kind not in TYPES:
                        cell = cells[start + place]
                        raise ValueError(f"the features of {cell} do not match their checksum")
                    row = rows[(start + place) * rows_a_cell + copy_number]
                    row[name] = np.frombuffer(data, TYPES[kind])
            blocks = stack(self._stored, rows)
        return {name: blocks[source] for name, source in self._sources.items()}

    def finished(self, copies: int, verify: bool) -> set[Key]:
        with self._reading():
            return finished_keys(self.database, copies, verify)

    def fingerprints(self, paths: Container[str]) -> dict[str, tuple[str, int, int]]:
        """Content, size and time of those image files that were read, copies included."""
        query = "SELECT path, content, size, time FROM files"
        with self._reading():
            known = {row[0]: row[1:] for row in self.database.execute(query) if row[0] in paths}
        known.update((c.image, fingerprint_of(c)) for c in self.cells if c.image in paths)
        return known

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
