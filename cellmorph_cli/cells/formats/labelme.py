"""Outlines from LabelMe's JSON files."""

import json
import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from cellmorph_cli.cells.classes import whole_number
from cellmorph_cli.cells.folders import IMAGE_ENDINGS
from cellmorph_cli.cells.images import image_size, orientation
from cellmorph_cli.errors import CellmorphError

LARGEST_JSON = 256 * 2**20
POINT_RADIUS = 16.0  # pixels; about a mitosis
CIRCLE_CORNERS = 48

Point = tuple[float, float]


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


def read_labelme(path: str) -> tuple[str, list[Outline]] | None:
    """The image's absolute path and its outlines. None for JSON of any other kind."""
    document = _parse(path)
    if not (isinstance(document, dict) and document.keys() & {"shapes", "imagePath"}):
        return None
    if not isinstance(shapes := document.get("shapes"), list):
        raise CellmorphError(f"{path}: it has no list of shapes; save it again from LabelMe")
    outlines = [_outline(shape, f"{path}: shape {k}") for k, shape in enumerate(shapes, 1)]
    image = _locate(path, str(document.get("imagePath") or ""))
    stated = [whole_number(str(document.get(side))) for side in ("imageWidth", "imageHeight")]
    if all(stated) and tuple(stated) != (size := image_size(image)):
        raise CellmorphError(
            f"{path}: drawn on {stated[0]} × {stated[1]} pixels, but {image} has "
            f"{size[0]} × {size[1]}; restore the image that was outlined"
        )
    if orientation(image) != 1:
        raise CellmorphError(
            f"{path}: LabelMe turns {image} by its EXIF tag, and the stored pixels are meant here; "
            "save the image upright"
        )
    return image, outlines


def _parse(path: str) -> Any:
    if os.path.getsize(path) > LARGEST_JSON:
        raise CellmorphError(f"{path}: larger than the limit of 256 MiB for JSON; move it away")
    with open(path, "rb") as file:
        data = file.read()
    # LabelMe on Windows has written the system's code page. Only names suffer from the guess.
    text = data.decode(json.detect_encoding(data), "replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"broken JSON ({error})" if text.strip() else "the file is empty"
        raise CellmorphError(f"{path}: {cause}; repair or remove it") from None


def _outline(shape: Any, where: str) -> Outline:
    for key in ("label", "points"):
        if not isinstance(shape, dict) or shape.get(key) is None:
            raise CellmorphError(f"{where} has no {key}; draw it again")
    try:
        return Outline(str(shape["label"]), _corners(shape))
    except (TypeError, ValueError, OverflowError):
        raise CellmorphError(
            f"{where} lacks a point, or has one that is not two finite numbers; draw it again"
        ) from None


def _corners(shape: Any) -> tuple[Point, ...]:
    points: Sequence[Point] = [(float(x), float(y)) for x, y in shape["points"]]
    if not all(abs(value) < 1e9 for point in points for value in point):
        raise ValueError
    kind = shape.get("shape_type") or "polygon"
    if kind in ("rectangle", "mask"):  # the points of a mask are its box
        xs, ys = zip(*points, strict=True)
        return rectangle(min(xs), min(ys), max(xs), max(ys))
    if kind in ("circle", "point"):
        (x, y), *rim = points
        radius = math.dist((x, y), *rim) if kind == "circle" else POINT_RADIUS
        angles = (math.tau * k / CIRCLE_CORNERS for k in range(CIRCLE_CORNERS))
        return tuple((x + radius * math.cos(a), y + radius * math.sin(a)) for a in angles)
    return tuple(points) if len(points) > 2 else ()


def _locate(path: str, name: str) -> str:
    """Where the file says; else, for files are moved and renamed in pairs, beside it."""
    path, name = os.path.abspath(path), name.replace("\\", "/")
    folder, stem = os.path.dirname(path), os.path.splitext(path)[0]
    places = [
        os.path.normpath(os.path.join(folder, name)),
        os.path.join(folder, os.path.basename(name)),
        *(stem + case for ending in IMAGE_ENDINGS for case in (ending, ending.upper())),
    ]
    for place in filter(os.path.isfile, places):
        return place
    raise CellmorphError(
        f"{path}: its image{name and ' ' + name} is missing; put it beside this file"
    )
