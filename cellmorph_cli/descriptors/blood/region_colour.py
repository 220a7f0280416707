"""The colour of chromatin, cytoplasm and granules, against the cell's own nucleus."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.regions import regions
from cellmorph_cli.imaging.stain import CHANNELS, normalised
from cellmorph_cli.imaging.statistics import quantiles

VERSION = 1
SHARES = np.array([0.03, 0.2, 0.5, 0.8, 0.97])
HUES = CHANNELS[1:]
FAINT = 0.08  # added to a density that divides, so that clear glass has no hue


def names() -> list[str]:
    return [
        "log_strength",
        *(f"nuclear_{hue}" for hue in HUES),
        *(
            name
            for region in ("chromatin", "cytoplasm")
            for name in (
                *(f"{region}_{c}_q{share:.0%}" for c in CHANNELS for share in SHARES),
                *(f"{region}_{part}_{hue}" for part in ("pale", "dark") for hue in HUES),
            )
        ),
        *(f"cytoplasm_{kind}_{hue}" for kind in ("mean", "own") for hue in HUES),
        *(f"cell_density_q{share:.0%}" for share in SHARES),
    ]


def describe(patch: Patch) -> Floats:
    """A region's palest quarter is its ground and its darkest quarter its granules or clumps."""
    parts, stain = patch.derive(regions), patch.derive(normalised)
    values = [np.log([stain.strength]), stain.hue]
    for region in (parts.chromatin, parts.cytoplasm):
        pixels = stain.planes.reshape(3, -1).compress(region.ravel(), axis=1)
        spread = quantiles(pixels, SHARES)
        density = pixels[0]
        choice = np.array(
            [density <= spread[0, 1], np.ones(len(density), bool), density >= spread[0, 3]],
            np.float32,
        )
        means = choice @ pixels.T / choice.sum(axis=1, keepdims=True)
        hues = means[:, 1:] / (means[:, :1] + FAINT)
        values += [spread.ravel(), hues[0], hues[2]]
    values.append(hues[1])  # of the cytoplasm only: the chromatin's is 0 by construction
    values.append(hues[1] + stain.hue / stain.saturation * means[1, 0] / (means[1, 0] + FAINT))
    values.append(quantiles(stain.planes[0][parts.cell], SHARES))
    return np.concatenate(values)
