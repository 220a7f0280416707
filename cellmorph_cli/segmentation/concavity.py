"""Fast-RVM thresholding: fit a histogram, and cut at the relevance vector in its deepest concavity.

One threshold on blueness finds the cell. A second, on the cell's own tones, finds its nucleus.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes, Floats
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.balance import background
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.learn.sparse_bayes import regress
from cellmorph_cli.segmentation.otsu import central_mask

BINS = 64
NOISE = 0.05  # of a bar's height
TAILS = 0.005  # the share of pixels at either end that the histogram leaves out
SIGMA = 2.0  # pixels
BLUE = 1.6  # in BLUE · blue − green, under which red cells come out near glass


def histogram(values: Floats) -> tuple[Floats, Floats]:
    """The bins' centres, and their counts over the mean count."""
    low, high = np.quantile(values, [TAILS, 1 - TAILS]).tolist()
    counts, edges = np.histogram(values, BINS, (low, max(high, low + 1e-3)))
    return (edges[:-1] + edges[1:]) / 2, counts / max(counts.mean(), 1 / BINS)


def concavities(heights: Floats, width: float) -> Floats:
    """How far the fitted curve lies under its convex hull, at each relevance vector; 0 elsewhere.

    The kernel is a Gaussian of `width` bins.
    """
    bins, depths = np.arange(len(heights)), np.zeros(len(heights))
    design = np.exp(-0.5 * np.square((bins[:, None] - bins) / width))
    model = regress(design, heights, NOISE)
    curve = design[:, model.relevant] @ model.weights + model.bias
    for at in model.relevant:
        left, right = bins[: at + 1, None], bins[at:]
        slopes = (curve[right] - curve[left]) / np.maximum(right - left, 1)
        depths[at] = (curve[left] + slopes * (at - left)).max() - curve[at]
    return depths


def deepest(centres: Floats, depths: Floats) -> float:
    """Without a concavity there is nothing to part, and all values lie below the threshold."""
    return float(centres[depths.argmax()]) if depths.max() > NOISE else np.inf


def transmission(image: Image.Image) -> Floats:
    """Rows × columns × RGB, with glass at 1."""
    rgb = np.asarray(image)
    if np.ptp(rgb) and (rgb == rgb[..., :1]).all():
        raise CellmorphError("this method needs a colour image; use --method otsu")
    return rgb / background(rgb)


def thresholded(light: Floats, box: Box | None) -> Bytes:
    red, green, blue = (ndimage.gaussian_filter(light[..., band], SIGMA) for band in range(3))
    blueness = BLUE * blue - green
    centres, counts = histogram(blueness)
    bluer_than_glass = centres > BLUE - 1
    cell = blueness > deepest(centres, concavities(2 * np.sqrt(counts), 2) * bluer_than_glass)
    cell = central_mask(cell, cell, box) > 0
    if not cell.any():
        return np.zeros(cell.shape, np.uint8)
    tones = red + green
    centres, counts = histogram(tones[cell])
    nucleus = cell & (tones < deepest(centres, concavities(np.log(counts + 0.01), 5)))
    return central_mask(cell, nucleus, box)


def image_mask(image: Image.Image, box: Box | None, resolution: float | None) -> Bytes:
    return thresholded(transmission(image), box)
