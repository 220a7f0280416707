"""What a reader makes of one database."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell


class Skipped(NamedTuple):
    """Images of a slide that a review could not show, and so does not list."""

    slide: str
    images: int


class Listing(NamedTuple):
    cells: list[Cell]
    images: Collection[str] = ()  # that it describes, even where it finds no usable cell
    review: bool = False  # saved by the review page
    matched: Collection[str] | None = None  # if the user's mapping read it, the XPaths that matched
    white: Collection[int] = ()  # own classes that it says are white cells
    skipped: Sequence[Skipped] = ()
    queues: Collection[str] = ()  # databases that were saved from a review queue
    saved: str = ""  # when a review was, in ISO 8601 and UTC, so that the texts sort as times
