"""Two thresholds, each from an RVM's fit to a histogram: one for the cell, one for its nucleus."""

from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes, Flags, Floats
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.balance import background
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.segmentation.classical.concavity import threshold
from cellmorph_cli.segmentation.classical.otsu import central_mask

SIGMA = 2.0  # pixels
BLUE = 1.6  # in BLUE · blue − green, under which red cells come out near glass
PALE = 0.65  # the green that the threshold between stain and glass lies above
STRAY = 0.25  # of a lone cell's area: how much else may be stained
ROUND = 0.7  # of its area: the least that its inscribed circle covers, if no red cell touches it
AT_BORDER = 0.1  # of the border: how much a lone cell may cover


def around_box(
    method: Callable[[Floats, Box | None], Bytes], image: Image.Image, box: Box | None
) -> Bytes:
    """Apply `method` to the light, with glass at 1, within twice the box."""
    rgb, near = np.asarray(image), (slice(None), slice(None))
    if np.ptp(rgb) and (rgb == rgb[..., :1]).all():
        raise CellmorphError("this method needs a colour image; use --method otsu")
    if box:
        left, top = max(box.left - box.width // 2, 0), max(box.top - box.height // 2, 0)
        right, bottom = box.left + 3 * box.width // 2, box.top + 3 * box.height // 2
        near = slice(top, max(bottom, 0)), slice(left, max(right, 0))
        box = box._replace(left=box.left - left, top=box.top - top)
    mask = np.zeros(rgb.shape[:2], np.uint8)
    if rgb[near].size:
        mask[near] = method(rgb[near] / background(rgb[near]), box)
    return mask


def thresholded(light: Floats, box: Box | None) -> Bytes:
    red, green, blue = (ndimage.gaussian_filter(light[..., band], SIGMA) for band in range(3))
    stained = green < (threshold(green, above=PALE) or 0)
    cell = _central(stained, box)
    if not _is_alone(cell, stained):
        blueness = BLUE * blue - green
        cell = _central(blueness > (threshold(blueness, above=BLUE - 1) or np.inf), box)
    if not cell.any():
        return np.zeros(cell.shape, np.uint8)
    tones = green + red / 2
    dark = tones < (threshold(tones[cell], halving=True) or np.inf)
    return central_mask(cell, cell & (dark | ndimage.binary_closing(dark, iterations=2)), box)


def _central(region: Flags, box: Box | None) -> Flags:
    return central_mask(region, region, box) > 0


def _is_alone(cell: Flags, stained: Flags) -> bool:
    """Whether no red cells are in view. Then colour, which varies with the stain, is not needed."""
    border = np.concatenate([cell[0], cell[-1], cell[:, 0], cell[:, -1]])
    if border.mean() >= AT_BORDER or (stained & ~cell).sum() >= STRAY * cell.sum():
        return False
    return bool(np.pi * ndimage.distance_transform_edt(cell).max() ** 2 > ROUND * cell.sum())


def image_mask(image: Image.Image, box: Box | None, resolution: float | None) -> Bytes:
    return around_box(thresholded, image, box)
