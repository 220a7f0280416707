"""The region step of the blood preset: one cell, balanced, scaled and segmented."""

import numpy as np
from PIL import Image

from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS, Patch
from cellmorph_cli.segmentation import contour

VERSION = 1


def cut(
    image: Image.Image, box: Box | None, resolution: float | None, scale: float = 0.15
) -> Patch:
    """The cell at the centre of the box or image, at `scale` µm per pixel."""
    if resolution is None:
        guess = {363: 0.0986, 369: 0.0986, 400: 0.0707, 480: 0.07}
        resolution = guess.get(image.height, 34 / min(image.size))
    box = box or Box(0, 0, *image.size)
    x, y, half = box.left + box.width / 2, box.top + box.height / 2, 14 / resolution
    white = contour.background(np.asarray(image.reduce(2)))
    view = Image.new("RGB", (round(2 * half),) * 2, tuple(int(v) for v in white))
    view.paste(image, (round(half - x), round(half - y)))
    small = np.asarray(view.resize((140, 140), Image.Resampling.BILINEAR))
    cell, nucleus, red = contour.trace(-np.log(np.maximum(small, 4) / white))
    size = (round(28 / scale),) * 2
    rgb = np.asarray(view.resize(size, Image.Resampling.BILINEAR)) * (255 / white)
    mask = np.where(nucleus, NUCLEUS, cell * CYTOPLASM).astype(np.uint8)
    mask = np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))
    rows, columns = np.nonzero(mask) if mask.any() else ([size[0] // 2],) * 2
    window = np.s_[
        max(np.min(rows) - 4, 0) : np.max(rows) + 5,
        max(np.min(columns) - 4, 0) : np.max(columns) + 5,
    ]
    rgb = rgb[window].clip(0, 255).round().astype(np.uint8)
    return Patch(rgb, scale, mask[window].copy(), 255 * np.exp(-red))
