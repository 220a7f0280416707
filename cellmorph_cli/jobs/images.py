"""Do something with the image of each cell."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.images import check_cell, decode, read_cell_file, read_cell_image
from cellmorph_cli.errors import CellmorphError, describe_failure

Result = TypeVar("Result")

BYTES_AHEAD = 2**19


def on_images(
    work: Callable[[Image.Image, Cell], Result], cells: Sequence[Cell], *, fields: bool = False
) -> list[Result | CellmorphError]:
    """One bad cell does not stop the rest. Neighbours that share an image decode it once."""
    return list(on_each_image(work, cells, fields=fields))


def on_each_image(
    work: Callable[[Image.Image, Cell], Result], cells: Sequence[Cell], *, fields: bool = False
) -> Iterator[Result | CellmorphError]:
    """As `on_images`, one cell at a time."""
    for data, sharing in _files(cells):
        image = None  # so that the next takes its memory, which is still in the cache
        for cell in sharing:
            try:
                if image is None:
                    image = decode(data, cell.image) if data else read_cell_image(cell)
                if not fields:  # which may have any size
                    check_cell(cell, image.size)
                yield work(image, cell)
            except Exception as error:
                yield failure(cell, error)


def _files(cells: Sequence[Cell]) -> Iterator[tuple[bytes, list[Cell]]]:
    """Each file with its cells. One that cannot be read is empty, and is to be tried again.

    Small files are read several at a time, which is twice as quick as between two decodings.
    """
    waiting, size = [], 0
    for _, group in groupby(cells, attrgetter("image", "content")):
        data, sharing = b"", list(group)
        with suppress(Exception):
            data = read_cell_file(sharing[0])
        waiting.append((data, sharing))
        if (size := size + len(data)) > BYTES_AHEAD:
            yield from waiting
            waiting, size = [], 0
    yield from waiting


def failure(cell: Cell, error: Exception) -> CellmorphError:
    """One line that names the cell."""
    message = describe_failure(error) or type(error).__name__
    kind = type(error) if isinstance(error, CellmorphError) else CellmorphError
    return kind(message if cell.image in message else f"{cell}: {message}")
