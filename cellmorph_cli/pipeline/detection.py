"""From whole fields to the cells in them."""

import logging
import os
from collections.abc import Sequence
from functools import partial

from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import NoCellsError
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.pipeline.images import on_images
from cellmorph_cli.pipeline.workers import Workers
from cellmorph_cli.tables import look_up

log = logging.getLogger(__name__)

# By preset: find_boxes(image, resolution) -> list[Box]
DETECTORS = {
    "blood": "segmentation.fields:find_boxes",
}


def fields_of(cells: Sequence[Cell], slide: str | None = None) -> list[Cell]:
    """Each image once, without box or label. Its slide is its folder, unless a database says."""
    fields: dict[str, Cell] = {}
    for cell in cells:
        stated = slide or (cell.database and cell.slide) or os.path.dirname(cell.image)
        field = cell._replace(box=None, id=None, label=None, name=None, slide=stated)
        fields.setdefault(cell.content, field)
    return list(fields.values())


def detect_cells(
    fields: Sequence[Cell], workers: Workers, preset: str = "blood", whole_only: bool = False
) -> list[Cell]:
    """The cells of identified fields, numbered from 1. `whole_only` drops those at an edge."""
    work = partial(on_images, partial(_boxes, preset, whole_only), fields=True)
    searched: list[tuple[Cell, list[Box]]] = list(workers.map(work, fields))
    if not searched:
        raise NoCellsError("no field could be read")
    found = [(field, box) for field, boxes in searched for box in boxes]
    if not found:
        log.warning("no cell was found")
    return [field._replace(box=box, id=number) for number, (field, box) in enumerate(found, 1)]


def _boxes(preset: str, whole_only: bool, image: Image.Image, field: Cell) -> list[Box]:
    boxes: list[Box] = look_up(DETECTORS, preset, "detector")(image, field.resolution)
    return [box for box in boxes if not (whole_only and at_edge(box, image.size))]


def at_edge(box: Box, size: tuple[int, int]) -> bool:
    left, top, right, bottom = box.corners
    return min(left, top, size[0] - right, size[1] - bottom) <= 0
