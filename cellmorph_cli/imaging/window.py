"""Parts of an image with fractional edges, and resampling between their grids."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from cellmorph_cli.arrays import Bytes, Floats
from cellmorph_cli.imaging.box import Box


class Window(NamedTuple):
    """In stored pixels: the first pixel reaches from 0 to 1."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, x: float, y: float, side: float) -> "Window":
        return cls(x - side / 2, y - side / 2, x + side / 2, y + side / 2)

    @classmethod
    def whole(cls, image: Image.Image) -> "Window":
        return cls(0, 0, *image.size)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def box(self) -> Box:
        """The nearest rectangle of whole pixels, with at least one."""
        left, top, right, bottom = map(round, self)
        return Box(left, top, max(right - left, 1), max(bottom - top, 1))

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def grown(self, margin: float) -> "Window":
        return Window(
            self.left - margin, self.top - margin, self.right + margin, self.bottom + margin
        )

    def within(self, other: "Window") -> "Window":
        """The overlap. Its width or height is not positive if there is none."""
        return Window(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def grid(self, step: float) -> tuple[int, int]:
        """Columns and rows of the grid whose samples lie nearest to `step` pixels apart."""
        return max(round(self.width / step), 1), max(round(self.height / step), 1)

    def part(self, rows: slice, columns: slice, shape: tuple[int, ...]) -> "Window":
        """What `plane[rows, columns]` covers, if a plane of this shape covers the window."""
        across, down = self.width / shape[1], self.height / shape[0]
        return Window(
            self.left + columns.start * across,
            self.top + rows.start * down,
            self.left + columns.stop * across,
            self.top + rows.stop * down,
        )


def sample(image: Image.Image, window: Window, step: float, method: Image.Resampling) -> Bytes:
    """The window's pixels, about `step` stored pixels apart."""
    inside = window.within(Window.whole(image))  # rounding may have pushed an edge out
    return np.asarray(image.resize(window.grid(step), method, inside))


def enlarge(plane: Floats, covers: Window, part: Window, size: tuple[int, int]) -> Floats:
    """Interpolate `part` of a plane to `size` columns and rows."""
    rows, columns = plane.shape
    across, down = columns / covers.width, rows / covers.height
    source = Window(
        (part.left - covers.left) * across,
        (part.top - covers.top) * down,
        (part.right - covers.left) * across,
        (part.bottom - covers.top) * down,
    ).within(Window(0, 0, columns, rows))
    return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR, source))
