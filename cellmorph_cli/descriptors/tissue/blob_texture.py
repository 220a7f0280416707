"""Edges, ridges and curvature in and around a blob, from Gaussian derivatives of its red."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.tissue import ZONES, lightness, zone_moments
from cellmorph_cli.jit import jit

VERSION = 1
SIGMAS = (0.8, 1.6, 3.2)
MAPS = ("gradient", "trough", "crest", "convexity", "concavity", "twist")


def names() -> list[str]:
    return [
        f"{zone}_s{sigma:g}_{name}_{moment}"
        for moment in ("mean", "deviation")
        for zone in ZONES
        for sigma in SIGMAS
        for name in MAPS
    ]


def describe(patch: Patch) -> Floats:
    red = patch.derive(lightness)[0]
    # The logarithm brings out the grain of dark chromatin.
    red = np.log(np.maximum(red + np.float32(0.5), np.float32(0.05)))
    maps = np.concatenate([invariants(blur(red, sigma)) * sigma for sigma in SIGMAS])
    return np.arcsinh(100 * zone_moments(patch, maps)[:2]).ravel()


@jit
def invariants(plane: Floats) -> Floats:
    """The MAPS, which turn with the image.

    With w along the gradient and v across it: L_w, the Hessian's larger eigenvalue and its negated
    smaller one where positive, L_vv where positive and where negative, and |L_vw|.
    """
    height, width = plane.shape
    maps = np.zeros((6, height, width), np.float32)  # the border stays 0
    half, zero = np.float32(0.5), np.float32(0)
    for row in range(1, height - 1):
        up, here, down = plane[row - 1], plane[row], plane[row + 1]
        for k in range(width - 2):
            x, y = half * (here[k + 2] - here[k]), half * (down[k + 1] - up[k + 1])
            xx = here[k] + here[k + 2] - here[k + 1] - here[k + 1]
            yy = up[k + 1] + down[k + 1] - here[k + 1] - here[k + 1]
            xy = half * half * (down[k + 2] + up[k] - down[k] - up[k + 2])
            square = x * x + y * y + np.float32(1e-12)
            mean, excess = half * (xx + yy), half * (xx - yy)
            radius = np.sqrt(excess * excess + xy * xy)
            vv = (xx * y * y - (xy + xy) * x * y + yy * x * x) / square
            maps[0, row, k + 1] = np.sqrt(square)
            maps[1, row, k + 1] = max(mean + radius, zero)
            maps[2, row, k + 1] = max(radius - mean, zero)
            maps[3, row, k + 1] = max(vv, zero)
            maps[4, row, k + 1] = max(-vv, zero)
            maps[5, row, k + 1] = abs(x * y * (xx - yy) + xy * (y * y - x * x)) / square
    return maps
