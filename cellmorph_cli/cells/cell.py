"""What is known of a cell without looking at its pixels."""

from collections.abc import Iterable
from typing import NamedTuple

from cellmorph_cli.imaging.box import Box

Identity = tuple[str, Box | None]


class Cell(NamedTuple):
    image: str  # an absolute path
    box: Box | None = None
    id: int | str | None = None
    label: int | None = None
    name: str | None = None  # of the label's class
    slide: str | None = None
    patient: str | None = None
    resolution: float | None = None  # µm per pixel
    database: str | None = None  # the XML file that lists it
    # Of the image file, once `identity.identify` has read it:
    content: str = ""
    size: int = 0
    time: int = 0  # nanoseconds

    def __str__(self) -> str:
        return self.image if self.box is None else f"{self.image} (box {self.box})"

    @property
    def identity(self) -> Identity:
        return self.content, self.box


def class_names(cells: Iterable[Cell]) -> dict[int, str]:
    return {cell.label: cell.name or "" for cell in cells if cell.label is not None}


def by_content(cell: Cell) -> tuple[str, tuple[int, ...]]:
    """A sort key that does not depend on where files lie or on the order that they were named."""
    return cell.content, cell.box or ()
