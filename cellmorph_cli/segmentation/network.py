"""A small convolutional pixel classifier: a U-Net (Ronneberger et al. 2015) of four levels.

training/segmentation/fit.py makes its weights. It was trained at 0.17 to 1.2 µm per pixel.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.jit import jit
from cellmorph_cli.segmentation.convolution import Layer, add_doubled, convolve

WEIGHTS = Path(__file__).with_name("network.npz")
LEVELS = 4
GRAIN = 2**LEVELS  # pictures are padded to multiples of this
OUTPUTS = 6  # glass, red cell, cytoplasm, nucleus, core, log resolution


class Evidence(NamedTuple):
    """Planes of the picture's size. The first four are log odds."""

    cell: Floats  # a white cell, erythroblast or platelet, against red cell or glass
    nucleus: Floats  # against cytoplasm
    core: Floats  # deep inside a cell; the cores of touching cells lie apart
    red: Floats  # a red cell, against all else
    log_resolution: Floats  # of µm per pixel, from the size of the red cells nearby


@cache
def _layers() -> dict[str, Layer]:
    with np.load(WEIGHTS) as stored:
        names = [name for name in stored.files if not name.endswith("_bias")]
        return {name: Layer.pack(stored[name], stored[f"{name}_bias"]) for name in names}


def _forward(x: Floats) -> Floats:
    layers, skips = _layers(), []
    for level in range(LEVELS):
        x = convolve(x, *layers[f"down{level}"], 2, 0.0)
        x = convolve(x, *layers[f"encode{level}"], 1, 0.0)
        skips.append(x)
    for level in reversed(range(LEVELS - 1)):
        add_doubled(skips[level], convolve(x, *layers[f"up{level}"], 1, -np.inf))
        x = convolve(skips[level], *layers[f"decode{level}"], 1, 0.0)
    return convolve(x, *layers["head"], 1, -np.inf)


def _upright(green: Floats) -> tuple[int, int, bool]:
    """The steps along rows and columns, and the transposition, that lay a picture's centre of
    mass in one fixed octant. All eight turns and mirror images of it then look the same."""
    down, across = (
        float(sums @ (np.arange(len(sums)) - (len(sums) - 1) / 2))
        for sums in (green.sum(axis=1), green.sum(axis=0))
    )
    return (1 if down >= 0 else -1), (1 if across >= 0 else -1), abs(down) > abs(across)


@jit
def _absorbed(rgb: Floats, white: Floats) -> Floats:
    """1 − light / white, mirrored out to a multiple of GRAIN, in a frame of zeros."""
    height, width, _ = rgb.shape
    x = np.zeros((height + -height % GRAIN + 2, width + -width % GRAIN + 2, 3), np.float32)
    for row in range(len(x) - 2):
        for column in range(x.shape[1] - 2):
            i = max(min(row, 2 * height - 1 - row), 0)
            j = max(min(column, 2 * width - 1 - column), 0)
            for c in range(3):
                x[row + 1, column + 1, c] = max(1 - rgb[i, j, c] / white[c], -0.25)
    return x


@jit
def _unfold(head: Floats, planes: Floats) -> None:
    """Each pixel of the last layer holds 2 × 2 pixels of every plane."""
    for plane in range(OUTPUTS):
        for row in range(planes.shape[1]):
            for column in range(planes.shape[2]):
                channel = 4 * plane + 2 * (row & 1) + (column & 1)
                planes[plane, row, column] = head[1 + (row >> 1), 1 + (column >> 1), channel]


def classify(rgb: Floats, white: Floats) -> Evidence:
    """What each pixel shows, given the colour of the background."""
    down, across, transposed = _upright(rgb[..., 1])
    planes = np.empty((OUTPUTS, *rgb.shape[:2]), np.float32)
    _unfold(
        _forward(_absorbed(rgb[::down, ::across].swapaxes(0, int(transposed)), white)),
        planes[:, ::down, ::across].swapaxes(1, 1 + transposed),
    )
    glass, red, cytoplasm, nucleus = np.exp(np.clip(planes[:4], -40, 40))
    cell = cytoplasm + nucleus
    return Evidence(
        np.log(cell / (glass + red)),
        planes[3] - planes[2],
        planes[4],
        np.log(red / (glass + cell)),
        planes[5],
    )
