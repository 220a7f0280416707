"""From a picture as viewers show it, turned by its EXIF tag, back to its stored pixels."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

ORIENTATION = 274  # the tag
UPRIGHT = 1

# For each value of the tag: whether to swap x and y, then whether to mirror x, and y.
_UNDO = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}


def _steps(turn: int) -> tuple[bool, bool, bool]:
    return _UNDO.get(turn, (False, False, False))


def shown_size(size: tuple[int, int], turn: int) -> tuple[int, int]:
    return size[::-1] if _steps(turn)[0] else size


def stored_point(x: float, y: float, size: tuple[int, int], turn: int) -> tuple[float, float]:
    """`size` is the stored one. Positions are of pixels' edges."""
    swap, mirror_x, mirror_y = _steps(turn)
    x, y = (y, x) if swap else (x, y)
    return size[0] - x if mirror_x else x, size[1] - y if mirror_y else y


def as_stored(shown: "Image", turn: int) -> "Image":
    from PIL.Image import Transpose

    methods = Transpose.TRANSPOSE, Transpose.FLIP_LEFT_RIGHT, Transpose.FLIP_TOP_BOTTOM
    for needed, method in zip(_steps(turn), methods, strict=True):
        shown = shown.transpose(method) if needed else shown
    return shown
