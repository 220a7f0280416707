"""The image that something was drawn on: where it is, whether it fits, and which way up."""

import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple

from cellmorph_cli.cells.classes import whole_number
from cellmorph_cli.cells.folders import IMAGE_ENDINGS
from cellmorph_cli.cells.pixels.orientation import UPRIGHT, shown_size, stored_point
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.box import Box

Point = tuple[float, float]
Size = tuple[int, int]

_ENDINGS = [case for ending in IMAGE_ENDINGS for case in (ending, ending.upper())]
_IMAGE_FOLDERS = ("JPEGImages", "images", "Images", "img", "imgs")
_ANNOTATION_FOLDER = re.compile(r"annotations?|labels?|anns?|xmls?", re.IGNORECASE)

# While databases are read: whether the user has set an image aside, so that it must not be opened.
SETS_ASIDE = ContextVar[Callable[[str], bool]]("sets_aside", default=lambda _: False)


class Canvas(NamedTuple):
    """An image as the person who drew on it saw it."""

    image: str
    size: Size  # stored
    turn: int  # see `pixels.orientation`

    @property
    def shown(self) -> Size:
        return shown_size(self.size, self.turn)

    def stored(self, point: Point) -> Point:
        return stored_point(*point, self.size, self.turn)

    def box(self, points: Iterable[Point], overhang: float = math.inf) -> Box:
        """Around drawn points, in stored pixels. Up to `overhang` beyond an edge is that edge."""
        xs, ys = zip(*map(self.stored, points), strict=True)
        left, right = _span(xs, self.size[0], overhang)
        top, bottom = _span(ys, self.size[1], overhang)
        if left == right or top == bottom:
            raise ValueError("the shape holds no pixel of the image; draw it again")
        return Box(left, top, right - left, bottom - top)


def _span(values: Sequence[float], side: int, overhang: float) -> tuple[int, int]:
    ends = round(min(values)), round(max(values))
    low, high = (min(max(v, 0), side) if -overhang <= v <= side + overhang else v for v in ends)
    return low, high


def open_canvas(image: str, annotation: str, stated: Size | None = None) -> Canvas:
    """Drawing tools turn a picture by its EXIF tag, unless the size that they state denies it."""
    from cellmorph_cli.cells.images import header

    if SETS_ASIDE.get()(image):
        return _unopened(image, stated)
    return _canvas(image, annotation, stated, *header(image))


def canvas_even_if_lost(image: str, annotation: str, stated: Size | None) -> Canvas:
    """The cells of an image that cannot be read are kept, to be named and counted as skipped."""
    from cellmorph_cli.cells.images import header

    if SETS_ASIDE.get()(image):
        return _unopened(image, stated)
    try:
        found = header(image)
    except (OSError, CellmorphError):
        return _unopened(image, stated)
    return _canvas(image, annotation, stated, *found)


def _unopened(image: str, stated: Size | None) -> Canvas:
    return Canvas(image, stated or (sys.maxsize, sys.maxsize), UPRIGHT)


def _canvas(image: str, annotation: str, stated: Size | None, size: Size, turn: int) -> Canvas:
    if stated in (None, shown_size(size, turn)):
        return Canvas(image, size, turn)
    if stated == size:
        return Canvas(image, size, UPRIGHT)
    assert stated
    raise CellmorphError(
        f"{annotation}: drawn on {stated[0]} × {stated[1]} pixels, but {image} has another size, "
        f"{size[0]} × {size[1]}; restore the image that it was drawn on"
    )


def stated_size(width: object, height: object) -> Size | None:
    """A side that is 0 or missing means that the size is unknown."""
    across, down = whole_number(str(width)), whole_number(str(height))
    return (across, down) if across and down else None


def find_image(folders: Sequence[str], *names: str) -> str | None:
    """By the first name that fits: as it stands, without its folders, or with another ending."""
    for name in filter(None, (name.strip().replace("\\", "/") for name in names)):
        base = os.path.basename(name)
        stem = os.path.splitext(base)[0] if base.lower().endswith(IMAGE_ENDINGS) else base
        # By itself, a name with no ending may well be that of another kind of file.
        exact = dict.fromkeys((name, base)) if "." in base else ()
        for file in (*exact, *(stem + ending for ending in _ENDINGS)):
            for folder in folders:
                if os.path.isfile(path := os.path.join(folder, file)):
                    return os.path.normpath(path)
    return None


def image_of(annotation: str, name: str = "") -> str | None:
    """The image that a file names; else, for files are renamed in pairs, the one of its name."""
    folder, file = os.path.split(os.path.abspath(annotation))
    return find_image(image_folders(folder), name, os.path.splitext(file)[0] + _ENDINGS[0])


def missing_image(annotation: str, name: str = "") -> CellmorphError:
    return CellmorphError(
        f"{annotation}: its image{name and ' ' + name} is missing; put it beside this file"
    )


@lru_cache(maxsize=256)
def image_folders(folder: str) -> tuple[str, ...]:
    """Where data sets keep the images of the annotations in `folder`, the likeliest first."""
    parts, parent = folder.split(os.sep), os.path.dirname(folder)
    places = [folder]
    for at in reversed(range(len(parts))):
        if _ANNOTATION_FOLDER.fullmatch(parts[at]):
            above, below = os.sep.join(parts[:at]), parts[at + 1 :]
            places += [os.path.join(above, name, *below) for name in _IMAGE_FOLDERS]
            places += [os.path.join(above, name) for name in _IMAGE_FOLDERS] + [above]
            break
    places += [os.path.join(near, name) for near in (parent, folder) for name in _IMAGE_FOLDERS]
    return tuple(dict.fromkeys(places))
