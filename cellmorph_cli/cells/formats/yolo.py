"""Boxes from YOLO's text files: a class and fractions of the image's sides, one object a line."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from functools import partial

from cellmorph_cli.cells.formats.annotated import (
    Canvas,
    Point,
    image_of,
    missing_image,
    open_canvas,
)
from cellmorph_cli.cells.formats.drawn import Shape, category_name, drawn_cells
from cellmorph_cli.cells.formats.listing import Listing
from cellmorph_cli.cells.formats.numbers import number
from cellmorph_cli.errors import CellmorphError, describe_failure

log = logging.getLogger(__name__)

NAME_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names", "classes.names")
LARGEST_TEXT = 16 * 2**20
_FRACTION = r"[01]|[01]?[.,]\d+|[\d.]+[eE][-+]\d+"
_OBJECT = re.compile(rf"^[ \t]*\d+(\.0*)?([ \t]+({_FRACTION})){{4,}}[ \t]*$", re.MULTILINE)


class YoloReader:
    """Remembers each folder's class names."""

    def __init__(self) -> None:
        self._names: dict[str, Mapping[str, str]] = {}

    def read(self, path: str) -> Listing | None:
        """None for text of any other kind. An empty file says that its image has no cell."""
        folder, file = os.path.split(os.path.abspath(path))
        if file in NAME_FILES or os.path.getsize(path) > LARGEST_TEXT:
            return None
        with open(path, encoding="utf-8-sig", errors="replace") as source:
            text = source.read()
        among_labels = _labels_folder(folder) is not None
        if not text.strip():
            beside_names = any(os.path.isfile(os.path.join(folder, name)) for name in NAME_FILES)
            image = image_of(path) if among_labels or beside_names else None
            return Listing([], [image]) if image else None
        is_yolo = bool(_OBJECT.search(text))
        image = image_of(path) if is_yolo or among_labels else None
        if not (image or (is_yolo and among_labels)):
            return None
        if folder not in self._names:
            self._names[folder] = _class_names(folder)
        try:
            if image is None:
                raise missing_image(path)
            if "\0" in text:
                raise CellmorphError(f"{path}: this is not text in UTF-8; save it so")
            canvas, names = open_canvas(image, path), self._names[folder]
        except (OSError, CellmorphError) as error:
            log.error("%s", describe_failure(error))
            return Listing([], [image] if image else [])
        shapes: list[Shape] = []
        for line, words in enumerate(map(str.split, text.splitlines()), 1):
            if words and not words[0].startswith("#"):
                unnamed = category_name(words[0])
                where = partial("{}, line {}".format, path, line)
                points = partial(_points, words, canvas)
                shapes.append(Shape(where, names.get(unnamed, unnamed), points, len(shapes) + 1))
        return Listing(drawn_cells(canvas, path, shapes, names.values()), [image])


def _points(words: Sequence[str], canvas: Canvas) -> list[Point]:
    """Of a box's centre and size, perhaps with a confidence, or of a polygon's corners."""
    _, *values = map(number, words)
    if len(values) in (4, 5):
        x, y, width, height = values[:4]
        values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    elif len(values) < 6 or len(values) % 2:
        raise ValueError("expected a class, then a box's centre and size or a polygon's corners")
    if not all(-0.5 <= value <= 1.5 for value in values):
        raise ValueError("positions must be fractions of the image's sides, not pixels")
    across, down = canvas.shown
    return [(x * across, y * down) for x, y in zip(values[::2], values[1::2], strict=True)]


def _labels_folder(folder: str) -> str | None:
    """The folder itself if it is called `labels`, or its parent, as of `labels/train`."""
    near = folder, os.path.dirname(folder)
    return next((path for path in near if os.path.basename(path).lower() == "labels"), None)


def _class_names(folder: str) -> dict[str, str]:
    """By `category_name` of the number. The nearest list counts, up to the data set's top."""
    top = os.path.dirname(_labels_folder(folder) or folder)
    for place in dict.fromkeys((folder, os.path.dirname(folder), top, os.path.dirname(top))):
        for path in filter(os.path.isfile, (os.path.join(place, name) for name in NAME_FILES)):
            listed = _listed_names(path)
            return {category_name(key): category_name(name) for key, name in listed.items()}
    log.warning(
        "%s: no data.yaml or classes.txt names YOLO's classes, so they are 'class 0' and so on", top
    )
    return {}


def _listed_names(path: str) -> Mapping[object, object]:
    import yaml  # type: ignore[import-untyped, unused-ignore]

    try:
        with open(path, encoding="utf-8-sig") as file:
            if not path.endswith((".yaml", ".yml")):
                return dict(enumerate(filter(None, map(str.strip, file))))
            names = yaml.load(file, yaml.BaseLoader)["names"]  # which keeps `no` and `on` as text
    except (yaml.YAMLError, ValueError, TypeError, KeyError, RecursionError):
        names = None
    listed = dict(enumerate(names)) if isinstance(names, list) else names
    if not (isinstance(listed, dict) and all(isinstance(name, str) for name in listed.values())):
        raise CellmorphError(f"{path}: expected YOLO's class names, in UTF-8; repair or remove it")
    return listed
