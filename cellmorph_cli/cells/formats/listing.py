"""What a reader makes of one database."""

from collections.abc import Collection
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell


class Listing(NamedTuple):
    cells: list[Cell]
    images: Collection[str] = ()  # that it describes, even where it finds no usable cell
    review: bool = False  # saved by the review page
    matched: Collection[str] | None = None  # if the user's mapping read it, the XPaths that matched
