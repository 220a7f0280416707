"""A small convolutional pixel classifier: a U-Net (Ronneberger et al. 2015) of four levels.

training/segmentation/fit.py defines and trains it. It was trained at 0.17 to 1.2 µm per pixel.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.networks import session, upright_pose
from cellmorph_cli.jit import jit

WEIGHTS = Path(__file__).with_name("network.onnx")
GRAIN = 16  # pictures are padded to multiples of this


class Evidence(NamedTuple):
    """Planes of the picture's size. The first four are log odds."""

    cell: Floats  # a white cell, erythroblast or platelet, against red cell or glass
    nucleus: Floats  # against cytoplasm
    core: Floats  # deep inside a cell; the cores of touching cells lie apart
    red: Floats  # a red cell, against all else
    log_resolution: Floats  # of µm per pixel, from the size of the red cells nearby


@jit
def _absorbed(rgb: Floats, white: Floats) -> Floats:
    """1 − light / white, as three planes, mirrored out to a multiple of GRAIN."""
    height, width, _ = rgb.shape
    x = np.empty((3, height + -height % GRAIN, width + -width % GRAIN), np.float32)
    for row in range(x.shape[1]):
        for column in range(x.shape[2]):
            i = max(min(row, 2 * height - 1 - row), 0)
            j = max(min(column, 2 * width - 1 - column), 0)
            for c in range(3):
                x[c, row, column] = max(1 - rgb[i, j, c] / white[c], -0.25)
    return x


def classify(rgb: Floats, white: Floats) -> Evidence:
    """What each pixel shows, given the colour of the background."""
    down, across, transposed = upright_pose(rgb[..., 1])
    upright = rgb[::down, ::across].swapaxes(0, int(transposed))
    [[padded]] = session(WEIGHTS).run(None, {"absorbed": _absorbed(upright, white)[None]})
    turned = padded[:, : upright.shape[0], : upright.shape[1]]
    # glass, red cell, cytoplasm, nucleus, core, log resolution
    planes = np.ascontiguousarray(turned.swapaxes(1, 1 + transposed)[:, ::down, ::across])
    glass, red, cytoplasm, nucleus = np.exp(np.clip(planes[:4], -40, 40))
    cell = cytoplasm + nucleus
    return Evidence(
        np.log(cell / (glass + red)),
        planes[3] - planes[2],
        planes[4],
        np.log(red / (glass + cell)),
        planes[5],
    )
