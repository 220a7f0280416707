"""Which labels the verdicts of saved reviews set aside."""

import os
from collections.abc import Callable, Sequence
from functools import cache

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.formats.listing import Listing
from cellmorph_cli.cells.identity import content_of
from cellmorph_cli.imaging.box import Box


def with_verdicts(cells: list[Cell], listings: Sequence[Listing]) -> list[Cell]:
    """A review's verdict sets aside the label in the database that it was made of.

    A queue is there to correct labels, so its verdict also sets aside those of earlier reviews
    and queues, and those of the cell's copies. A folder's label yields when copies are merged.
    """
    reviews = [listing for listing in listings if listing.review]
    if not reviews:
        return cells
    saved = {cell.database: review.saved for review in reviews for cell in review.cells}
    judged = {(c.image, c.box) for review in reviews for c in review.cells if c.label is not None}
    last_queued = _last_queued([review for review in reviews if review.queues])

    def is_set_aside(cell: Cell) -> bool:
        if cell.database is None or cell.label is None:
            return False
        if cell.database not in saved and (cell.image, cell.box) in judged:
            return True
        return last_queued(cell) > saved.get(cell.database, "")

    return [cell._replace(label=None, name=None) if is_set_aside(cell) else cell for cell in cells]


def _last_queued(queues: Sequence[Listing]) -> Callable[[Cell], str]:
    """When a queue last decided a cell, or "". Only an image of a decided one's size is read."""
    size, content = cache(_size), cache(content_of)
    decided: dict[tuple[int | None, Box | None], list[tuple[str, str]]] = {}
    for queue in queues:
        for cell in queue.cells:
            if cell.label is not None:
                decided.setdefault((size(cell.image), cell.box), []).append(
                    (cell.image, queue.saved)
                )

    def last_queued(cell: Cell) -> str:
        alike = decided.get((size(cell.image), cell.box), []) if decided else []
        times = (saved for image, saved in alike if content(image) == content(cell.image))
        return max(times, default="")

    return last_queued


def _size(image: str) -> int | None:
    try:
        return os.path.getsize(image)
    except OSError:  # it is reported when it is read
        return None
