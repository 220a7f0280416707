"""Cells from shapes that were drawn on one image, whichever format held them."""

import logging
import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import (
    MUNICH_CODES,
    parse_class,
    whole_number,
)
from cellmorph_cli.cells.formats.annotated import Canvas, Point
from cellmorph_cli.errors import CellmorphError

log = logging.getLogger(__name__)


class Shape(NamedTuple):
    where: Callable[[], str]  # for a message
    label: str
    points: Callable[[], Sequence[Point] | None]  # None for the whole image; may raise ValueError
    id: int | str | None


def drawn_cells(
    canvas: Canvas,
    database: str,
    shapes: Sequence[Shape],
    labels: Iterable[str] = (),
    overhang: float = math.inf,
) -> list[Cell]:
    """A faulty shape is named and skipped. `labels` are all that the data set uses, if known."""
    munich = not MUNICH_CODES.keys().isdisjoint((*labels, *(shape.label for shape in shapes)))
    cells, database = [], os.path.abspath(database)
    for where, label, read_points, id_ in shapes:
        try:
            points = read_points()
            box = None if points is None else canvas.box(points, overhang)
            number, name = parse_class(label, munich)[:2] if label.strip() else (None, None)
            cells.append(Cell(canvas.image, box, id_, number, name, database=database))
        except ValueError as error:
            log.error("%s: %s", where(), error)
    return cells


def check_legible(label: str, where: str) -> None:
    """Labels whose letters were lost could not be told apart."""
    if re.search("[\ud800-\udfff\ufffd]", label):
        raise CellmorphError(f"{where} has a label that is not in UTF-8; save the file in UTF-8")


def category_name(name: object) -> str:
    """A data set's class numbers are its own, and must not be taken for the table's."""
    number = whole_number(str(name))
    return str(name or "") if number is None else f"class {number}"
