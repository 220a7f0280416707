"""Classify pixels by colour with an extreme learning machine, fitted anew to each image.

It learns from the pixels that RVM thresholding is surest of, so no stain is built in.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes, Floats
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.patch import BACKGROUND, CYTOPLASM, NUCLEUS
from cellmorph_cli.imaging.regions import bounds
from cellmorph_cli.learn.classifiers.elm import Elm
from cellmorph_cli.learn.examples import Examples, guess
from cellmorph_cli.learn.wrappers.scaling import Scaled
from cellmorph_cli.segmentation.classical.otsu import central_mask
from cellmorph_cli.segmentation.classical.rvm_thresholds import around_box, thresholded

LEARNER = Scaled(Elm(units=64, gain=1.5, ridge=1e-3), "standard")
SAMPLES = 600  # pixels of each region
SIGMAS = (0.7, 2.0)  # pixels
DOUBT = 0.25  # of the cell's radius: the band around it that is not taken for background
ROOM = 0.8  # of the cell's radius: how far around it pixels are classified
EDGE = 1  # pixels of the other regions' edges that are not learned from


def pixel_features(light: Floats) -> Floats:
    """Pixels × (RGB at each scale, and the local deviation of green)."""
    colours = [ndimage.gaussian_filter(light, (sigma, sigma, 0)) for sigma in SIGMAS]
    detail = np.square(light[..., 1] - colours[-1][..., 1])
    planes = np.dstack([*colours, np.sqrt(ndimage.gaussian_filter(detail, SIGMAS[-1]))])
    return planes.reshape(-1, planes.shape[2]).astype(np.float32)


def classified(light: Floats, box: Box | None) -> Bytes:
    mask = thresholded(light, box)
    if not mask.any():
        return mask
    radius = np.sqrt(np.count_nonzero(mask) / np.pi)
    near = bounds(mask != BACKGROUND, round(ROOM * radius))
    rough, x, rng = mask[near], pixel_features(light[near]), np.random.default_rng(0)
    rows = []
    for tone, margin in (BACKGROUND, DOUBT * radius), (CYTOPLASM, EDGE), (NUCLEUS, EDGE):
        depth = ndimage.distance_transform_edt(rough == tone)
        sure = np.flatnonzero(depth > min(margin, depth.max() / 2))
        rows.append(rng.permutation(sure)[:SAMPLES])
    taught = np.concatenate(rows)
    classifier = LEARNER.fit(Examples.of(x[taught], rough.ravel()[taught]))
    mask[near] = guess(classifier, {"features": x}).reshape(rough.shape)
    return central_mask(mask != BACKGROUND, mask == NUCLEUS, box)


def image_mask(image: Image.Image, box: Box | None, resolution: float | None) -> Bytes:
    return around_box(classified, image, box)
