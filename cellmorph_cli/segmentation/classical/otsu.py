"""The baseline: two thresholds on the green channel (Otsu 1979), cleaned up by morphology."""

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes, Flags
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS


def thresholds(grey: Bytes) -> tuple[int, int]:
    """The last tones of the dark and the middle class. They maximise Σ (Σ tones)² / pixels."""
    counts = np.bincount(grey.ravel(), minlength=256).astype(float)
    pixels, tones = counts.cumsum(), (counts * np.arange(256)).cumsum()
    spread = (
        (tones**2 / np.maximum(pixels, 1))[:, None]
        + (tones - tones[:, None]) ** 2 / np.maximum(pixels - pixels[:, None], 1)
        + (tones[-1] - tones) ** 2 / np.maximum(pixels[-1] - pixels, 1)
    )
    dark, middle = divmod(int(np.triu(spread, 1).argmax()), 256)
    return dark, middle


def central_mask(cell: Flags, nucleus: Flags, box: Box | None) -> Bytes:
    """Open and fill thresholded regions, and keep the one nearest the box's or image's centre."""
    height, width = cell.shape
    box = box or Box(0, 0, width, height)
    labels, count = ndimage.label(
        ndimage.binary_opening(ndimage.binary_fill_holes(cell | nucleus), iterations=2)
    )
    if not count:
        return np.zeros(cell.shape, np.uint8)
    rows, columns = np.nonzero(labels)
    distance = np.hypot(rows - box.top - box.height / 2, columns - box.left - box.width / 2)
    chosen = labels == labels[rows[distance.argmin()], columns[distance.argmin()]]
    nucleus = ndimage.binary_opening(nucleus, iterations=2)
    return (chosen * np.where(nucleus, NUCLEUS, CYTOPLASM)).astype(np.uint8)


def image_mask(image: Image.Image, box: Box | None, resolution: float | None) -> Bytes:
    green = ndimage.uniform_filter(np.asarray(image.getchannel("G")), 3)
    if green.min() == green.max():
        return np.zeros_like(green)
    dark, middle = thresholds(green)
    return central_mask(green <= middle, green <= dark, box)
