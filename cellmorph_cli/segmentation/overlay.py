"""A mask's edges drawn on its image."""

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes
from cellmorph_cli.segmentation.agreement import regions

COLOURS = {"cell": (0, 170, 60), "nucleus": (255, 230, 0)}  # neither occurs in a blood stain


def overlay(image: Image.Image, mask: Bytes) -> Image.Image:
    drawn, inside = np.array(image), regions(mask)
    width = 1 + int(np.sqrt(np.count_nonzero(mask)) / 150)
    for name, colour in COLOURS.items():
        drawn[inside[name] & ~ndimage.binary_erosion(inside[name], iterations=width)] = colour
    return Image.fromarray(drawn)
