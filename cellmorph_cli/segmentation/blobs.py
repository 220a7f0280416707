"""Candidates for mitoses in H&E tissue: dark blobs. Also the region step that cuts one out.

Haematoxylin absorbs red and eosin hardly does, so condensed chromatin is darkest in that channel.
Sizes are in pixels of RESOLUTION, to which every image is brought.
"""

import weakref
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes, Flags, Floats
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.distance import depth
from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.tissue import FAINTEST, NEIGHBOURS, TissuePatch, Tones

VERSION = 1

RESOLUTION = 0.25  # µm per pixel, as 40× scanners give
COARSEST = 1.1
FINEST_GRAIN = 0.8  # see `measure_resolution`; typically 0.53 at 40× and 1.19 at 20×
GLASS = 205  # no channel of bare glass is darker
LEAST_TISSUE = 0.1  # of an image, for its tones to be taken from the tissue alone
DARKEST = 0.005  # the share of the pixels that a blob's darkest spot must be among
SLACK = 0.02  # or this near to them, on the way to the median: one dark clump may fill that share
SPOT_SPACING = 7  # pixels of the halved image
REACH = 36  # from a patch's centre to its sides
SURROUNDINGS = 2 / 3  # the quantile of a patch's red that stands for them
GROWTH = 0.25  # a candidate's outline, on the way from its spot's red to its surroundings'
OUTLINE = 0.35  # the same for the mask that descriptors read
SMALLEST, LARGEST = 30, 3000  # areas
BAND = 8


class Tile(NamedTuple):
    size: tuple[int, int]
    rgb: Bytes  # mirrored outwards by REACH
    red: Floats  # halved and smoothed
    tissue: Flags  # likewise halved
    tones: Tones

    def around(self, x: int, y: int) -> Bytes:
        return np.ascontiguousarray(self.rgb[y : y + 2 * REACH + 1, x : x + 2 * REACH + 1])


def find_boxes(image: Image.Image, resolution: float | None) -> list[Box]:
    """The candidates, darkest first. Each is grown from a spot that no darker one has covered."""
    tile, boxes = _tile(image, resolution), []
    taken = np.zeros(tile.rgb.shape[:2], bool)
    for x, y in _spots(tile.red, tile.tissue):
        if taken[y + REACH, x + REACH]:
            continue
        blob = _grow(_red(tile.around(x, y)), (REACH, REACH), GROWTH)
        taken[y : y + len(blob), x : x + len(blob)] |= blob
        points = np.argwhere(blob)[:, ::-1] + (x - REACH, y - REACH)
        points = points[((points >= 0) & (points < tile.size)).all(axis=1)]
        if SMALLEST <= len(points) <= LARGEST:
            box = Box(*points.min(axis=0).tolist(), *(np.ptp(points, axis=0) + 1).tolist())
            boxes.append(_rescaled(box, tile.size, image.size))
    return list(dict.fromkeys(boxes))


def cut(image: Image.Image, box: Box | None, resolution: float | None) -> TissuePatch:
    """A square around the box's centre, with the blob of the box's darkest pixel as its mask."""
    tile = _tile(image, resolution)
    left, top, width, height = _rescaled(box or Box(0, 0, *image.size), image.size, tile.size)
    rgb = tile.around(left + width // 2, top + height // 2)
    red, offsets = _red(rgb), abs(np.arange(-REACH, REACH + 1))
    # The ellipse in the box, for a corner may hold a darker neighbour.
    boxed = np.hypot(offsets[:, None] / height, offsets / width) <= 0.5
    row, column = divmod(int(np.where(boxed, red, np.inf).argmin()), len(red))
    blob = _grow(red, (row, column), OUTLINE)
    mask = np.where(blob, NUCLEUS, CYTOPLASM * (depth(~blob) <= BAND)).astype(np.uint8)
    clearance = min(left, top, tile.size[0] - left - width, tile.size[1] - top - height)
    return TissuePatch(rgb, RESOLUTION, mask, tones=tile.tones, clearance=clearance)


def measure_resolution(image: Image.Image) -> float:
    """That of a 40× or a 20× scan, by the contrast of small dark spots over that of large ones."""
    red = np.asarray(image.getchannel("R").reduce(2), np.float32)
    fine, coarse = (
        np.cbrt(np.mean(np.maximum(blur(red, 2 * sigma) - blur(red, sigma), 0) ** 3))
        for sigma in (1.0, 4.0)
    )
    return 2 * RESOLUTION if fine > FINEST_GRAIN * coarse else RESOLUTION


def _spots(red: Floats, tissue: Flags) -> list[list[int]]:
    """The x and y of the local minima among the DARKEST pixels, darkest first."""
    dark, median = np.quantile(red[tissue], [DARKEST, 0.5])
    lowest = red == ndimage.minimum_filter(red, SPOT_SPACING)
    lowest &= red <= min(dark + SLACK * (median - dark), median - FAINTEST)
    return (2 * np.argwhere(lowest)[np.argsort(red[lowest], kind="stable"), ::-1]).tolist()


def _grow(red: Floats, spot: tuple[int, int], share: float) -> Flags:
    """The pixels joined to `spot` that are less than `share` of the way to the surroundings."""
    tones = red[::2, ::2].ravel()
    rank = int(SURROUNDINGS * len(tones))
    contrast = max(np.partition(tones, rank)[rank] - red[spot], 0)
    parts = ndimage.label(red <= red[spot] + share * contrast, NEIGHBOURS)[0]
    return parts == parts[spot]


def _red(rgb: Bytes) -> Floats:
    return blur(rgb[..., 0].astype(np.float32), 1.0)


def _rescaled(box: Box, old: tuple[int, int], new: tuple[int, int]) -> Box:
    """The least box that covers it, in the same image at another size."""
    left, top, right, bottom = box.corners
    left, top = left * new[0] // old[0], top * new[1] // old[1]
    right, bottom = -(-right * new[0] // old[0]), -(-bottom * new[1] // old[1])
    return Box(left, top, right - left, bottom - top)


_latest: tuple[weakref.ref[Image.Image], float | None, Tile] | None = None


def _tile(image: Image.Image, resolution: float | None) -> Tile:
    """Surveyed once for all the candidates of an image, which come one after another."""
    global _latest
    latest = _latest
    if latest is None or latest[0]() is not image or latest[1] != resolution:
        latest = _latest = weakref.ref(image), resolution, _survey(image, resolution)
    return latest[2]


def _survey(image: Image.Image, resolution: float | None) -> Tile:
    resolution = resolution or measure_resolution(image)
    if resolution > COARSEST:
        raise CellmorphError(
            f"{resolution:g} µm per pixel is too coarse to show a mitosis; "
            f"give images of {COARSEST:g} or finer, or correct the resolution"
        )
    width, height = (max(1, round(side * resolution / RESOLUTION)) for side in image.size)
    image = image.resize((width, height), Image.Resampling.BICUBIC)
    planes = [blur(np.asarray(band, np.float32), 1.0) for band in image.reduce(2).split()]
    tissue = np.minimum.reduce(planes) < GLASS
    tissue |= tissue.mean() < LEAST_TISSUE
    counts = [np.bincount((p[tissue] + 0.5).astype(np.uint8), minlength=256) for p in planes]
    tones = Tones(np.cumsum(counts, axis=1) / np.count_nonzero(tissue))
    rgb = np.pad(np.asarray(image), ((REACH, REACH), (REACH, REACH), (0, 0)), "symmetric")
    return Tile(image.size, rgb, planes[0], tissue, tones)
