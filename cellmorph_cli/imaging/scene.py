"""A cell as it lies in its picture, unmasked and among its neighbours."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from cellmorph_cli.arrays import Bytes, Floats
from cellmorph_cli.imaging.balance import balanced, without_surround
from cellmorph_cli.imaging.window import Window, sample

ROOM_TO_TURN = 4 / 3  # the side that a change is given, over the side that it returns


@dataclass(frozen=True, eq=False)
class Scene:
    """No pixel is read until a descriptor asks for a square."""

    image: Image.Image
    centre: tuple[float, float]  # of the cell, in stored pixels
    resolution: float  # µm per stored pixel
    white: Floats
    # For a varied copy: (a wider square, its µm per pixel, the side wanted) -> that square
    change: Callable[[Bytes, float, int], Bytes] | None = None

    def square(self, side: int, pixel: float) -> Bytes:
        """`side` × `side` white-balanced pixels of `pixel` µm, with the cell in the middle."""
        if self.change is None:
            return self._as_stored(side, pixel)
        return self.change(self._as_stored(round(ROOM_TO_TURN * side), pixel), pixel, side)

    def _as_stored(self, side: int, pixel: float) -> Bytes:
        """Bare glass stands for whatever lies beyond the picture."""
        step = pixel / self.resolution
        wanted = Window.around(*self.centre, side * step)
        shown = wanted.within(Window.whole(self.image))
        left, right = (round((x - wanted.left) / step) for x in (shown.left, shown.right))
        top, bottom = (round((y - wanted.top) / step) for y in (shown.top, shown.bottom))
        square = np.full((side, side, 3), 255, np.uint8)
        if left < right and top < bottom:
            part = wanted.part(slice(top, bottom), slice(left, right), square.shape)
            rgb = without_surround(sample(self.image, part, step), self.white)
            square[top:bottom, left:right] = balanced(rgb, self.white)
        return square
