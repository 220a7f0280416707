"""How dark a blob and its surroundings are, in which colours, and how it ranks in its tile."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.statistics import quantiles
from cellmorph_cli.imaging.tissue import ZONES, in_tissue, lightness, zone_moments, zones

VERSION = 1
PLANES = ("red", "green", "blue", "red_less_green", "blue_less_red")
SHARES = np.array([0.02, 0.25, 0.5, 0.9])
SIGMAS = (1, 2, 4)


def names() -> list[str]:
    moments = ("mean", "deviation", "skewness")
    return [
        *(f"{zone}_{plane}_{moment}" for moment in moments for zone in ZONES for plane in PLANES),
        *(f"{zone}_red_q{share:g}" for zone in ZONES for share in SHARES),
        *(f"rank_{plane}_s{sigma}" for plane in PLANES[:3] for sigma in SIGMAS),
        *(f"darkest_{plane}_s{sigma}" for plane in PLANES[:3] for sigma in SIGMAS),
    ]


def describe(patch: Patch) -> Floats:
    planes, masks, tones = patch.derive(lightness), patch.derive(zones), in_tissue(patch).tones
    red, green, blue = planes
    moments = zone_moments(patch, np.array([red, green, blue, red - green, blue - red]))
    spread = [quantiles(red[mask], SHARES) for mask in masks]

    channels = np.ascontiguousarray(patch.rgb.transpose(2, 0, 1), np.float32)
    darkest = np.array([[blur(c, float(s))[masks[0]].min() for s in SIGMAS] for c in channels])
    ranks = [np.interp(d, np.arange(256), s) for d, s in zip(darkest, tones.shares, strict=True)]
    relative = (darkest - tones.dark[:, None]) / tones.contrast[:, None]
    return np.concatenate([moments, spread, np.log(np.add(ranks, 1e-4)), relative], axis=None)
