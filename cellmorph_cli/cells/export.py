"""Write pictures of cells into a folder, under names that are safe and overwrite nothing."""

import io
import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.folders import OUTPUT_MARK
from cellmorph_cli.cells.identity import read_bytes
from cellmorph_cli.cells.images import check_cell, decode
from cellmorph_cli.cells.trees import Places
from cellmorph_cli.errors import CellmorphError, NoCellsError, report_skipped
from cellmorph_cli.files import write_lines, written_whole

LONGEST_STEM = 200  # bytes; most file systems allow 255 in a name


class OutputFolder:
    """A new folder inside the tree that was read is marked, or it would become a class."""

    def __init__(self, path: str, databases: Databases) -> None:
        self.path = path
        self._to_mark = not os.path.exists(path) and _joins_tree(os.path.realpath(path), databases)
        self._taken: set[str] = set()

    def write(self, stem: str, ending: str, data: bytes) -> str:
        """Names that clash get -2, -3. A file that already holds `data` is taken as written."""
        os.makedirs(self.path, exist_ok=True)
        if self._to_mark:
            write_lines(os.path.join(self.path, OUTPUT_MARK), ["Not a part of the tree.\n"])
            self._to_mark = False
        stem = re.sub(r"^\.|[/\\\x00-\x1f\x7f\x85\u2028\u2029]", "_", stem)
        while len(os.fsencode(stem)) > LONGEST_STEM:
            stem = stem[: min(len(stem) - 1, LONGEST_STEM)]
        for copy in itertools.count(1):
            path = os.path.join(self.path, f"{stem}{f'-{copy}' if copy > 1 else ''}{ending}")
            if path in self._taken:
                continue
            if not os.path.lexists(path):
                with written_whole(path, durable=False) as file:
                    file.write(data)
                break
            if os.path.isfile(path) and read_bytes(path) == data:
                break
        self._taken.add(path)
        return path


def _joins_tree(path: str, databases: Databases) -> bool:
    roots = (os.path.realpath(source) for source in databases.sources if os.path.isdir(source))
    return any(
        Places()[path].recognised or not any(n.lower().endswith(".xml") for n in os.listdir(root))
        for root in roots
        if path.startswith(os.path.join(root, ""))
    )


def image_stem(cell: Cell) -> str:
    return os.path.splitext(os.path.basename(cell.image))[0]


def export_cells(cells: Iterable[Cell], output: OutputFolder) -> Iterator[str]:
    """The path written for each cell: its box as a PNG, or else a copy of its image file."""
    written = 0
    for cell in cells:
        try:
            data = read_bytes(cell.image)
            image = decode(data, cell.image)
            check_cell(cell, image.size)
        except (OSError, CellmorphError) as error:
            report_skipped(logging.getLogger(__name__), error)
            continue
        stem, ending = image_stem(cell), re.sub(r"[^\w.]", "_", os.path.splitext(cell.image)[1])
        if cell.box:
            picture = io.BytesIO()
            image.crop(cell.box.corners).save(picture, "PNG", compress_level=1)
            data, ending = picture.getvalue(), ".png"
        if cell.id is not None and not re.search(
            rf"(?<!\d)0*{re.escape(str(cell.id))}(?!\d)", stem
        ):
            stem += f"_{cell.id}"
        yield output.write(stem, ending, data)
        written += 1
    if not written:
        raise NoCellsError("none of the matching cells could be read")
