"""A candidate in H&E tissue, measured against the tones of the tile that it lies in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.distance import depth
from cellmorph_cli.imaging.patch import NUCLEUS, Patch
from cellmorph_cli.jit import jit

FAINTEST = 20.0  # grey levels; less contrast than this is not stretched
NEIGHBOURS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)

# Zones by the distance in pixels from the blob's outline, negative inside it.
ZONES = {
    "blob": (-np.inf, 0),
    "core": (-np.inf, -2.5),
    "edge": (-2.5, 2.5),
    "halo": (2.5, 6),
    "cytoplasm": (6, 12),
    "neighbours": (12, 22),
}


@dataclass(frozen=True, eq=False)
class Tones:
    """The distribution of a tile's smoothed red, green and blue."""

    shares: Floats  # 3 × 256: of the pixels that are no lighter than each level

    @cached_property
    def dark(self) -> Floats:
        return self._quantile(0.005)

    @cached_property
    def contrast(self) -> Floats:
        """From `dark` to the median."""
        return np.maximum(self._quantile(0.5) - self.dark, np.float32(FAINTEST))

    def _quantile(self, share: float) -> Floats:
        return np.array([np.interp(share, row, np.arange(256)) for row in self.shares], np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class TissuePatch(Patch):
    """Its mask has the blob as NUCLEUS and a band around it as CYTOPLASM."""

    tones: Tones
    clearance: int  # pixels between the candidate and the tile's edge, past which it is mirrored


def in_tissue(patch: Patch) -> TissuePatch:
    if not isinstance(patch, TissuePatch):
        raise CellmorphError("the blob descriptors need a blob; use them with --preset mitosis")
    return patch


def lightness(patch: Patch) -> Floats:
    """3 × height × width: 0 at the tile's darkest 0.5% and 1 at its median. For `patch.derive`."""
    tones = in_tissue(patch).tones
    planes = np.ascontiguousarray(patch.rgb.transpose(2, 0, 1), np.float32)
    return (planes - tones.dark[:, None, None]) / tones.contrast[:, None, None]


def zones(patch: Patch) -> Flags:
    """ZONES × height × width. One that would be empty is the whole patch. For `patch.derive`."""
    blob = np.asarray(patch.mask == NUCLEUS)
    distance = depth(~blob) - depth(blob)
    masks = np.array([(low < distance) & (distance <= high) for low, high in ZONES.values()])
    masks[1] = distance <= max(ZONES["core"][1], distance.min())
    masks[~masks.any(axis=(1, 2))] = True
    return masks


def zone_moments(patch: Patch, planes: Floats) -> Floats:
    """Mean, deviation and skewness of float32 planes, each ZONES × planes."""
    masks = patch.derive(zones).reshape(len(ZONES), -1)
    return _moments(masks.astype(np.float32), planes.reshape(len(planes), -1))


@jit
def _moments(masks: Floats, planes: Floats) -> Floats:
    result = np.empty((3, len(masks), len(planes)))
    for zone in range(len(masks)):
        mask = masks[zone]
        area = mask.sum()
        for k in range(len(planes)):
            plane = planes[k]
            total = squares = cubes = np.float32(0)
            for i in range(len(mask)):
                total += mask[i] * plane[i]
            mean = total / area
            for i in range(len(mask)):
                offset = mask[i] * (plane[i] - mean)
                squares += offset * offset
                cubes += offset * offset * offset
            result[0, zone, k] = mean
            result[1, zone, k] = np.sqrt(squares / area)
            result[2, zone, k] = cubes / area / (squares / area + 1e-6) ** 1.5
    return result
