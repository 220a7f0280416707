"""Do something with the image of each cell."""

from collections.abc import Callable, Sequence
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
    path = None
    outcomes: list[Result | CellmorphError] = []
    for cell in cells:
        try:
            if cell.image != path:
                image, path = read_cell_image(cell), cell.image
            if not fields:  # which may have any size
                check_cell(cell, image.size)
            outcomes.append(work(image, cell))
        except Exception as error:
            message = describe_failure(error) or type(error).__name__
            kind = type(error) if isinstance(error, CellmorphError) else CellmorphError
            outcomes.append(kind(message if cell.image in message else f"{cell}: {message}"))
    return outcomes
