"""What `DB` means on a command line: any mix of XML files, folders and images."""

import codecs
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.identity import identify, merge_copies
from cellmorph_cli.cells.mappings import Schema, read_mapping
from cellmorph_cli.cells.trees import Places, own_class_place, tree_cell
from cellmorph_cli.cells.xml_reading import read_xml
from cellmorph_cli.errors import CellmorphError, NoCellsError, describe_failure

log = logging.getLogger(__name__)

IMAGE_ENDINGS = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp")


class Databases(NamedTuple):
    sources: Sequence[str | os.PathLike[str]]
    mapping: str | None = None  # a TOML file
    patient: str | None = None  # a regular expression, searched for in each image's path
    resolution: float | None = None  # for cells that state none

    def cells(self) -> list[Cell]:
        """Each cell once, identified, in order of first mention."""
        return merge_copies(identify(self.mentions()))

    def mentions(self) -> list[Cell]:
        """Every mention of a cell, copies included. No image is opened."""
        mapping = read_mapping(self.mapping) if self.mapping else None
        places, cells = Places(), []
        paths = self.paths()
        for path in paths:
            try:
                cells += _read_source(path, mapping, places)
            except (OSError, CellmorphError) as error:
                # One image of many may vanish. A lost folder or database is a whole batch.
                if not path.lower().endswith(IMAGE_ENDINGS):
                    raise
                log.error("%s", describe_failure(error))
        if not cells:
            where = paths[0] if len(paths) == 1 else "the databases"
            raise NoCellsError(f"no cells in {where}: expected XML databases or images")
        return self.completed(cells)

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
        return list(self._paths())

    def _paths(self) -> Iterator[str]:
        for source in self.sources:
            if source == "-":
                yield from _listed_paths(sys.stdin.buffer.read())
            else:
                yield os.fspath(source)


def _listed_paths(data: bytes) -> Iterator[str]:
    """One a line, or parted by NULs. Spaces at the end stay only if a file has them too."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # from PowerShell's `>`
    text = data.decode("utf-16", "replace") if wide else os.fsdecode(data)
    for line in re.split(r"[\r\n\0]", text):
        path = line.removeprefix("\ufeff")  # on any line, for lists get joined
        if trimmed := path.rstrip():
            yield path if path == trimmed or os.path.lexists(path) else trimmed


class _Folder(NamedTuple):
    path: str
    databases: list[str]
    images: list[str]
    files: list[str]  # of every kind


def _with_patient(cell: Cell, pattern: re.Pattern[str]) -> Cell:
    match = pattern.search(cell.image)
    if match is None or (cell.database and cell.patient):
        return cell
    return cell._replace(patient=match[min(pattern.groups, 1)])


def _read_source(path: str, mapping: Schema | None, places: Places) -> list[Cell]:
    if os.path.isdir(path):
        return _read_folder(os.path.abspath(path), mapping, places)
    if path.lower().endswith(".xml"):
        cells = read_xml(path, mapping)
        if cells is None:  # `*.xml` may well match other files
            log.warning("%s: no cell database; describe another schema with --mapping", path)
        return cells or []
    os.stat(path)
    folder, file = os.path.split(os.path.abspath(path))
    return [tree_cell(folder, file, places[folder])]


def _read_folder(root: str, mapping: Schema | None, places: Places) -> list[Cell]:
    folders = _walk(root)
    recognised = [f.path for f in folders if f.images and places[f.path].recognised]
    in_export = {ancestor for path in recognised for ancestor in _upwards(path)}
    listed: list[Cell] = []
    holders: set[str] = set()  # of databases; such a folder means those, and its class folders

    def under_holder(path: str) -> bool:
        return not holders.isdisjoint(_upwards(path))

    for folder in folders:
        if folder.databases and (folder.path in in_export or not under_holder(folder.path)):
            for name in folder.databases:
                try:
                    cells = read_xml(os.path.join(folder.path, name), mapping)
                except (OSError, CellmorphError) as error:
                    log.error("%s", describe_failure(error))
                    cells = []
                if cells is not None:
                    listed += cells
                    holders.add(folder.path)

    boxed = {cell.image for cell in listed if cell.box}
    stores = {cell.image.rpartition(os.sep)[0] for cell in listed}
    own = {f.path: own_class_place(f.path, root) for f in folders if f.images and not recognised}
    named = {cell.label for cell in listed}
    # A review names the laboratory's own classes, and so shows that its folders are classes.
    own_classes = any(p.cell_class and p.cell_class.number in named for p in own.values())
    found = []
    for path, _, images, _ in folders:
        if not images:
            continue
        place = own.get(path) or places[path]
        if places[path].recognised or own_classes or not (path in stores or under_holder(path)):
            found += [tree_cell(path, file, place) for file in images]
    # An image that a database lists without a box is a copy of that cell, and merges with it.
    return listed + [cell for cell in found if cell.image not in boxed]


def files_under(root: str) -> list[str]:
    return [os.path.join(f.path, name) for f in _walk(os.path.abspath(root)) for name in f.files]


def _upwards(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition(os.sep)[0]


def _walk(root: str) -> list[_Folder]:
    """Each folder once, parents first and in order of name. A link is followed unless it loops."""
    folders = []
    waiting: list[tuple[str, frozenset[tuple[int, int]]]] = [(root, frozenset())]
    while waiting:
        path, ancestors = waiting.pop()
        try:
            status = os.stat(path)
            with os.scandir(path) as listing:
                entries = {entry.name: _is_folder(entry) for entry in listing}
        except OSError as error:
            if path == root:
                raise
            log.error("%s", describe_failure(error))
            continue
        if (status.st_dev, status.st_ino) in ancestors:
            continue
        ancestors |= {(status.st_dev, status.st_ino)}
        names = sorted(name for name in entries if not name.startswith("."))
        files = [name for name in names if not (entries[name] or _is_output(path, name))]
        databases = [name for name in files if name.lower().endswith(".xml")]
        images = [name for name in files if name.lower().endswith(IMAGE_ENDINGS)]
        folders.append(_Folder(path, databases, images, files))
        inside = [os.path.join(path, name) for name in reversed(names) if entries[name]]
        waiting += [(sub, ancestors) for sub in inside if not _leads_above(sub, root)]
    return folders


def _is_output(folder: str, name: str) -> bool:
    """In `detect . > cells.xml` the shell has made the file before the folder is read."""
    if not name.lower().endswith((".xml", ".json")):
        return False
    try:
        return os.path.samestat(os.stat(os.path.join(folder, name)), os.fstat(sys.stdout.fileno()))
    except (OSError, ValueError, AttributeError):
        return False


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False


def _leads_above(folder: str, root: str) -> bool:
    """A link to an ancestor of the root is a loop too, and would pull in its other children."""
    return os.path.islink(folder) and (os.path.realpath(root) + os.sep).startswith(
        os.path.realpath(folder).rstrip(os.sep) + os.sep
    )
