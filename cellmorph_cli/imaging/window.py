"""Parts of an image with fractional edges, and resampling between their grids."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from cellmorph_cli.arrays import Array, Floats, Integers
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.jit import jit

TENT = 0.8  # half the filter's width, in samples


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
    def area(self) -> float:
        return self.width * self.height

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

    def meets(self, other: "Window") -> bool:
        overlap = self.within(other)
        return overlap.width > 0 and overlap.height > 0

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

    def overlap(self, other: "Window") -> float:
        """Intersection over union."""
        shared = self.within(other).area if self.meets(other) else 0.0
        return shared / (self.area + other.area - shared)

    def part(self, rows: slice, columns: slice, shape: tuple[int, ...]) -> "Window":
        """What `plane[rows, columns]` covers, if a plane of this shape covers the window."""
        across, down = self.width / shape[1], self.height / shape[0]
        return Window(
            self.left + columns.start * across,
            self.top + rows.start * down,
            self.left + columns.stop * across,
            self.top + rows.stop * down,
        )


@jit
def _taps(start: float, stop: float, count: int, length: int) -> tuple[Integers, Floats]:
    """For each of `count` samples, the first of `length` pixels that it reads, and their weights.

    The filter is a tent: linear interpolation when enlarging, wider against aliasing otherwise.
    """
    step = (stop - start) / count
    reach = max(TENT * step, 1.0)
    taps = min(int(np.ceil(2 * reach)), length)
    first, weights = np.empty(count, np.int64), np.empty((count, taps), np.float32)
    for i in range(count):
        centre = min(max(start + (i + 0.5) * step - 0.5, 0), length - 1)
        first[i] = min(max(int(np.floor(centre - reach)) + 1, 0), length - taps)
        total = 0.0
        for tap in range(taps):
            weights[i, tap] = max(reach - abs(first[i] + tap - centre), 0)
            total += weights[i, tap]
        for tap in range(taps):
            weights[i, tap] /= total
    return first, weights


@jit
def _filter(
    rows: Array, channels: int, top: Integers, down: Floats, left: Integers, across: Floats
) -> Floats:
    result = np.empty((len(top), len(left) * channels), np.float32)
    line = np.empty(rows.shape[1], np.float32)
    for i in range(len(top)):
        line[:] = 0
        for tap in range(down.shape[1]):
            row, weight = rows[top[i] + tap], down[i, tap]
            for k in range(len(line)):
                line[k] += weight * np.float32(row[k])
        for j in range(len(left)):
            for channel in range(channels):
                total = np.float32(0)
                for tap in range(across.shape[1]):  # unsigned, to spare the test for wrap-around
                    total += across[j, tap] * line[np.uint64((left[j] + tap) * channels + channel)]
                result[i, j * channels + channel] = total
    return result


def resample(pixels: Array, covers: Window, part: Window, size: tuple[int, int]) -> Floats:
    """`part` of an array that `covers` a window, in `size` columns and rows.

    Pillow's resize takes several times as long, and rounds between its two passes, so that a
    turned image gives other values.
    """
    height, width = pixels.shape[:2]
    across, down = width / covers.width, height / covers.height
    rows = _taps((part.top - covers.top) * down, (part.bottom - covers.top) * down, size[1], height)
    columns = _taps(
        (part.left - covers.left) * across, (part.right - covers.left) * across, size[0], width
    )
    flat = pixels.reshape(height, -1)
    result = _filter(flat, flat.shape[1] // width, *rows, *columns)
    return result.reshape(size[1], size[0], *pixels.shape[2:])


def sample(image: Image.Image, window: Window, step: float) -> Floats:
    """The RGB of a window in the image, about `step` stored pixels apart."""
    read = window.grown(max(TENT * step, 1)).within(Window.whole(image))
    corners = int(read.left), int(read.top), math.ceil(read.right), math.ceil(read.bottom)
    pixels = np.asarray(image if corners == Window.whole(image) else image.crop(corners))
    return resample(pixels, Window(*corners), window, window.grid(step))
