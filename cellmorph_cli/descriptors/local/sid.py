"""Scale-invariant descriptors on a regular grid (Kokkinos and Yuille 2008): local vectors.

Around each point the image is sampled on a log-polar grid, smoothed in proportion to the radius.
Turning or scaling the image shifts that grid, which leaves the Fourier magnitudes of its radial
and angular derivatives alone: exactly for a turn by whole rays, and for a scaling as far as the
structure stays between the first and the last ring. Unchanged by brightness and contrast.
"""

from functools import cache

import numpy as np

from cellmorph_cli.arrays import Array, Bytes
from cellmorph_cli.descriptors.local.local_grid import POSITION, grid, local_block
from cellmorph_cli.descriptors.local.sift_histogram import unit_rows
from cellmorph_cli.imaging.neighbourhood import TONE, UNIT, apply_bank, circle, plane
from cellmorph_cli.imaging.patch import Patch

VERSION = 1
LOCAL = True
RINGS, RAYS = 7, 12
SIGMA_PER_RADIUS = 0.2
CHANNELS = ("outward", "inward", "anticlockwise", "clockwise")  # the way that it gets brighter
# The low frequencies, less those that repeat another because the samples are real.
FREQUENCIES = [(s, a) for s in range(3) for a in range(-4, 5) if s > 0 or a >= 0]


def names(
    smallest: float = 6, largest: float = 30, spacing: float = 5, cap: int = 300
) -> list[str]:
    return POSITION + [f"{way}_scale{s}_angle{a}" for way in CHANNELS for s, a in FREQUENCIES]


def describe(
    patch: Patch, smallest: float = 6, largest: float = 30, spacing: float = 5, cap: int = 300
) -> Bytes:
    shape = patch.rgb.shape[:2]
    x, y = (np.floor(axis + 0.5).astype(np.intp) for axis in grid(shape, spacing, largest / 2, cap))
    rings = []
    for radius in np.geomspace(smallest / 2, largest / 2, RINGS).tolist():
        tones = plane(patch, SIGMA_PER_RADIUS * radius)
        differences = apply_bank(tones, circle(radius, RAYS))[:, y, x]
        rings.append(differences / UNIT + tones[y, x] / TONE)
    polar = np.transpose(rings, (2, 0, 1))  # points × rings × rays
    radial = np.diff(polar, axis=1)
    angular = (np.roll(polar, -1, axis=2) - polar)[:, 1:]
    channels = np.maximum(np.stack([radial, -radial, angular, -angular], axis=1), 0)
    spectra = np.abs(channels.reshape(len(x) * len(CHANNELS), -1) @ _fourier_basis())
    # The root keeps the zero frequencies from swamping the rest, and within a byte.
    return local_block(shape, x, y, unit_rows(np.sqrt(spectra.reshape(len(x), -1))))


@cache
def _fourier_basis() -> Array:
    ring, ray = np.indices((RINGS - 1, RAYS)).reshape(2, -1, 1)
    scale, angle = np.transpose(FREQUENCIES)
    return np.exp(-2j * np.pi * (ring * scale / (RINGS - 1) + ray * angle / RAYS))
