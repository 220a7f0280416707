"""Which labels the decisions in saved reviews set aside."""

import logging
import os
from collections.abc import Callable, Iterable
from functools import cache

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.formats.listing import Listing
from cellmorph_cli.cells.identity import content_of
from cellmorph_cli.imaging.box import Box

log = logging.getLogger(__name__)


def with_verdicts(listing: Listing) -> list[Cell]:
    """A review's decision sets aside the label in the database that it was made of.

    A queue is there to correct labels, so its decision also sets aside those of earlier reviews
    and queues, and those of the cell's copies. A folder's label yields when copies are merged.
    """
    if not (saved := _times(listing)):
        return listing.cells
    decisions, queues = _decisions(listing), listing.remarks.queues
    judged = {(cell.image, cell.box) for cell, _ in decisions}
    last_queued = _last_decision((c, time) for c, time in decisions if c.database in queues)

    def is_set_aside(cell: Cell) -> bool:
        if cell.database is None or cell.label is None:
            return False
        if cell.database not in saved and (cell.image, cell.box) in judged:
            return True
        return last_queued(cell)[0] > saved.get(cell.database, "")

    return [_unlabelled(cell) if is_set_aside(cell) else cell for cell in listing.cells]


def without_outdated(listing: Listing, stored: Listing) -> list[Cell]:
    """The cells of `listing`, less any label that is older than a decision in a feature file.

    Otherwise a label that is read now replaces the stored one.
    """
    if not stored.remarks.reviews:
        return listing.cells
    saved, last_stored = _times(listing), _last_decision(_decisions(stored))
    cells, overruled = [], []
    for cell in listing.cells:
        if cell.database and cell.label is not None:
            time, label = last_stored(cell)
            if time > saved.get(cell.database, ""):
                overruled += [cell] * (label != cell.label)
                cell = _unlabelled(cell)
        cells.append(cell)
    if overruled:
        log.warning(
            "labels that yield to a later review in the feature file: %d, first that of %s in %s",
            *(len(overruled), overruled[0], overruled[0].database),
        )
    return cells


def _times(listing: Listing) -> dict[str | None, str]:
    return {review.database: review.saved for review in listing.remarks.reviews}


def _decisions(listing: Listing) -> list[tuple[Cell, str]]:
    """The cells that a review labelled, each with the time at which that was saved."""
    saved = _times(listing)
    decided = (cell for cell in listing.cells if cell.database in saved and cell.label is not None)
    return [(cell, saved[cell.database]) for cell in decided]


def _last_decision(decisions: Iterable[tuple[Cell, str]]) -> Callable[[Cell], tuple[str, int]]:
    """For any cell, the time and the class of the last of these decisions on it, or "" and 0.

    Only an image that has the size of a decided one is read.
    """
    size_of, content_in = cache(_size), cache(content_of)

    def place(cell: Cell) -> tuple[int | None, Box | None]:
        return cell.size or size_of(cell.image), cell.box

    def content(cell: Cell) -> str:
        return cell.content or content_in(cell.image)

    by_place: dict[tuple[int | None, Box | None], list[tuple[Cell, str]]] = {}
    for decided, time in decisions:
        by_place.setdefault(place(decided), []).append((decided, time))

    def last(cell: Cell) -> tuple[str, int]:
        alike = by_place.get(place(cell), []) if by_place else []
        same = ((time, c.label or 0) for c, time in alike if content(c) == content(cell))
        return max(same, default=("", 0))

    return last


def _unlabelled(cell: Cell) -> Cell:
    return cell._replace(label=None, name=None)


def _size(image: str) -> int | None:
    try:
        return os.path.getsize(image)
    except OSError:  # it is reported when it is read
        return None
