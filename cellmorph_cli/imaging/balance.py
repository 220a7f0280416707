"""White balance: the colour of bare glass, and pixels relative to it."""

import numpy as np
from scipy import ndimage

from cellmorph_cli.arrays import Array, Bytes, Floats

UNLIT, DIM = 0.15, 0.45  # the brightest channel's share of the background's light


def background(rgb: Array) -> Floats:
    """The RGB of the slide between the cells, each value at least 1.

    Every blood stain absorbs green, so glass is what comes within 4% of the brightest green.
    The brightest twentieth is passed over as glare.
    """
    pixels = rgb.reshape(-1, 3)
    green = pixels[:, 1]
    rank = len(green) * 19 // 20
    glass = pixels.compress(green >= 0.96 * np.partition(green, rank)[rank], axis=0)
    return np.maximum(np.sort(glass, axis=0)[len(glass) // 2], 1).astype(np.float32)


def without_surround(rgb: Floats, white: Floats) -> Floats:
    """Bare glass in place of the black around an eyepiece's field, which looks like a nucleus.

    The lit field is convex, so if any of a picture lies outside it, a corner does.
    """
    corners = [0, 0, -1, -1], [0, -1, 0, -1]
    unlit = (rgb[corners] < UNLIT * white).all(axis=1)
    if not unlit.any():
        return rgb
    dim, _ = ndimage.label((rgb < DIM * white).all(axis=2))
    surround = ndimage.binary_dilation(np.isin(dim, dim[corners][unlit]), iterations=2)
    return np.where(surround[..., None], white, rgb)


def balanced(rgb: Array, white: Floats) -> Bytes:
    """The same pixels with `white` brought to (255, 255, 255)."""
    height, width, _ = rgb.shape
    rows = rgb.reshape(height, -1) * np.tile(255 / white, width)  # long rows vectorise
    return np.minimum(rows + 0.5, 255).astype(np.uint8).reshape(rgb.shape)
