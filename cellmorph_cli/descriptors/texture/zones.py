"""Named parts of a patch, over which texture descriptors pool their codes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from cellmorph_cli.arrays import Flags, Floats
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.colour import grey
from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS, Patch

COMPLEMENT = "not-"
WAVELET_WINDOW = 5


@lru_cache(maxsize=8)
def radii(height: int, width: int) -> Floats:
    """Each pixel's distance from the centre, 1 on the inscribed ellipse. Read-only."""
    y = (2 * np.arange(height) - (height - 1)) / height
    x = (2 * np.arange(width) - (width - 1)) / width
    return np.hypot(y[:, None], x)


def _ring(inner: float, outer: float, patch: Patch) -> Flags:
    radius = radii(*patch.rgb.shape[:2])
    return (inner <= radius) & (radius < outer)


def _segmented(parts: tuple[int, ...], patch: Patch) -> Flags:
    if patch.mask is None:
        raise CellmorphError(
            "the zones cell, nucleus and cytoplasm need a mask; use a preset that segments the cell"
        )
    return np.isin(patch.mask, parts)


def _edges(patch: Patch) -> Flags:
    """Where the squared Sobel gradient is above its mean."""
    from scipy.ndimage import sobel

    tones = patch.derive(grey).astype(np.int64)
    energy = sobel(tones, 0, mode="nearest") ** 2 + sobel(tones, 1, mode="nearest") ** 2
    return energy * energy.size > energy.sum()


def _wavelet(down: int, across: int, patch: Patch) -> Flags:
    """Where the local mean size of an undecimated Haar detail is above its mean over the patch."""
    from scipy.ndimage import correlate

    haar = np.outer([1, down], [1, across])
    detail = np.abs(correlate(patch.derive(grey).astype(np.int64), haar, mode="nearest"))
    local = correlate(detail, np.ones((WAVELET_WINDOW, WAVELET_WINDOW)), mode="nearest")
    return local * local.size > local.sum()


ZONES: dict[str, Callable[[Patch], Flags]] = {
    "all": partial(_ring, 0, np.inf),
    "disc": partial(_ring, 0, 1),
    "centre": partial(_ring, 0, 0.55),
    "rim": partial(_ring, 0.55, 1),
    "cell": partial(_segmented, (CYTOPLASM, NUCLEUS)),
    "nucleus": partial(_segmented, (NUCLEUS,)),
    "cytoplasm": partial(_segmented, (CYTOPLASM,)),
    "edge": _edges,
    "horizontal": partial(_wavelet, -1, 1),
    "vertical": partial(_wavelet, 1, -1),
    "diagonal": partial(_wavelet, -1, -1),
}


def zone_masks(patch: Patch, zones: Sequence[str]) -> Flags:
    """Zones × height × width. A name is one of ZONES, or `not-` and one. Read-only."""
    return patch.derive(_Masks(tuple(zones)))


@dataclass(frozen=True)
class _Masks:
    zones: tuple[str, ...]

    def __call__(self, patch: Patch) -> Flags:
        masks = []
        for zone in self.zones:
            name = zone.removeprefix(COMPLEMENT)
            if name not in ZONES:
                raise CellmorphError(f"no zone is called {zone!r}; choose from {', '.join(ZONES)}")
            mask = patch.derive(ZONES[name])
            masks.append(mask if name == zone else ~mask)
        return np.array(masks)
