"""The blank border that a document, a screenshot or a turn leaves around a photograph.

Left in place, a white one would be taken for the slide's glass, and every colour would be wrong.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes, Flags, Floats
from cellmorph_cli.imaging.balance import background

TOLERANCE = 8  # grey levels between a border's channels, and between its pixels
GLANCE = 96  # pixels a side, at which most pictures are seen to have no border
SMALLEST_PHOTOGRAPH, THINNEST_BORDER = 0.1, 0.02  # shares of the picture
STRAIGHT = 0.012  # how far nine tenths of an edge may stray, over the picture's side
FRINGE = 4  # pixels of the photograph's edge that resampling and JPEG mix with the border
TURNS = np.radians(np.arange(0, 90, 1.0))


class Photograph(NamedTuple):
    image: Image.Image  # as large as it was, with bare glass in place of any border
    size: tuple[int, int]  # without the border


def without_border(image: Image.Image) -> Photograph:
    """A border is white, grey or black, reaches a corner, and leaves a rectangle at any angle."""
    whole = Photograph(image, image.size)
    corners = [(x, y) for x in (0, image.width - 1) for y in (0, image.height - 1)]
    colours = np.array([image.getpixel(corner) for corner in corners], np.int16)
    neutral = colours[np.ptp(colours, axis=1) <= TOLERANCE]
    if not len(neutral):
        return whole
    colour = neutral[neutral.sum(axis=1).argmax()]
    glance = np.asarray(image.resize((GLANCE, GLANCE), Image.Resampling.NEAREST))
    if _rectangle(_inside(glance, colour), image.size) is None:
        return whole
    pixels = np.array(image)
    inside = _inside(pixels, colour)
    if (sides := _rectangle(inside, image.size)) is None:
        return whole
    kept = ndimage.minimum_filter(inside, 2 * FRINGE + 1)
    if not kept.any():
        return whole
    pixels[~kept] = background(pixels[kept])
    return Photograph(Image.fromarray(pixels), (round(sides[0]), round(sides[1])))


def _inside(pixels: Bytes, colour: Bytes) -> Flags:
    """All but the stretches of `colour` that reach a corner."""
    stretches, _ = ndimage.label((abs(pixels - colour) <= TOLERANCE).all(axis=2))
    at_corners = stretches[[0, 0, -1, -1], [0, -1, 0, -1]]
    inside = ~np.isin(stretches, at_corners[at_corners > 0])
    return ndimage.maximum_filter(ndimage.minimum_filter(inside, 5), 5)  # less JPEG's specks


def _rectangle(inside: Flags, size: tuple[int, int]) -> Floats | None:
    """The sides of a rectangle whose edges part `inside` from the border, if any."""
    share = inside.mean()
    if not SMALLEST_PHOTOGRAPH < share < 1 - THINNEST_BORDER:
        return None
    edge = np.argwhere(inside & ~ndimage.binary_erosion(inside))[:, ::-1] + 0.5
    edge = edge[:: 1 + len(edge) // 300] * np.divide(size, inside.shape[::-1])
    axes = np.array([[np.cos(TURNS), -np.sin(TURNS)], [np.sin(TURNS), np.cos(TURNS)]])
    # For each turn, the rectangle around the edge; and how far the edge lies from its sides.
    along = np.tensordot(edge, axes, 1)
    low, high = np.quantile(along, [0.02, 0.98], axis=0)
    margin = 1.5 * max(np.divide(size, inside.shape[::-1]))
    is_cut = ((edge > margin) & (edge < np.subtract(size, margin))).all(axis=1)
    if not is_cut.any():
        return None
    gaps = np.minimum(abs(along - low), abs(along - high)).min(axis=1)[is_cut]
    best = gaps.mean(axis=0).argmin()
    straight = np.mean(gaps[:, best] <= STRAIGHT * min(size))
    return (high - low)[:, best] + 1 if straight >= 0.9 else None
