"""Write pictures of cells into a folder, under names that are safe and overwrite nothing."""

import io
import itertools
import os
import re
from collections.abc import Callable
from functools import cached_property

from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.folders import MASK_LIST, OUTPUT_MARK, listed_masks
from cellmorph_cli.cells.identity import read_bytes
from cellmorph_cli.cells.trees import Places, Route
from cellmorph_cli.files import write_lines, written_whole

LONGEST_STEM = 200  # bytes; most file systems allow 255 in a name


class OutputFolder:
    """A new folder inside the tree that was read is marked, or it would become a class."""

    def __init__(self, path: str, databases: Databases) -> None:
        self.path, real = path, os.path.realpath(path)
        self._of_class = Places().place(Route.to(real)).recognised
        roots = map(os.path.realpath, filter(os.path.isdir, databases.sources))
        self._in_tree = any(os.path.commonpath([root, real]) == root for root in roots)
        is_new = not os.path.exists(path) or not (self._of_class or os.listdir(path))
        self._to_mark = is_new and self._in_tree
        self._taken: set[str] = set()

    def write(
        self, stem: str, ending: str, data: bytes, outdated: Callable[[bytes], bool] | None = None
    ) -> str:
        """Names that clash get -2, -3. A file that already holds `data` is taken as written.

        One whose bytes are `outdated` is replaced.
        """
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
            earlier = read_bytes(path) if os.path.isfile(path) else None
            if earlier == data:
                break
            if not os.path.lexists(path) or (earlier and outdated and outdated(earlier)):
                with written_whole(path, durable=False) as file:
                    file.write(data)
                break
        self._taken.add(path)
        return path

    def set_apart(self, path: str, cell: Cell) -> None:
        """Keep a picture that was written here for `cell` from being read as a cell itself."""
        beside = os.path.samefile(self.path, os.path.dirname(cell.image))
        marked = os.path.exists(os.path.join(self.path, OUTPUT_MARK))
        name = os.path.basename(path)
        if (beside or self._of_class or self._in_tree) and not marked and name not in self._masks:
            with open(os.path.join(self.path, MASK_LIST), "ab") as file:
                file.write(os.fsencode(name) + b"\n")

    @cached_property
    def _masks(self) -> set[str]:
        return set(listed_masks(self.path))


def image_stem(cell: Cell) -> str:
    return os.path.splitext(os.path.basename(cell.image))[0]


def picture_of(image: Image.Image, cell: Cell) -> bytes:
    """A cell's box as a PNG, or else its image file."""
    if cell.box is None:
        return read_bytes(cell.image)
    picture = io.BytesIO()
    image.crop(cell.box.corners).save(picture, "PNG", compress_level=1)
    return picture.getvalue()


def picture_name(cell: Cell) -> tuple[str, str]:
    """The stem, which holds the cell's id, and the ending."""
    stem, ending = image_stem(cell), re.sub(r"[^\w.]", "_", os.path.splitext(cell.image)[1])
    if cell.id is not None and not re.search(rf"(?<!\d)0*{re.escape(str(cell.id))}(?!\d)", stem):
        stem += f"_{cell.id}"
    return stem, ".png" if cell.box else ending
