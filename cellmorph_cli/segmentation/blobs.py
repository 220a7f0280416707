"""Candidates for mitoses in H&E tissue: dark blobs. Also the region step that cuts one out.

Haematoxylin absorbs red and eosin hardly does, so condensed chromatin is darkest in that channel.
Sizes are in pixels, and suit 0.25 to 0.5 µm per pixel.
"""

import weakref
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes, Flags, Floats
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.distance import depth
from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.tissue import FAINTEST, NEIGHBOURS, TissuePatch, Tones

VERSION = 1

DARKEST = 0.005  # the share of the pixels that a blob's darkest spot must be among
SPOT_SPACING = 7  # pixels of the halved image
REACH = 36  # from a patch's centre to its sides
GROWTH = 0.25  # a candidate's outline, on the way from its spot's red to its surroundings'
OUTLINE = 0.35  # the same for the mask that descriptors read
SMALLEST, LARGEST = 30, 3000  # areas
BAND = 8


class Tile(NamedTuple):
    rgb: Bytes  # mirrored outwards by REACH
    spots: list[tuple[int, int]]  # x and y, darkest first
    tones: Tones

    def around(self, x: int, y: int) -> Bytes:
        return np.ascontiguousarray(self.rgb[y : y + 2 * REACH + 1, x : x + 2 * REACH + 1])


def find_blobs(image: Image.Image) -> list[Box]:
    """The candidates, darkest first. Each is grown from a spot that no darker one has covered."""
    tile, boxes = _tile(image), []
    taken = np.zeros(tile.rgb.shape[:2], bool)
    for x, y in tile.spots:
        if taken[y + REACH, x + REACH]:
            continue
        blob = grow(_red(tile.around(x, y)), (REACH, REACH), GROWTH)
        taken[y : y + len(blob), x : x + len(blob)] |= blob
        rows, columns = np.nonzero(blob)
        rows, columns = rows + y - REACH, columns + x - REACH
        real = (rows >= 0) & (rows < image.height) & (columns >= 0) & (columns < image.width)
        if SMALLEST <= np.count_nonzero(real) <= LARGEST:
            rows, columns = rows[real], columns[real]
            left, top = int(columns.min()), int(rows.min())
            boxes.append(Box(left, top, int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1))
    return list(dict.fromkeys(boxes))


def cut(image: Image.Image, box: Box | None, resolution: float | None) -> TissuePatch:
    """A square around the box's centre, with the blob of the box's darkest pixel as its mask."""
    left, top, width, height = box or Box(0, 0, *image.size)
    tile = _tile(image)
    rgb = tile.around(left + width // 2, top + height // 2)
    red, offsets = _red(rgb), abs(np.arange(-REACH, REACH + 1))
    # The ellipse in the box, for a corner may hold a darker neighbour.
    boxed = np.hypot(offsets[:, None] / height, offsets / width) <= 0.5
    row, column = divmod(int(np.where(boxed, red, np.inf).argmin()), len(red))
    blob = grow(red, (row, column), OUTLINE)
    mask = np.where(blob, NUCLEUS, CYTOPLASM * (depth(~blob) <= BAND)).astype(np.uint8)
    clearance = min(left, top, image.width - left - width, image.height - top - height)
    return TissuePatch(rgb, resolution, mask, tones=tile.tones, clearance=clearance)


def grow(red: Floats, spot: tuple[int, int], share: float) -> Flags:
    """The pixels joined to `spot` that are less than `share` of the way to the surroundings."""
    surroundings = np.partition(red[::2, ::2], 900, axis=None)[900]
    parts = ndimage.label(red <= red[spot] + share * max(surroundings - red[spot], 0), NEIGHBOURS)[0]
    return parts == parts[spot]


def _red(rgb: Bytes) -> Floats:
    return blur(rgb[..., 0].astype(np.float32), 1.0)


_latest: tuple[weakref.ref[Image.Image], Tile] | None = None


def _tile(image: Image.Image) -> Tile:
    """Surveyed once for all the candidates of an image, which come one after another."""
    global _latest
    latest = _latest
    if latest is None or latest[0]() is not image:
        latest = _latest = weakref.ref(image), _survey(image)
    return latest[1]


def _survey(image: Image.Image) -> Tile:
    planes = [blur(np.asarray(band, np.float32), 1.0) for band in image.reduce(2).split()]
    counts = [np.bincount((p + 0.5).astype(np.uint8).ravel(), minlength=256) for p in planes]
    red = planes[0]
    dark, median = np.quantile(red, [DARKEST, 0.5])
    lowest = (red == ndimage.minimum_filter(red, SPOT_SPACING)) & (red <= median - FAINTEST)
    rows, columns = np.nonzero(lowest)
    order = np.argsort(red[lowest], kind="stable")
    levels = red[lowest][order]
    spots = [(2 * int(columns[k]), 2 * int(rows[k])) for k in order[levels <= dark]]
    rgb = np.pad(np.asarray(image), ((REACH, REACH), (REACH, REACH), (0, 0)), "symmetric")
    return Tile(rgb, spots, Tones(np.cumsum(counts, axis=1) / red.size, levels))
