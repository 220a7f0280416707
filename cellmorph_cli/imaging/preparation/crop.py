"""The region step that takes the cell's box as it is, or else the whole image."""

import numpy as np
from PIL import Image

from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.patch import Patch

VERSION = 1

# A box and a whole image of one cell give different values, so the recipe records which was used.
FRAMING_MATTERS = True


def cut(image: Image.Image, box: Box | None, resolution: float | None) -> Patch:
    return Patch(np.asarray(image.crop(box.corners) if box else image), resolution)
