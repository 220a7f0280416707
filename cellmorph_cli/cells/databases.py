"""What `DB` means on a command line: any mix of XML files, folders and images."""

import logging
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.folders import IMAGE_ENDINGS, Folder, is_clutter, walk
from cellmorph_cli.cells.formats.mappings import read_mapping
from cellmorph_cli.cells.formats.xml_reading import BrokenXmlError, Listing, read_xml
from cellmorph_cli.cells.identity import identify, merge_copies
from cellmorph_cli.cells.trees import Places, own_class_place, placed, tree_cell
from cellmorph_cli.errors import CellmorphError, NoCellsError, describe_failure

log = logging.getLogger(__name__)


class Databases(NamedTuple):
    sources: Sequence[str | os.PathLike[str]]
    mapping: str | None = None  # a TOML file
    patient: str | None = None  # a regular expression, searched for in each image's path
    resolution: float | None = None  # for cells that state none
    # In a tree with no known class, subfolders are slides unless one is among these classes.
    expected: Collection[int] | None = None  # None: they are classes in any case

    def cells(self) -> list[Cell]:
        """Each cell once, identified, in order of first mention."""
        return merge_copies(identify(self.mentions()))

    def mentions(self) -> list[Cell]:
        """Every mention of a cell, copies included. No image is opened."""
        reader, cells = _Reader(self), []
        paths = self.paths()
        for path in paths:
            try:
                cells += reader.read(path)
            except (OSError, CellmorphError) as error:
                # One image of many may vanish. A lost folder or database is a whole batch.
                if not path.lower().endswith(IMAGE_ENDINGS):
                    raise
                log.error("%s", describe_failure(error))
        reader.check_mapping()
        if not cells:
            where = paths[0] if len(paths) == 1 else "the databases"
            other = "; describe another XML schema with --mapping" * bool(reader.foreign)
            raise NoCellsError(f"no cells in {where}: expected XML databases or images{other}")
        return self.completed(reader.reviewed(cells))

    def completed(self, cells: list[Cell]) -> list[Cell]:
        """With the patient and the resolution that the options give them."""
        if self.patient:
            pattern = re.compile(self.patient)
            cells = [_with_patient(cell, pattern) for cell in cells]
            if not any(pattern.search(cell.image) for cell in cells):
                raise CellmorphError(f"--patient '{self.patient}' matches no image's path")
        if self.resolution:
            cells = [c if c.resolution else c._replace(resolution=self.resolution) for c in cells]
        return cells

    def paths(self) -> list[str]:
        """The sources, with `-` replaced by the list on standard input."""
        paths: list[str] = []
        for source in self.sources:
            paths += (
                _listed_paths(sys.stdin.buffer.read()) if source == "-" else [os.fspath(source)]
            )
        return paths


def _listed_paths(data: bytes) -> Iterator[str]:
    """One a line, or parted by NULs. Spaces at the end stay only if a file has them too."""
    for line in re.split(r"[\r\n\0]", os.fsdecode(data)):
        path = line.removeprefix("\ufeff")  # on any line, for lists get joined
        if trimmed := path.rstrip():
            yield path if path == trimmed or os.path.lexists(path) else trimmed


def _with_patient(cell: Cell, pattern: re.Pattern[str]) -> Cell:
    match = pattern.search(cell.image)
    if match is None or (cell.database and cell.patient):
        return cell
    return cell._replace(patient=match[min(pattern.groups, 1)])


class _Reader:
    """Reads one source after another, and remembers what matters to them all."""

    def __init__(self, databases: Databases) -> None:
        self.mapping = read_mapping(databases.mapping) if databases.mapping else None
        self.expected, self.places = databases.expected, Places()
        self.listings: list[Listing] = []
        self.foreign: list[str] = []  # XML files that are no databases

    def read(self, path: str) -> list[Cell]:
        if os.path.isdir(path):
            return self._folder(os.path.abspath(path))
        if is_clutter(os.path.basename(path)):  # as `*` matches
            os.stat(path)
            return []
        if path.lower().endswith(".xml"):
            if listing := self._xml(path):
                return listing.cells
            if not self.mapping:  # `*.xml` may well match other files
                log.warning("%s: no cell database; describe another schema with --mapping", path)
            return []
        os.stat(path)
        return [self.places.cell(path)]

    def check_mapping(self) -> None:
        """A mistyped XPath must not quietly give other cells, or cells without their boxes."""
        if not self.mapping:
            return
        mapped = [cell for listing in self.listings if listing.mapped for cell in listing.cells]
        if self.foreign and not any(listing.mapped for listing in self.listings):
            raise CellmorphError(
                f"{self.mapping.source}: the XPath 'cell' matches nothing in {self.foreign[0]}"
            )
        for key, field in (("left", "box"), ("class", "label")):
            stated = any(getattr(cell, field) is not None for cell in mapped)
            if mapped and key in self.mapping.fields and not stated:
                log.warning("%s: its XPaths give no cell a %s", self.mapping.source, field)

    def reviewed(self, cells: list[Cell]) -> list[Cell]:
        """A review's verdict on a cell sets aside the label in the database that it was made of."""
        reviews = [cell for listing in self.listings if listing.review for cell in listing.cells]
        judged = {(cell.image, cell.box) for cell in reviews if cell.label is not None}
        files = {None, *(cell.database for cell in reviews)}
        return [
            cell._replace(label=None, name=None)
            if cell.database not in files and (cell.image, cell.box) in judged
            else cell
            for cell in cells
        ]

    def _xml(self, path: str) -> Listing | None:
        listing = read_xml(path, self.mapping)
        if listing is None:
            self.foreign.append(path)
            return None
        self.listings.append(listing._replace(cells=[*map(placed, listing.cells)]))
        return self.listings[-1]

    def _folder(self, root: str) -> list[Cell]:
        folders, places = walk(root), self.places
        recognised = [f.path for f in folders if f.images and places[f.path].recognised]
        in_export = {ancestor for path in recognised for ancestor in _upwards(path)}
        listed: list[Cell] = []
        holders: set[str] = set()  # of databases; such a folder means those, and its class folders
        stores: set[str] = set()  # of the images that they list
        for folder in folders:
            if folder.path in in_export or holders.isdisjoint(_upwards(folder.path)):
                for listing in self._databases_in(folder):
                    listed += listing.cells
                    # A review of bare images was made from a tree, which it must not hide.
                    if not listing.review or any(cell.box for cell in listing.cells):
                        holders.add(folder.path)
                        stores |= {cell.image.rpartition(os.sep)[0] for cell in listing.cells}

        own = {
            f.path: own_class_place(f.path, root) for f in folders if f.images and not recognised
        }
        numbers = {place.cell_class.number for place in own.values() if place.cell_class}
        # A database that names one of these folders shows that they are classes.
        confirmed = any(cell.label in numbers for cell in listed)
        if not (confirmed or self.expected is None or not numbers.isdisjoint(self.expected)):
            own = {}
        found = []
        for path, _, images, _ in filter(lambda folder: folder.images, folders):
            covered = path in stores or not holders.isdisjoint(_upwards(path))
            if places[path].recognised or confirmed or not covered:
                found += [tree_cell(path, file, own.get(path) or places[path]) for file in images]
        # An image that a database lists without a box is a copy of that cell, and merges with it.
        boxed = {cell.image for cell in listed if cell.box}
        return listed + [cell for cell in found if cell.image not in boxed]

    def _databases_in(self, folder: Folder) -> Iterator[Listing]:
        """One that cannot be read lists nothing: its images must not pass for bare cells."""
        for name in folder.databases:
            try:
                if listing := self._xml(os.path.join(folder.path, name)):
                    yield listing
            except (OSError, CellmorphError) as error:
                log.error("%s", describe_failure(error))
                if self.mapping or not isinstance(error, BrokenXmlError) or error.is_database:
                    yield Listing([])


def _upwards(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition(os.sep)[0]
