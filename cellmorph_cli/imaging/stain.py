"""Stain normalisation: each pixel's dye, measured against the cell's own nucleus.

By the Beer-Lambert law optical density is proportional to the amount of dye, so a stronger stain
or a thicker smear multiplies it. Dividing by the nucleus's density removes that factor, and
subtracting the nucleus's hue removes most of what differs between stains. What is left of the hues
is divided by the nucleus's saturation, which differs between cameras.
"""

from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Array, Bytes, Floats
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.regions import regions

# Stray light, in grey levels. It keeps a channel that a scanner clips to black from dominating.
FLARE = 32.0
FAINTEST_NUCLEUS, GREYEST_NUCLEUS = 0.05, 0.3

# Rows: density (the channels' mean), blueness (against orange) and purpleness (against green).
OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1 / 2, 0, -1 / 2], [-1 / 3, 2 / 3, -1 / 3]])
CHANNELS = ("density", "blueness", "purpleness")
# The range of chromatin over Romanowsky stains and cameras: log density, blueness, purpleness.
NUCLEAR_STAINS = (np.log(0.18), -0.03, 0.45), (np.log(1.25), 0.65, 1.15)


def optical_density(levels: Array) -> Floats:
    """−ln of the transmitted share of light, for white-balanced levels of 0 to 255."""
    return np.log(np.float32(255 + FLARE) / (levels.astype(np.float32) + np.float32(FLARE)))


def to_dyes(rgb: Bytes) -> Floats:
    """Planes of density, blueness and purpleness: 3 × height × width, float32."""
    planes = OPPONENTS.astype(np.float32) @ optical_density(rgb).reshape(-1, 3).T
    return planes.reshape(3, *rgb.shape[:2])


def to_rgb(dyes: Floats) -> Bytes:
    """The inverse of `to_dyes`."""
    density = dyes.reshape(3, -1).T @ np.linalg.inv(OPPONENTS).T.astype(np.float32)
    levels = np.float32(255 + FLARE) * np.exp(-density) - np.float32(FLARE - 0.5)
    return levels.clip(0, 255).astype(np.uint8).reshape(*dyes.shape[1:], 3)


@dataclass(frozen=True)
class Stain:
    """A patch's dyes, scaled so that the mean of its chromatin is (1, 0, 0)."""

    planes: Floats  # CHANNELS × height × width
    strength: float  # the chromatin's optical density
    hue: Floats  # the chromatin's blueness and purpleness per unit of density
    saturation: float  # the length of `hue`


def normalised(patch: Patch) -> Stain:
    """Use as `patch.derive(normalised)`."""
    planes = to_dyes(patch.rgb)
    chromatin = patch.derive(regions).chromatin.ravel().astype(np.float32)
    reference = planes.reshape(3, -1) @ chromatin / chromatin.sum()
    strength = max(float(reference[0]), FAINTEST_NUCLEUS)
    hue = reference[1:] / strength
    planes /= strength
    planes[1:] -= hue[:, None, None] * planes[0]
    saturation = max(float(np.hypot(*hue)), GREYEST_NUCLEUS)
    planes[1:] /= saturation
    return Stain(planes, strength, hue, saturation)
