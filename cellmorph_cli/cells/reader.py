"""From the paths that were named to mentions of cells."""

import logging
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import is_in_table
from cellmorph_cli.cells.folders import (
    DATABASE_ENDINGS,
    IMAGE_ENDINGS,
    Folder,
    in_server_folder,
    is_clutter,
    kind_of_file,
    listed_masks,
    walk,
)
from cellmorph_cli.cells.formats.annotated import SETS_ASIDE
from cellmorph_cli.cells.formats.listing import Listing, Remarks
from cellmorph_cli.cells.formats.mappings import Schema
from cellmorph_cli.cells.formats.xml_document import BrokenXmlError
from cellmorph_cli.cells.formats.xml_reading import read_xml
from cellmorph_cli.cells.formats.yolo import NAME_FILES, YoloReader
from cellmorph_cli.cells.trees import (
    Place,
    Places,
    Route,
    in_export,
    new_class,
    own_class_place,
    placed,
    tree_cell,
)
from cellmorph_cli.cells.verdicts import with_verdicts, without_outdated
from cellmorph_cli.errors import CellmorphError, describe_failure, listed
from cellmorph_cli.files import FEATURES, MODEL, PAGE

log = logging.getLogger(__name__)

# Our own files that are easily named in place of cells.
NO_IMAGES: dict[str | None, str] = {
    FEATURES: "a feature file, but this command needs the images",
    MODEL: "a model, not cells; give a model with -l",
    PAGE: "a page, not cells; name the XML file that you saved from it",
}


class Tree(NamedTuple):
    """A folder that was named."""

    folders: list[Folder]
    routes: dict[str, Route]  # to those that hold images


class Reader:
    """Reads the sources of one run, and remembers what matters to them all."""

    def __init__(
        self, mapping: Schema | None, expected: Collection[int] | None, fields: bool,
        sets_aside: Callable[[str], bool],
    ) -> None:  # fmt: skip
        """`expected` and `fields` are as in `Databases`. A file that is set aside is not opened."""
        self.mapping, self.expected, self.fields = mapping, expected, fields
        self.sets_aside = sets_aside
        self.foreign: list[str] = []  # XML files that are no databases
        self._places, self._yolo = Places(), YoloReader()
        self._listings: list[Listing] = []
        self._new_classes: dict[int, str] = {}
        self._unlisted: set[str] = set()

    def read(self, paths: Sequence[str], stored: Listing) -> Listing:
        """The `stored` cells of feature files, and then those of `paths`."""
        before = SETS_ASIDE.set(self.sets_aside)
        try:
            named = self._read(paths)
        finally:
            SETS_ASIDE.reset(before)
        cells = [*map(self._as_found_now, with_verdicts(stored)), *without_outdated(named, stored)]
        cells = with_verdicts(named._replace(cells=cells))
        return Listing(cells, remarks=Remarks.joined([stored.remarks, named.remarks]))

    def _read(self, paths: Sequence[str]) -> Listing:
        paths = _meant(paths)
        paths = [(os.path.dirname(p) or ".") if _is_yolo_set(p) else p for p in paths]
        trees = {path: _tree(path) for path in paths if os.path.isdir(path)}
        images = {path: os.path.split(os.path.abspath(path)) for path in paths if path not in trees}
        images = {path: parts for path, parts in images.items() if _is_picture(parts[1])}
        routes = {folder: Route.to(folder) for folder in {folder for folder, _ in images.values()}}
        walked = [route for tree in trees.values() for route in tree.routes.values()]
        self._places = Places([*routes.values(), *walked])
        places = {f: self._settled(self._places.place(r), r) for f, r in sorted(routes.items())}
        cells = []
        for path in paths:
            if path in trees:
                cells += self._folder(trees[path])
                continue
            if self.sets_aside(path):
                continue
            try:
                os.stat(path)
                if path in images and (fault := NO_IMAGES.get(kind_of_file(path))):
                    log.error("%s: %s", path, fault)
                elif path in images:
                    cells.append(tree_cell(*images[path], places[images[path][0]]))
                else:
                    cells += self._named_file(path)
            except OSError as error:
                # One image of many may vanish. A lost folder or database is a whole batch.
                if not path.lower().endswith(IMAGE_ENDINGS):
                    raise
                log.error("%s", describe_failure(error))
        self._check_mapping()
        self._note(cells)
        if not self.fields:
            _note_read_twice(cells, {os.path.join(*parts) for parts in images.values()})
        return Listing(cells, remarks=Remarks.joined(each.remarks for each in self._listings))

    def _as_found_now(self, cell: Cell) -> Cell:
        """A feature file made a class of every unknown folder, which here may be a slide."""
        if self.expected is None or cell.database or cell.label is None or is_in_table(cell.label):
            return cell
        folder = os.path.dirname(cell.image)
        if cell.label in self.expected or in_export(folder):
            return cell
        return cell._replace(label=None, name=None, slide=folder)

    def _named_file(self, path: str) -> list[Cell]:
        name = os.path.basename(path)
        if is_clutter(name) or name in NAME_FILES:  # as `*` matches
            return []
        if listing := self._database(path):
            return listing.cells
        if not name.lower().endswith(".xml"):
            log.warning("%s: neither an image nor a cell database, so it is left out", path)
        elif not self.mapping:  # `*.xml` may well match other files
            log.warning("%s: no cell database; describe another schema with --mapping", path)
        return []

    def _database(self, path: str) -> Listing | None:
        if path.lower().endswith(".xml"):
            listing = read_xml(path, self.mapping)
            self.foreign += [path] * (listing is None)
        elif path.lower().endswith(".json"):
            from cellmorph_cli.cells.formats.json_reading import read_json

            listing = read_json(path)
        else:
            listing = self._yolo.read(path)
        if listing is None:
            return None
        self._listings.append(listing._replace(cells=[*map(placed, listing.cells)]))
        return self._listings[-1]

    def _folder(self, tree: Tree) -> list[Cell]:
        places = {path: self._places.place(route) for path, route in tree.routes.items()}
        recognised = {path for path, place in places.items() if place.recognised}
        described, holders, stores = self._listed(tree.folders, recognised)
        if not recognised:
            places = {path: own_class_place(route) for path, route in tree.routes.items()}
        # A database that names one of these folders shows that they are classes.
        made = (new_class(places[path], route) for path, route in tree.routes.items())
        numbers = {entry.number for entry in made if entry}
        confirmed = bool(numbers) and any(cell.label in numbers for cell in described)
        found = []
        for path, _, images, _ in filter(lambda folder: folder.images, tree.folders):
            covered = path in stores or not holders.isdisjoint(_upwards(path))
            if path in recognised or confirmed or not covered:
                place = self._settled(places[path], tree.routes[path], confirmed)
                found += [tree_cell(path, file, place) for file in images]
            elif self.fields:
                found += [tree_cell(path, file, Place(None, path)) for file in images]
            else:
                self._unlisted.update(path + os.sep + file for file in images)
        # An image that a database lists without a box is a copy of that cell, and merges with it.
        boxed = {cell.image for cell in described if cell.box}
        return described + [cell for cell in found if cell.image not in boxed]

    def _listed(
        self, folders: Sequence[Folder], recognised: Collection[str]
    ) -> tuple[list[Cell], set[str], set[str]]:
        """The cells in databases, the folders of those databases, and the folders of their images.

        A folder that holds databases means those, and its class folders.
        """
        above_classes = {ancestor for path in recognised for ancestor in _upwards(path)}
        described, holders, stores = list[Cell](), set[str](), set[str]()
        for folder in folders:
            if folder.path in above_classes or holders.isdisjoint(_upwards(folder.path)):
                for listing in self._databases_in(folder, folder.path in recognised):
                    described += listing.cells
                    # A review of bare images was made from a tree, which it must not hide.
                    if not listing.remarks.reviews or any(cell.box for cell in listing.cells):
                        holders.add(folder.path)
                        stores |= {image.rpartition(os.sep)[0] for image in _images(listing)}
        return described, holders, stores

    def _databases_in(self, folder: Folder, of_class: bool) -> Iterator[Listing]:
        """One that cannot be read lists nothing: its images must not pass for bare cells.

        In a class's folder, outlines and boxes in text or JSON are taken to be of a cell's parts.
        """
        for name in folder.databases:
            if of_class and not name.lower().endswith(".xml"):
                continue
            path = os.path.join(folder.path, name)
            if self.sets_aside(path):
                yield Listing([])
                continue
            try:
                if listing := self._database(path):
                    yield listing
            except (OSError, CellmorphError) as error:
                from cellmorph_cli.cells.formats.json_reading import may_be_database

                is_json = name.lower().endswith(".json") and not isinstance(error, OSError)
                if is_json and not may_be_database(path):
                    continue
                log.error("%s", describe_failure(error))
                if self.mapping or not isinstance(error, BrokenXmlError) or error.is_database:
                    yield Listing([])

    def _settled(self, place: Place, route: Route, confirmed: bool = False) -> Place:
        """To a model that lacks the class which a folder's name would make, that is a slide."""
        if made := new_class(place, route):
            if self.expected is not None and made.number not in self.expected:
                place = Place(made if confirmed else None, route.folder)
            if place.cell_class:
                self._new_classes.setdefault(made.number, made.name)
        return place

    def _note(self, cells: Sequence[Cell]) -> None:
        labels = {cell.label for cell in cells} if self._new_classes and not self.fields else ()
        if names := sorted(name for number, name in self._new_classes.items() if number in labels):
            log.warning("new classes, from the names of folders: %s", ", ".join(names))
        if self._unlisted:
            self._unlisted -= {cell.image for cell in cells}
            self._unlisted -= {path for path in self._unlisted if self.sets_aside(path)}
            self._unlisted.difference_update(*(listing.images for listing in self._listings))
        if self._unlisted:
            log.warning(
                "%s: in none of the folder's databases, and left out; run detect again, or "
                "name the images",
                listed(sorted(self._unlisted), 1),
            )

    def _check_mapping(self) -> None:
        """A mistyped XPath must not quietly give other cells, or cells that lack something."""
        if not self.mapping:
            return
        matched = [listing.matched for listing in self._listings if listing.matched is not None]
        if self.foreign and not matched:
            raise CellmorphError(
                f"{self.mapping.source}: the XPath 'cell' matches nothing in {self.foreign[0]}"
            )
        for key in self.mapping.fields if matched else ():
            if not any(key in keys for keys in matched):
                log.warning(
                    "%s: the XPath '%s' matches nothing in any cell", self.mapping.source, key
                )


def _meant(paths: Sequence[str]) -> Sequence[str]:
    """`*` and `find` match a file server's folders and our masks too. Alone, those are meant."""
    masks_in = cache(lambda folder: set(listed_masks(folder)))

    def is_mask(path: str) -> bool:
        folder, name = os.path.split(path)
        return name.endswith(".png") and name in masks_in(folder)

    return [path for path in paths if not (in_server_folder(path) or is_mask(path))] or paths


def _note_read_twice(cells: Sequence[Cell], named: Collection[str]) -> None:
    """`photos/*` matches the photographs as well as the database of their boxes."""
    if twice := {cell.image for cell in cells if cell.box and cell.image in named}:
        log.warning(
            "%s: read both whole and by a database's boxes, so its cell counts twice; name only "
            "the database or the folder",
            listed(sorted(twice), 1),
        )


def _tree(path: str) -> Tree:
    folders = walk(root := os.path.abspath(path))
    return Tree(folders, {f.path: Route.to(f.path, root) for f in folders if f.images})


def _is_yolo_set(path: str) -> bool:
    return path.endswith((".yaml", ".yml")) and os.path.basename(path) in NAME_FILES


def _is_picture(name: str) -> bool:
    """A file that is named is tried as an image, whatever its ending."""
    return not (name.lower().endswith(DATABASE_ENDINGS) or is_clutter(name) or name in NAME_FILES)


def _images(listing: Listing) -> Collection[str]:
    return listing.images or {cell.image for cell in listing.cells}


def _upwards(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition(os.sep)[0]
