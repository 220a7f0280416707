"""How large an image may be, and where a cell may lie in it."""

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError, NotACellError

MOST_PIXELS = 150_000_000
OVERVIEW_SIDE = 2000


def check_cell(cell: Cell, size: tuple[int, int]) -> None:
    """Refuse a box that leaves its image, and an overview in place of a cell."""
    width, height = size
    if cell.box is None:
        if max(size) >= OVERVIEW_SIDE:
            raise NotACellError(
                f"{cell.image}: {width} × {height} pixels is an overview, not one cell; "
                "give a box, or find its cells with `cellmorph detect`"
            )
        return
    left, top, right, bottom = cell.box.corners
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise CellmorphError(
            f"{cell}: the box lies outside the image, which is {width} × {height}; correct the box"
        )
