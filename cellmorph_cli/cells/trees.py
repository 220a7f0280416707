"""Class, slide and patient from where an image lies. docs/databases.md states the rules."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import (
    BY_PREFIX,
    MUNICH_CODES,
    CellClass,
    class_in_words,
    class_named,
    is_in_table,
    known_class,
    normalised,
)

log = logging.getLogger(__name__)

SIGNED, UNSIGNED = "signed slides", "unsigned slides"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_OR_NUMBER = re.compile(rf"(?=.*\d)[\d\W_]*(?:{_MONTH}|(?<=\d)t)?[\d\W_]*", re.IGNORECASE)
PATIENT = re.compile(r"patient[\W_]*\d+", re.IGNORECASE)  # so what lies in it is an accession
_SPLIT = r"train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?|hold ?out|folds?|splits?"
_PACK = r"(jpe?g|png|raw)? ?(images?|imgs?|pictures|photos)|sets?|data|labels|annotations"
_PACKING = re.compile(rf"(({_SPLIT}|{_PACK}) ?){{1,3}}(\d+|[ab]|simple)?|(batch|part|cv) ?\d+")
_ID = re.compile(r"[0-9]{1,18}")
_PREFIX = re.compile(r"[A-Za-z]*")


class Place(NamedTuple):
    """What a folder says of the images in it."""

    cell_class: CellClass | None
    slide: str
    patient: str | None = None
    recognised: bool = False  # in an export, or in or beside a known class's folder


class Route(NamedTuple):
    """The way to a folder of images from the path that was named."""

    parts: Sequence[str]  # of the folder's path
    named: int  # the place of the last part that was named

    @classmethod
    def to(cls, folder: str, root: str | None = None) -> "Route":
        """Without a `root`, an image in the folder was named."""
        return cls(tuple(folder.split(os.sep)), (root or folder).rstrip(os.sep).count(os.sep))

    @property
    def folder(self) -> str:
        return os.sep.join(self.parts)

    @property
    def telling(self) -> range:
        """The parts that may name a class: above the named one, only the last two."""
        return range(max(1, min(self.named, len(self.parts) - 2)), len(self.parts))

    def within(self, at: int) -> tuple[str, ...]:
        """What a part lies in, such that `train/` and `test/` are one place."""
        return tuple(part for part in self.parts[:at] if not is_packing(part))

    def without(self, classes: Collection[int]) -> str:
        return os.sep.join(p for at, p in enumerate(self.parts) if at not in classes) or os.sep


class Places:
    """Reads the folders of one run, and looks at no other. It never touches the disk."""

    def __init__(self, routes: Iterable[Route] = ()) -> None:
        self._beside_classes: set[tuple[str, ...]] = set()  # see `Route.within`
        self._beside_munich: set[tuple[str, ...]] = set()
        self._above_classes: set[tuple[str, ...]] = set()
        for route in routes:
            for at in _known_parts(route) if not in_export(route.folder) else ():
                within = route.within(at)
                self._beside_classes.add(within)
                self._above_classes.update(within[: end + 1] for end in range(len(within)))
                if route.parts[at] in MUNICH_CODES:
                    self._beside_munich.add(within)

    def cell(self, path: str) -> Cell:
        """Of an image that is named by itself."""
        folder, file = os.path.split(os.path.abspath(path))
        return tree_cell(folder, file, self.place(Route.to(folder)))

    def place(self, route: Route) -> Place:
        return (
            in_export(route.folder)
            or self._known(route)
            or self._beside_known(route)
            or Place(None, route.folder)
        )

    def _known(self, route: Route) -> Place | None:
        found = {
            at: entry
            for at in _known_parts(route)
            if (entry := known_class(route.parts[at], route.within(at) in self._beside_munich))
        }
        if not found:
            return None
        if words := {found[at].number for at in found if class_in_words(route.parts[at])}:
            # Under a full name, a code is somebody's initials unless it agrees with that name.
            found = {at: c for at, c in found.items() if words & {c.number, c.group}}
        groups = {entry.group for entry in found.values()}
        best, *rivals = dict.fromkeys(c for c in found.values() if c.number not in groups)
        if rivals:
            log.warning(
                "%s is filed as both %s and %s; its cells are left unlabelled",
                *(route.folder, best.name, rivals[0].name),
            )
        # `MO/day1` and `BA/day1` may be two patients', so a code pools only the images right in it.
        pooled = words or len(route.parts) - 1 in found
        slide = route.without(found) if pooled else route.folder
        return Place(None if rivals else best, slide, recognised=True)

    def _beside_known(self, route: Route) -> Place | None:
        for at in reversed(range(route.named, len(route.parts))):
            name = route.parts[at]
            beside = route.within(at) in self._beside_classes and not is_packing(name)
            if beside and route.within(at + 1) not in self._above_classes:
                return Place(class_named(name), route.without([at]), recognised=True)
        return None


def _known_parts(route: Route) -> list[int]:
    return [at for at in route.telling if known_class(route.parts[at])]


@lru_cache(maxsize=4096)
def is_packing(name: str) -> bool:
    """Whether a folder splits or packs a data set, as `train`, `fold_0` and `images` do."""
    return bool(_PACKING.fullmatch(normalised(name)))


def own_class_place(route: Route) -> Place:
    """In a tree that has no known class, each subfolder of its root is a class."""
    for at in range(route.named + 1, len(route.parts)):
        if not is_packing(route.parts[at]):
            return Place(class_named(route.parts[at]), route.without([at]))
    return Place(None, route.folder)


def new_class(place: Place, route: Route) -> CellClass | None:
    """The class that a folder's name has made, outside an export."""
    made = place.cell_class and not is_in_table(place.cell_class.number)
    return place.cell_class if made and not in_export(route.folder) else None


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
            return Place(cell_class, os.sep.join(parts[:at]), parts[above] or None, recognised=True)
    return None


def tree_cell(folder: str, file: str, place: Place) -> Cell:
    label = name = None
    if cell_class := place.cell_class:
        prefix = _PREFIX.match(file)
        member = BY_PREFIX.get(prefix[0].upper()) if prefix else None
        label, name = (member if member and member.group == cell_class.number else cell_class)[:2]
    number = _ID.search(file.rpartition(".")[0] or file)
    id_ = int(number[0]) if number else None
    return Cell(os.path.join(folder, file), None, id_, label, name, place.slide, place.patient)
