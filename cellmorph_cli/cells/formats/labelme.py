"""Outlines from LabelMe's JSON files."""

import logging
import math
import os
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from cellmorph_cli.cells.formats.annotated import (
    Canvas,
    Point,
    image_of,
    missing_image,
    open_canvas,
    stated_size,
)
from cellmorph_cli.cells.formats.drawn import Shape, check_legible, drawn_cells
from cellmorph_cli.cells.formats.listing import Listing
from cellmorph_cli.cells.pixels.embedded import parse_json
from cellmorph_cli.errors import CellmorphError, describe_failure

log = logging.getLogger(__name__)

LARGEST_JSON = 256 * 2**20
POINT_RADIUS = 16.0  # pixels; about a mitosis
CIRCLE_CORNERS = 48
OPEN_SHAPES = ("line", "linestrip", "points")


class Outline(NamedTuple):
    label: str
    corners: tuple[Point, ...]  # x and y; none if the shape encloses nothing, as a line does

    def holds(self, x: float, y: float) -> bool:
        """By the even-odd rule."""
        sides = zip(self.corners, self.corners[1:] + self.corners[:1], strict=True)
        crossings = sum(
            (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0)
            for (x0, y0), (x1, y1) in sides
        )
        return crossings % 2 == 1


def rectangle(left: float, top: float, right: float, bottom: float) -> tuple[Point, ...]:
    return (left, top), (right, top), (right, bottom), (left, bottom)


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and bool(document.keys() & {"shapes", "imagePath"})


def read_labelme(path: str) -> tuple[str, list[Outline]] | None:
    """The image's absolute path and its outlines, in stored pixels. None for other JSON."""
    if not is_labelme(document := parse_document(path)):
        return None
    canvas, outlines = _drawing(document, path)
    return canvas.image, [Outline(n, tuple(map(canvas.stored, c))) for n, c in outlines]


def labelme_listing(document: Any, path: str) -> Listing:
    """A cell in the box of each outline. A faulty file is named and skipped."""
    try:
        canvas, outlines = _drawing(document, path)
    except (OSError, CellmorphError) as error:
        log.error("%s", describe_failure(error))
        image = _image(document, path)
        return Listing([], [image] if image else [])
    shapes = [
        Shape(partial("{}: shape {}".format, path, k), label, partial(_enclosing, corners), k)
        for k, (label, corners) in enumerate(outlines, 1)
    ]
    return Listing(drawn_cells(canvas, path, shapes), [canvas.image])


def parse_document(path: str) -> Any:
    if os.path.getsize(path) > LARGEST_JSON:
        raise CellmorphError(f"{path}: larger than the limit of 256 MiB for JSON; move it away")
    with open(path, "rb") as file:
        data = file.read()
    try:
        return parse_json(data)
    except (ValueError, RecursionError) as error:
        cause = f"broken JSON ({error})" if data.strip() else "the file is empty"
        raise CellmorphError(f"{path}: {cause}; repair or remove it") from None


def _drawing(document: Any, path: str) -> tuple[Canvas, list[Outline]]:
    if not isinstance(shapes := document.get("shapes"), list):
        raise CellmorphError(f"{path}: it has no list of shapes; save it again from LabelMe")
    outlines = [_outline(shape, f"{path}: shape {k}") for k, shape in enumerate(shapes, 1)]
    if (image := _image(document, path)) is None:
        raise missing_image(path, str(document.get("imagePath") or ""))
    stated = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    return open_canvas(image, path, stated), outlines


def _image(document: Any, path: str) -> str | None:
    """Where there is no image file, the JSON file stands for the picture that it holds."""
    embedded = os.path.abspath(path) if document.get("imageData") else None
    return image_of(path, str(document.get("imagePath") or "")) or embedded


def _enclosing(corners: Sequence[Point]) -> Sequence[Point]:
    if not corners:
        raise ValueError("it encloses no cell; draw a box or a polygon")
    return corners


def _outline(shape: Any, where: str) -> Outline:
    for key in ("label", "points"):
        if not isinstance(shape, dict) or shape.get(key) is None:
            raise CellmorphError(f"{where} has no {key}; draw it again")
    check_legible(label := str(shape["label"]), where)
    try:
        return Outline(label, _corners(shape))
    except KeyError as kind:
        raise CellmorphError(f"{where} has the unknown shape_type {kind}; draw it again") from None
    except (TypeError, ValueError, OverflowError):
        raise CellmorphError(
            f"{where} lacks a point, or has one that is not two finite numbers; draw it again"
        ) from None


def _corners(shape: Any) -> tuple[Point, ...]:
    points: Sequence[Point] = [(float(x), float(y)) for x, y in shape["points"]]
    if not all(abs(value) < 1e9 for point in points for value in point):
        raise ValueError
    kind = str(shape.get("shape_type") or "polygon").strip().lower()
    if kind in ("rectangle", "mask"):  # the points of a mask are its box
        xs, ys = zip(*points, strict=True)
        return rectangle(min(xs), min(ys), max(xs), max(ys))
    if kind in ("circle", "point"):
        (x, y), *rim = points
        radius = math.dist((x, y), *rim) if kind == "circle" else POINT_RADIUS
        angles = (math.tau * k / CIRCLE_CORNERS for k in range(CIRCLE_CORNERS))
        return tuple((x + radius * math.cos(a), y + radius * math.sin(a)) for a in angles)
    if len(points) < 3 and kind not in ("polygon", *OPEN_SHAPES):
        raise KeyError(kind)
    return tuple(points) if len(points) > 2 and kind not in OPEN_SHAPES else ()
