"""Small pictures of cells, to embed in a page."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from cellmorph_cli.arrays import Floats
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.outlines import outlines
from cellmorph_cli.imaging.window import Window
from cellmorph_cli.segmentation.leukocyte import Leukocyte, segment

SIDE = 24.0  # µm, the same for nearly every cell, so that sizes can be compared by eye
ROOM = 1.08  # the least that a picture's side is over its cell's
MOST_PIXELS = 256  # a side
GRID = 500  # outlines are in whole numbers, of which this many span the picture's longer side
QUALITIES = (86, 80, 70, 55, 40, 25, 10)
MOST_BYTES = 9500  # in base64, 200 of these come to 2.5 MB


class Picture(NamedTuple):
    url: str
    microns: float | None = None  # along the longer side
    cell: str = ""  # SVG paths, in the square of side GRID that the picture is centred in
    nucleus: str = ""


def plain_picture(image: Image.Image, cell: Cell) -> Picture:
    """The cell's box, or else the whole image."""
    return Picture(_url(image, cell.box or Window.whole(image).box))


def outlined_picture(image: Image.Image, cell: Cell) -> Picture:
    """A blood cell in the middle of its picture, with the outlines that the segmentation gives."""
    try:
        leukocyte = segment(image, cell.box, cell.resolution)
    except CellmorphError:  # a whole field, which may still have a label
        return plain_picture(image, cell)
    return leukocyte_picture(image, leukocyte)


def leukocyte_picture(image: Image.Image, leukocyte: Leukocyte) -> Picture:
    regions, resolution = leukocyte.regions, leukocyte.resolution
    extent = regions.extent or regions.view.window
    box = _frame(image, extent, max(SIDE / resolution, ROOM * max(extent.width, extent.height)))
    planes = regions.cell, np.minimum(regions.cell, regions.nucleus)
    paths = [_path(outlines(plane, regions.view.window), box) for plane in planes]
    return Picture(_url(image, box), round(max(box.width, box.height) * resolution, 1), *paths)


def _frame(image: Image.Image, extent: Window, side: float) -> Box:
    """A square around the extent, pushed inside the image, and cut only if it is too large."""
    width, height = (max(1, min(round(side), length)) for length in image.size)
    left, top = (
        min(max(round(middle - size / 2), 0), length - size)
        for middle, size, length in zip(extent.centre, (width, height), image.size, strict=True)
    )
    return Box(left, top, width, height)


def _url(image: Image.Image, box: Box) -> str:
    picture = image.crop(box.corners)
    picture.thumbnail((MOST_PIXELS, MOST_PIXELS), Image.Resampling.LANCZOS)
    picture.info = {}  # a JPEG's comment may name a patient
    for quality in QUALITIES:
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=quality, optimize=True)
        if file.tell() <= MOST_BYTES:
            break
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def _path(polygons: Sequence[Floats], box: Box) -> str:
    centre, scale = Window(*box.corners).centre, GRID / max(box.width, box.height)
    parts = []
    for polygon in polygons:
        points = np.rint((polygon[:: 1 + (len(polygon) > 24)] - centre) * scale + GRID / 2)
        steps = np.diff(points, axis=0, prepend=0).astype(int).ravel().tolist()
        numbers = [f"{step:d}" if step < 0 else f" {step:d}" for step in steps]
        parts.append(f"M{''.join(numbers[:2])}l{''.join(numbers[2:])}z")
    return "".join(parts)
