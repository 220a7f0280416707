"""The low-resolution pixel map of Qiu et al. (2006): the grey image, shrunk to a fixed size."""

import numpy as np
from PIL import Image

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.colour import grey
from cellmorph_cli.imaging.patch import Patch

VERSION = 1


def names(width: int = 32, height: int = 32) -> list[str]:
    return [f"row{row}_column{column}" for row, column in np.ndindex(height, width)]


def describe(patch: Patch, width: int = 32, height: int = 32) -> Floats:
    """The mean tone of each cell of a grid, from 0 to 1, row by row."""
    image = Image.fromarray(patch.derive(grey)).convert("F")
    return np.asarray(image.resize((width, height), Image.Resampling.BOX)).ravel() / 255
