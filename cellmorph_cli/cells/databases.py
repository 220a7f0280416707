"""What `DB` means on a command line: any mix of databases, folders and images."""

import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.formats.listing import Listing
from cellmorph_cli.cells.identity import identify, merge_copies
from cellmorph_cli.cells.selection import Selection
from cellmorph_cli.errors import CellmorphError, NoCellsError


class Databases(NamedTuple):
    sources: Sequence[str | os.PathLike[str]]
    mapping: str | None = None  # a TOML file
    patient: str | None = None  # a regular expression, searched for in each image's path
    resolution: float | None = None  # for cells that state none
    # A folder's name makes a new class only if it is among these; any other folder is a slide.
    expected: Collection[int] | None = None  # None: in any case
    fields: bool = False  # every image of a folder is wanted, even if its databases omit it
    selection: Selection = Selection()

    def cells(self) -> list[Cell]:
        """Each cell once, identified, in order of first mention."""
        return merge_copies(identify(self.mentions()))

    def mentions(self) -> list[Cell]:
        """Every chosen mention of a cell, copies included. No image is decoded."""
        return self.listing().cells

    def listing(self, stored: Listing | None = None) -> Listing:
        """The mentions, and what else the databases say. `stored` is what feature files hold."""
        from cellmorph_cli.cells.formats.mappings import read_mapping
        from cellmorph_cli.cells.reader import Reader

        mapping = read_mapping(self.mapping) if self.mapping else None
        reader = Reader(mapping, self.expected, self.fields, self.selection.sets_aside)
        paths = self.paths()
        listing = reader.read(paths, stored or Listing([]))
        if not listing.cells:
            where = paths[0] if len(paths) == 1 else "the databases"
            other = "; describe another XML schema with --mapping" * bool(reader.foreign)
            raise NoCellsError(f"no cells in {where}: expected databases or images{other}")
        return listing._replace(cells=self.selection.chosen(self.completed(listing.cells)))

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
