"""Do something with the image of each cell."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.images import check_cell, read_cell_image
from cellmorph_cli.errors import CellmorphError, describe_failure

Result = TypeVar("Result")


def on_images(
    work: Callable[[Image.Image, Cell], Result], cells: Sequence[Cell], *, fields: bool = False
) -> list[Result | CellmorphError]:
    """One bad cell does not stop the rest. Neighbours that share an image decode it once."""
    return list(on_each_image(work, cells, fields=fields))


def on_each_image(
    work: Callable[[Image.Image, Cell], Result], cells: Sequence[Cell], *, fields: bool = False
) -> Iterator[Result | CellmorphError]:
    """As `on_images`, one cell at a time."""
    path = image = None
    for cell in cells:
        try:
            if image is None or cell.image != path:
                image = None  # so that the next takes its memory, which is still in the cache
                image, path = read_cell_image(cell), cell.image
            if not fields:  # which may have any size
                check_cell(cell, image.size)
            yield work(image, cell)
        except Exception as error:
            yield failure(cell, error)


def failure(cell: Cell, error: Exception) -> CellmorphError:
    """One line that names the cell."""
    message = describe_failure(error) or type(error).__name__
    kind = type(error) if isinstance(error, CellmorphError) else CellmorphError
    return kind(message if cell.image in message else f"{cell}: {message}")
