"""The region step of the blood preset: one cell, balanced, scaled and segmented.

The pixel classifier looks twice. An overview gives the background, the scale, the red cells'
colour and the place of the cell; a close-up gives its outline and nucleus.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes, Flags, Floats
from cellmorph_cli.errors import CellmorphError, NotACellError
from cellmorph_cli.imaging.balance import balanced
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS, Patch
from cellmorph_cli.imaging.window import Window, resample, sample
from cellmorph_cli.segmentation.fields import find_cells, measure_resolution
from cellmorph_cli.segmentation.view import NEIGHBOURS, View, look

VERSION = 1

OVERVIEW, CLOSE_UP = 48, 64  # samples a side
# Lengths in µm.
OVERVIEW_SIDE = 36.0
WIDEST_PORTRAIT = 50.0  # a wider picture is a field
SMALLEST_CLOSE_UP = 12.0
SPREAD = 3.0  # how far from the centre a cell still counts as central
MARGIN = 0.6
CLOSE_UP_ROOM = 1.45  # its side over the cell's

# CellaVision's pictures are about 360 pixels a side and state no resolution. Theirs is known
# better than red cells can tell it, whose size differs from patient to patient.
CELLAVISION_SIDES, CELLAVISION_RESOLUTION = range(355, 371), 0.0986


@dataclass(frozen=True, eq=False)
class Leukocyte:
    """A segmented cell. Its planes cover `window` and are positive inside their region."""

    window: Window
    cell: Floats
    nucleus: Floats
    extent: Window  # of the cell; of the middle of the picture if there is none
    resolution: float  # µm per stored pixel, stated or estimated
    white: Floats
    red_cells: Floats | None

    def mask(self, part: Window, size: tuple[int, int]) -> Bytes:
        """BACKGROUND, CYTOPLASM or NUCLEUS over part of the window, in `size` columns and rows."""
        cell = resample(self.cell, self.window, part, size) > 0
        nucleus = resample(self.nucleus, self.window, part, size) > 0
        return cell * (np.uint8(CYTOPLASM) + nucleus * np.uint8(NUCLEUS - CYTOPLASM))


def cut(
    image: Image.Image, box: Box | None, resolution: float | None, scale: float = 0.15
) -> Patch:
    """The cell at the centre of the box or image, on white, at `scale` µm per pixel."""
    found = segment(image, box, resolution)
    part = found.extent.grown(MARGIN / found.resolution).within(found.window)
    step = scale / found.resolution
    rgb = balanced(sample(image, part, step), found.white)
    return Patch(rgb, scale, found.mask(part, part.grid(step)), found.red_cells)


def image_mask(image: Image.Image, box: Box | None, resolution: float | None) -> Bytes:
    """The same cell's mask in the image's own pixels."""
    found = segment(image, box, resolution)
    part = found.window.box
    mask = Image.new("L", image.size)
    mask.paste(Image.fromarray(found.mask(Window(*part.corners), part[2:])), part[:2])
    return np.asarray(mask)


def segment(image: Image.Image, box: Box | None, resolution: float | None) -> Leukocyte:
    """Find the cell. Raises NotACellError for a field with several white cells and no box."""
    whole = Window.whole(image)
    target = Window(*box.corners).within(whole) if box else whole
    if min(target.width, target.height) <= 0:
        raise CellmorphError(f"the box {box} lies outside the image; correct it")
    overview, scale = _survey(image, target if box else None, resolution)
    rough = overview.cell_at(*target.centre, SPREAD / scale)
    extent = None if rough is None else overview.extent(rough)

    if box is None and _may_be_field(image, extent, scale):
        field_scale = resolution or measure_resolution(image) or scale
        cells = find_cells(image, field_scale)
        if len(cells) > 1 and _may_be_field(image, extent, field_scale):
            raise NotACellError(
                f"a field with {len(cells)} white cells, not a picture of one; "
                "find them with `cellmorph detect`, or give a box"
            )
        if len(cells) == 1 and not _is_central(extent, whole, field_scale):
            return segment(image, cells[0].box, resolution)
    if extent is None or min(extent.within(target).width, extent.within(target).height) <= 0:
        extent = Window.around(*target.centre, SMALLEST_CLOSE_UP / CLOSE_UP_ROOM / scale)

    view, cell = _close_up(image, extent, overview.white, scale)
    if cell is None:
        cell, extent = np.zeros(view.rgb.shape[:2], bool), view.window
    else:
        cell, extent = _filled(cell), view.extent(cell)
    # The classifier's own odds place the edge between samples, wherever they agree with `cell`.
    odds = view.evidence.cell
    plane = np.where((odds > 0) == cell, odds, np.where(cell, np.float32(2), np.float32(-2)))
    return Leukocyte(
        view.window, plane, view.evidence.nucleus, extent, scale, view.white, overview.red_cells()
    )


def _survey(image: Image.Image, box: Window | None, resolution: float | None) -> tuple[View, float]:
    """The overview, and µm per stored pixel."""
    centre = (box or Window.whole(image)).centre

    def overview(side: float) -> View:
        side = min(side, max(image.size))
        return look(image, Window.around(*centre, side), side / OVERVIEW)

    if resolution:
        return overview(OVERVIEW_SIDE / resolution), resolution
    side: float = min(image.size)
    if box:
        side = min(side, max(3.5 * max(box.width, box.height), CELLAVISION_SIDES[-1]))
    view = overview(side)
    estimate = view.resolution() or OVERVIEW_SIDE / side
    if _is_cellavision(image) and 0.75 < estimate / CELLAVISION_RESOLUTION < 1.33:
        return view, CELLAVISION_RESOLUTION
    better = min(OVERVIEW_SIDE / estimate, max(image.size))
    if not 0.7 < better / side < 1.5:
        view = overview(better)
        estimate = view.resolution() or estimate
    return view, estimate


def _is_cellavision(image: Image.Image) -> bool:
    return all(side in CELLAVISION_SIDES for side in image.size)


def _is_central(extent: Window | None, whole: Window, scale: float) -> bool:
    return extent is not None and extent.grown(SPREAD / scale).holds(*whole.centre)


def _may_be_field(image: Image.Image, extent: Window | None, scale: float) -> bool:
    """False for what looks like a portrait: small, nearly square, and with a cell in the middle."""
    if scale == CELLAVISION_RESOLUTION and _is_cellavision(image):
        return False
    return (
        max(image.size) * scale > WIDEST_PORTRAIT
        or max(image.size) > 1.25 * min(image.size)
        or not _is_central(extent, Window.whole(image), scale)
    )


def _close_up(
    image: Image.Image, extent: Window, white: Floats, scale: float
) -> tuple[View, Flags | None]:
    """Look again, and once more if the cell turns out to run out of the view."""
    centre, whole = extent.centre, Window.whole(image)
    for _ in range(2):
        side = max(CLOSE_UP_ROOM * max(extent.width, extent.height), SMALLEST_CLOSE_UP / scale)
        view = look(image, Window.around(*extent.centre, side), side / CLOSE_UP, white)
        cell = view.cell_at(*centre, SPREAD / scale)
        if cell is None:
            break
        extent = view.extent(cell)
        needed = extent.grown(view.step / 2).within(whole)
        if needed.within(view.window) == needed:
            break
    return view, cell


def _filled(cell: Flags) -> Flags:
    """With its vacuoles."""
    framed = np.ones((cell.shape[0] + 2, cell.shape[1] + 2), bool)
    framed[1:-1, 1:-1] = ~cell
    return ndimage.label(framed, NEIGHBOURS)[0][1:-1, 1:-1] != 1
