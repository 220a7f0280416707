"""Pascal VOC's boxes, and the polygons of LabelMe's XML, which has the same root element."""

import logging
import os
from functools import partial
from typing import Any

from cellmorph_cli.cells.formats.annotated import (
    Point,
    canvas_even_if_lost,
    image_of,
    stated_size,
)
from cellmorph_cli.cells.formats.drawn import Shape, drawn_cells
from cellmorph_cli.cells.formats.listing import Listing
from cellmorph_cli.cells.formats.numbers import pixels
from cellmorph_cli.cells.formats.xml_document import XmlDocument
from cellmorph_cli.errors import CellmorphError

log = logging.getLogger(__name__)

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(document: XmlDocument) -> Listing:
    """A file whose image does not fit is named and skipped."""
    root, path = document.root, document.path
    name = root.findtext("filename", "").strip()
    shapes = [
        Shape(partial(document.where, e), e.findtext("name", ""), partial(_points, e), place)
        for place, e in enumerate(root.iterchildren("object"), 1)
        if e.findtext("deleted", "").strip() != "1"
    ]
    image = image_of(path, name)
    if not shapes:
        return Listing([], [image] if image else [])
    stated = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    stated = stated or stated_size(*map(root.findtext, ("imagesize/ncols", "imagesize/nrows")))
    named = name.replace("\\", "/") or os.path.splitext(os.path.basename(path))[0] + ".jpg"
    image = image or os.path.abspath(os.path.join(os.path.dirname(path), named))
    try:
        canvas = canvas_even_if_lost(image, path, stated)
    except CellmorphError as error:
        log.error("%s", error)
        return Listing([], [image])
    # Tools that count from 0 write 0 for one edge, and some write width + 1 for the other.
    return Listing(drawn_cells(canvas, path, shapes, overhang=1), [image])


def _points(element: Any) -> list[Point] | None:
    box = element.find("bndbox")
    if box is None:
        box = element.find("segm/box")
    if box is not None and any(box.findtext(side, "").strip() for side in CORNERS):
        left, top, right, bottom = (_position(box, side) for side in CORNERS)
        if right < left or bottom < top:
            raise ValueError("the box ends before it begins, so it holds nothing")
        return [(left - 1, top - 1), (right, bottom)]  # from 1, the last pixel included
    corners = element.findall("polygon/pt")
    if not corners and len(element.findall("polygon/*")):
        raise ValueError("a polygon needs <pt> elements, or a <bndbox> beside it")
    return [(_position(point, "x"), _position(point, "y")) for point in corners] or None


def _position(element: Any, tag: str) -> int:
    if (value := pixels(element.findtext(tag, ""))) is None:
        raise ValueError(f"<{element.tag}> needs a number in <{tag}>")
    return value
