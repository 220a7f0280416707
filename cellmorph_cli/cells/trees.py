"""Class, slide and patient from where an image lies, as in CellaVision exports."""

import os
import re
from functools import lru_cache
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import BY_PREFIX, CellClass, class_named, known_class, normalised
from cellmorph_cli.cells.folders import OUTPUT_MARK

SIGNED, UNSIGNED = "signed slides", "unsigned slides"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_OR_NUMBER = re.compile(rf"(?=.*\d)[\d\W_]*(?:{_MONTH}|(?<=\d)t)?[\d\W_]*", re.IGNORECASE)
PATIENT = re.compile(r"patient[\W_]*\d+", re.IGNORECASE)  # so what lies in it is an accession
_ID = re.compile(r"[0-9]{1,18}")
_PREFIX = re.compile(r"[A-Za-z]*")


class Place(NamedTuple):
    """What a folder says of the images in it."""

    cell_class: CellClass | None
    slide: str
    patient: str | None = None
    exported: bool = False  # under `Signed slides` or `Unsigned slides`

    @property
    def recognised(self) -> bool:
        return self.exported or self.cell_class is not None


class Places:
    """Reads folders' full paths, so that it does not matter which ancestor the user named."""

    def __init__(self) -> None:
        self._places: dict[str, Place] = {}
        self._holds_classes: dict[str, bool] = {}

    def __getitem__(self, folder: str) -> Place:
        if folder not in self._places:
            self._places[folder] = in_export(folder) or self._in_tree(folder)
        return self._places[folder]

    def cell(self, path: str) -> Cell:
        """Of an image that is named by itself."""
        folder, file = os.path.split(os.path.abspath(path))
        return tree_cell(folder, file, self[folder])

    def _in_tree(self, folder: str) -> Place:
        parent, name = os.path.split(folder)
        if known_class(name) or self._beside_class_folders(parent):
            return Place(class_named(name), parent)
        if outer := known_class(os.path.basename(parent)):
            return Place(outer, os.path.dirname(parent))
        return Place(None, folder)

    def _beside_class_folders(self, parent: str) -> bool:
        if parent not in self._holds_classes:
            try:
                names = os.listdir(parent)
            except OSError:  # a folder may be entered without being listed
                names = []
            paths = (os.path.join(parent, name) for name in names if known_class(name))
            self._holds_classes[parent] = any(
                os.path.isdir(path) and not os.path.exists(os.path.join(path, OUTPUT_MARK))
                for path in paths
            )
        return self._holds_classes[parent]


def placed(cell: Cell) -> Cell:
    """With the slide and patient of the export that its image lies in, if it states none."""
    place = in_export(cell.image.rpartition(os.sep)[0])
    if place is None:
        return cell
    return cell._replace(slide=cell.slide or place.slide, patient=cell.patient or place.patient)


@lru_cache(maxsize=4096)
def in_export(folder: str) -> Place | None:
    parts = folder.split(os.sep)
    for at in reversed(range(1, len(parts))):
        kind = normalised(parts[at])
        if kind in (SIGNED, UNSIGNED):
            dated = at > 2 and (
                DATE_OR_NUMBER.fullmatch(parts[at - 1])
                or (PATIENT.fullmatch(parts[at - 2]) and not PATIENT.fullmatch(parts[at - 1]))
            )
            above = at - 2 if dated else at - 1
            signed = kind == SIGNED and at + 1 < len(parts)
            cell_class = class_named(parts[at + 1]) if signed else None
            return Place(cell_class, os.sep.join(parts[:at]), parts[above] or None, exported=True)
    return None


def own_class_place(folder: str, root: str) -> Place:
    """In a tree that has no known class, each subfolder of its root is a class."""
    if folder == root:
        return Place(None, root)
    return Place(class_named(os.path.relpath(folder, root).split(os.sep)[0]), root)


def tree_cell(folder: str, file: str, place: Place) -> Cell:
    label = name = None
    if cell_class := place.cell_class:
        prefix = _PREFIX.match(file)
        member = BY_PREFIX.get(prefix[0].upper()) if prefix else None
        label, name = (member if member and member.group == cell_class.number else cell_class)[:2]
    number = _ID.search(file.rpartition(".")[0] or file)
    id_ = int(number[0]) if number else None
    return Cell(os.path.join(folder, file), None, id_, label, name, place.slide, place.patient)
