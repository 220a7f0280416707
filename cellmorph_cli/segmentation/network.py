"""A small convolutional pixel classifier: a U-Net (Ronneberger et al. 2015) of four levels.

training/segmentation/fit.py makes its weights. It was trained at 0.17 to 1.2 µm per pixel.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Bytes, Floats

WEIGHTS = Path(__file__).with_name("network.npz")
LEVELS = 4
GRAIN = 2**LEVELS  # a picture's sides are multiples of this


class Evidence(NamedTuple):
    """Planes of the picture's size. The first four are log odds."""

    cell: Floats  # a white cell, erythroblast or platelet, against red cell or glass
    nucleus: Floats  # against cytoplasm
    core: Floats  # deep inside a cell; the cores of touching cells lie apart
    red: Floats  # a red cell, against all else
    log_resolution: Floats  # of µm per pixel, from the size of the red cells nearby


@cache
def _weights() -> dict[str, Floats]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def _convolve(x: Floats, name: str, stride: int = 1) -> Floats:
    """One layer on height × width × channels, as a product of windows and kernel."""
    kernel, bias = _weights()[name], _weights()[f"{name}_bias"]
    size, (height, width, channels) = len(kernel), x.shape
    if size > 1:
        padded = np.zeros((height + 2, width + 2, channels), np.float32)
        padded[1:-1, 1:-1] = x
        row, column, item = padded.strides
        height, width = height // stride, width // stride
        strides = stride * row, stride * column, row, item
        x = np.ndarray((height, width, size, size * channels), np.float32, padded, 0, strides)
    y = x.reshape(height * width, -1) @ kernel.reshape(-1, len(bias))
    y += bias
    return y.reshape(height, width, -1)


def _layer(x: Floats, name: str, stride: int = 1) -> Floats:
    y = _convolve(x, name, stride)
    return np.maximum(y, 0, out=y)


def _forward(x: Floats) -> Floats:
    """Planes of glass, red cell, cytoplasm, nucleus, core and log resolution."""
    skips = []
    for level in range(LEVELS):
        x = _layer(_layer(x, f"down{level}", 2), f"encode{level}")
        skips.append(x)
    for level in reversed(range(LEVELS - 1)):
        x = _convolve(x, f"up{level}").repeat(2, axis=1).repeat(2, axis=0)
        x = _layer(x + skips[level], f"decode{level}")
    height, width, _ = x.shape
    x = _convolve(x, "head").reshape(height, width, -1, 2, 2)  # each gives 2 × 2 pixels
    return x.transpose(2, 0, 3, 1, 4).reshape(-1, 2 * height, 2 * width)


def _upright(green: Bytes) -> tuple[int, int, bool]:
    """The steps along rows and columns, and the transposition, that lay a picture's centre of
    mass in one fixed octant. All eight turns and mirror images of it then look the same."""
    down, across = (
        float(sums @ (np.arange(len(sums)) - (len(sums) - 1) / 2))
        for sums in (green.sum(axis=1), green.sum(axis=0))
    )
    return (1 if down >= 0 else -1), (1 if across >= 0 else -1), abs(down) > abs(across)


def classify(rgb: Bytes, white: Floats) -> Evidence:
    """What each pixel shows, given the colour of the background."""
    down, across, transposed = _upright(rgb[..., 1])
    rgb = rgb[::down, ::across].swapaxes(0, int(transposed))
    height, width, _ = rgb.shape
    if height % GRAIN or width % GRAIN:
        rgb = np.pad(rgb, ((0, -height % GRAIN), (0, -width % GRAIN), (0, 0)), "symmetric")
    planes = _forward(np.maximum(1 - rgb / white, -0.25))[:, :height, :width]
    planes = np.ascontiguousarray(planes.swapaxes(1, 1 + transposed)[:, ::down, ::across])
    glass, red, cytoplasm, nucleus = np.exp(np.clip(planes[:4], -40, 40))
    cell = cytoplasm + nucleus
    return Evidence(
        np.log(cell / (glass + red)),
        planes[3] - planes[2],
        planes[4],
        np.log(red / (glass + cell)),
        planes[5],
    )
