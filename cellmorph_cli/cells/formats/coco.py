"""Boxes from COCO's JSON files."""

import logging
import os
from functools import partial
from typing import Any

from cellmorph_cli.cells.formats.annotated import (
    Point,
    canvas_even_if_lost,
    find_image,
    image_folders,
    stated_size,
)
from cellmorph_cli.cells.formats.drawn import Shape, category_name, check_legible, drawn_cells
from cellmorph_cli.cells.formats.listing import Listing
from cellmorph_cli.cells.formats.numbers import number, parse_id
from cellmorph_cli.errors import CellmorphError

log = logging.getLogger(__name__)


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and document.keys() >= {"images", "annotations"}


def read_coco(document: Any, path: str) -> Listing:
    """An image that does not fit is named and skipped. A folder is a slide."""
    try:
        names = {str(c["id"]): category_name(c["name"]) for c in document.get("categories", [])}
        entries = {
            str(entry["id"]): (str(entry["file_name"]), entry) for entry in document["images"]
        }
        shapes = _shapes(document["annotations"], names, path)
    except (KeyError, TypeError, AttributeError) as error:
        cause = f"an entry has no {error}" if isinstance(error, KeyError) else "a list is misshapen"
        raise CellmorphError(f"{path}: broken COCO file ({cause}); export it again") from None
    for key, name in names.items():
        check_legible(name, f"{path}: category {key}")
    for unknown in sorted(shapes.keys() - entries.keys()):
        log.error("%s: no image has the id %s; export it again", path, unknown)
    cells, images, folders = [], [], _folders(path)
    for key, (name, entry) in entries.items():
        if image := find_image(folders, name):
            images.append(image)
        if key not in shapes:
            continue
        image = image or os.path.abspath(os.path.join(os.path.dirname(path), name))
        stated = stated_size(entry.get("width"), entry.get("height"))
        try:
            canvas = canvas_even_if_lost(image, path, stated)
        except CellmorphError as error:
            log.error("%s", error)
            continue
        drawn = drawn_cells(canvas, path, shapes[key], names.values())
        cells += [cell._replace(slide=os.path.dirname(image)) for cell in drawn]
    return Listing(cells, images)


def _shapes(annotations: Any, names: dict[str, str], path: str) -> dict[str, list[Shape]]:
    """By their image's id. A crowd is no cell."""
    shapes: dict[str, list[Shape]] = {}
    for place, entry in enumerate(annotations, 1):
        if entry.get("iscrowd") not in (1, "1"):
            category, id_ = entry.get("category_id"), entry.get("id", place)
            label = "" if category is None else names.get(str(category), category_name(category))
            where = partial("{}: annotation {}".format, path, id_)
            shape = Shape(where, label, partial(_points, entry), parse_id(str(id_)))
            shapes.setdefault(str(entry["image_id"]), []).append(shape)
    return shapes


def _points(entry: Any) -> list[Point]:
    box = entry.get("bbox")
    if not (isinstance(box, list) and len(box) == 4):
        raise ValueError("it needs a bbox of left, top, width and height")
    left, top, width, height = (number(str(value)) for value in box)
    if width <= 0 or height <= 0:
        raise ValueError(f"a box of {width:g} × {height:g} pixels holds nothing")
    return [(left, top), (left + width, top + height)]


def _folders(path: str) -> list[str]:
    """`annotations/instances_train.json` describes `train/` or `images/train/` above all."""
    folder, file = os.path.split(os.path.abspath(path))
    split = os.path.splitext(file)[0].rpartition("_")[2]
    places = image_folders(folder)
    return list(filter(os.path.isdir, (*(os.path.join(p, split) for p in places), *places)))
