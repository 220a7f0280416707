"""The region step of the blood preset: one cell, balanced, scaled and segmented.

The pixel classifier looks twice. An overview gives the background, the scale and the place of
the cell; a close-up gives its outline and nucleus.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from cellmorph_cli.arrays import Bytes
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.balance import balanced
from cellmorph_cli.imaging.borders import Photograph, without_border
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.scene import Scene
from cellmorph_cli.imaging.window import Window, sample
from cellmorph_cli.segmentation.fields import find_cells, measure_resolution
from cellmorph_cli.segmentation.regions import SPREAD, Regions, close_up
from cellmorph_cli.segmentation.view import View, check_resolution, look

VERSION = 1

OVERVIEW = 48  # samples a side
SMALL_BOX, SURROUNDINGS = 100, 640  # stored pixels a side
# Lengths in µm.
OVERVIEW_SIDE = 36.0
WIDEST_PORTRAIT = 50.0  # a wider picture is a field
WIDEST_MEASURED = 42.0  # the overview underestimates anything wider
MARGIN = 0.6

# CellaVision's pictures are about 360 pixels a side and state no resolution. Theirs is known
# better than red cells can tell it, whose size differs from patient to patient.
CELLAVISION_SIDES, CELLAVISION_RESOLUTION = range(355, 371), 0.0986
# No other camera gives 363 to 365 pixels. The other side grows where a cell needs the room.
CELLAVISION_HEIGHTS, CELLAVISION_WIDEST = range(363, 366), 520


class Leukocyte(NamedTuple):
    regions: Regions
    resolution: float  # µm per stored pixel, stated or estimated
    image: Image.Image  # with glass in place of any blank border


def cut(
    image: Image.Image, box: Box | None, resolution: float | None, scale: float = 0.15
) -> Patch:
    """The cell at the centre of the box or image, on white, at `scale` µm per pixel."""
    return patch_of(segment(image, box, resolution), scale)


def patch_of(leukocyte: Leukocyte, scale: float) -> Patch:
    regions, resolution, image = leukocyte
    view = regions.view
    part = (regions.extent or view.window).grown(MARGIN / resolution).within(view.window)
    step = scale / resolution
    rgb = balanced(sample(image, part, step), view.white)
    scene = Scene(image, (regions.extent or part).centre, resolution, view.white)
    return Patch(rgb, scale, regions.mask(part, part.grid(step)), scene)


def image_mask(image: Image.Image, box: Box | None, resolution: float | None) -> Bytes:
    """The same cell's mask in the image's own pixels."""
    regions = segment(image, box, resolution).regions
    part = regions.view.window.box
    mask = Image.new("L", image.size)
    mask.paste(Image.fromarray(regions.mask(Window(*part.corners), part[2:])), part[:2])
    return np.asarray(mask)


def segment(image: Image.Image, box: Box | None, resolution: float | None) -> Leukocyte:
    """Find the cell. A field with several white cells is refused unless a box picks one."""
    check_resolution(resolution)
    return _segment(without_border(image), box, resolution)


def _segment(photograph: Photograph, box: Box | None, resolution: float | None) -> Leukocyte:
    image = photograph.image
    whole = Window.whole(image)
    target = Window(*box.corners).within(whole) if box else whole
    if not target.meets(whole):
        raise CellmorphError(f"the box {box} lies outside the image; correct it")
    overview, scale = _survey(photograph, target if box else None, resolution)
    rough = overview.cell_at(*target.centre, SPREAD / scale)
    extent = None if rough is None else overview.extent(rough)

    if box is None and _may_be_field(photograph, extent, scale, WIDEST_MEASURED):
        field_scale = resolution or measure_resolution(image) or scale
        cells = find_cells(image, field_scale)
        if len(cells) > 1 and _may_be_field(photograph, extent, field_scale, WIDEST_PORTRAIT):
            raise CellmorphError(
                f"a field with {len(cells)} white cells, not a picture of one; "
                "find them with `cellmorph detect`, or give a box"
            )
        misled = field_scale > 1.3 * scale or not _is_central(extent, whole, field_scale)
        if len(cells) == 1 and misled:
            return _segment(photograph, cells[0].box, resolution)
    if extent is None or not extent.meets(target):
        extent = Window.around(*target.centre, 2 * SPREAD / scale)
    point = target.centre if extent.holds(*target.centre) else extent.centre
    return Leukocyte(close_up(image, extent, point, overview.white, scale), scale, image)


def _survey(
    photograph: Photograph, box: Window | None, resolution: float | None
) -> tuple[View, float]:
    """The overview, and µm per stored pixel."""
    image, size = photograph
    centre = (box or Window.whole(image)).centre

    def overview(side: float) -> View:
        side = min(side, max(size))
        return look(image, Window.around(*centre, side), side / OVERVIEW)

    if box and not resolution and not _is_cellavision(size):
        resolution = _around_small_box(image, box)
    if resolution:
        return overview(OVERVIEW_SIDE / resolution), resolution
    side: float = min(size)
    if box:
        side = min(side, max(3.5 * max(box.width, box.height), CELLAVISION_SIDES[-1]))
    view = overview(side)
    estimate = view.resolution() or OVERVIEW_SIDE / side
    # Stacked or large red cells make the estimate too fine, so it only counts in a doubtful size.
    finest = 0 if _is_surely_cellavision(size) else 0.75
    if _is_cellavision(size) and finest < estimate / CELLAVISION_RESOLUTION < 1.33:
        return view, CELLAVISION_RESOLUTION
    better = min(OVERVIEW_SIDE / estimate, max(size))
    if not 0.7 < better / side < 1.5:
        view = overview(better)
        estimate = view.resolution() or estimate
    return view, estimate


def _around_small_box(image: Image.Image, box: Window) -> float | None:
    """A small box hints at no scale: it holds a cell at low power, or a part of one at high."""
    if max(box.width, box.height) >= SMALL_BOX:
        return None
    near = Window.around(*box.centre, SURROUNDINGS).within(Window.whole(image))
    return measure_resolution(image.crop(near.box.corners))


def _is_cellavision(size: tuple[int, int]) -> bool:
    return all(side in CELLAVISION_SIDES for side in size) or _is_surely_cellavision(size)


def _is_surely_cellavision(size: tuple[int, int]) -> bool:
    """Either way round. A side that has grown is 360 pixels and some eights."""
    short, long = sorted(size)
    grown = long % 8 == 0 and 360 < long <= CELLAVISION_WIDEST
    if short == 360:
        return long in CELLAVISION_HEIGHTS or (grown and long < 1.25 * short)
    return short in CELLAVISION_HEIGHTS and grown


def _is_central(extent: Window | None, whole: Window, scale: float) -> bool:
    return extent is not None and extent.grown(SPREAD / scale).holds(*whole.centre)


def _may_be_field(
    photograph: Photograph, extent: Window | None, scale: float, widest: float
) -> bool:
    """False for what looks like a portrait: small, nearly square, and with a cell in the middle."""
    image, size = photograph
    if scale == CELLAVISION_RESOLUTION and _is_cellavision(size):
        return False
    return (
        max(size) * scale > widest
        or max(size) > 1.25 * min(size)
        or not _is_central(extent, Window.whole(image), scale)
    )
