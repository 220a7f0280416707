"""An unmasked square as another laboratory might have stained and photographed it.

`variation` does the same for a segmented cell. Here there are no outlines, so the darkest stain
near the middle stands for the nucleus, and red cells change along with the cytoplasm.
"""

import numpy as np
from numpy.random import Generator
from PIL import Image

from cellmorph_cli.arrays import Bytes, Floats
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.stain import NUCLEAR_STAINS, to_dyes, to_rgb

DARKEST = 0.88  # the quantile of density, near the middle, from which pixels count as nucleus
UNEVENLY_LIT = 0.15  # the share of remote pictures whose glass has another colour near the cell
CLOSE_CUT, CUT_OFF = 0.3, 0.06  # shares of remote pictures that are tight, or lose a part of a cell


def varied(
    square: Bytes, pixel: float, side: int, rng: Generator, remoteness: float, optics: float
) -> Bytes:
    """The middle of `square`, `side` pixels wide. `remoteness` and `optics` go from 0 to 1."""
    dyes = to_dyes(_turned(square, pixel, side, rng, remoteness))
    dyes = _refocused(_restained(dyes, rng, remoteness), pixel, rng, optics)
    return _cut_close(to_rgb(dyes), pixel, rng, remoteness)


def _turned(square: Bytes, pixel: float, side: int, rng: Generator, remoteness: float) -> Bytes:
    """Also mirrored, shifted and zoomed, for the scale is often an estimate."""
    zoom, aspect = np.exp(rng.normal(0, (0.025 + 0.095 * remoteness, 0.035 * remoteness)))
    turn, mirror = rng.uniform(0, 2 * np.pi), rng.choice((-1, 1))
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    back = rotation * (zoom * np.array([mirror * aspect, 1 / aspect]))
    centre = len(square) / 2 + rng.normal(0, (0.3 + 0.7 * remoteness) / pixel, 2)
    matrix = np.column_stack([back, centre - back.sum(axis=1) * side / 2])
    turned = Image.fromarray(square).transform(
        (side, side),
        Image.Transform.AFFINE,
        matrix.ravel().tolist(),
        Image.Resampling.BICUBIC,
        fillcolor="white",
    )
    return np.asarray(turned)


def _restained(dyes: Floats, rng: Generator, remoteness: float) -> Floats:
    """The nucleus moves towards a colour that does not depend on the scanner that it came from."""

    def factor(deviation: float) -> float:
        return float(np.exp(remoteness * rng.normal(0, deviation)))

    margin = dyes.shape[1] // 4
    middle = dyes[:, margin:-margin:2, margin:-margin:2].reshape(3, -1)
    nucleus = middle[:, middle[0] >= np.quantile(middle[0], DARKEST)].mean(axis=1)
    strength = max(float(nucleus[0]), 0.3)
    own = np.array([np.log(strength), *(nucleus[1:] / strength)])
    weakest, strongest = np.array(NUCLEAR_STAINS)
    weakest[0], strongest[0] = np.log(0.3), np.log(1.6)  # the darkest chromatin, not its mean
    target = rng.uniform(weakest, strongest, 3)
    target[0] = max(target[0], rng.uniform(weakest[0], strongest[0]))  # faint stains are rarer
    shift = remoteness * (target - own)

    density = (dyes[0] / strength).clip(0, 1)
    # What is left of the hues once the nucleus's is taken out tells granules and cytoplasm apart.
    hues = dyes[1:] - own[1:, None, None].astype(np.float32) * dyes[0]
    mixing = factor(0.3) * (np.eye(2) + remoteness * rng.normal(0, ((0.15, 0.2), (0.35, 0.15))))
    hues = np.tensordot(mixing.astype(np.float32), hues, 1)
    dark_hue = own[1:] + shift[1:]
    pale_hue = own[1:] + rng.uniform(0.2, 1.1, 2) * shift[1:] + remoteness * rng.normal(0, 0.09, 2)
    for plane, dark, pale in zip(hues, dark_hue.tolist(), pale_hue.tolist(), strict=True):
        plane += dyes[0] * (pale + (dark - pale) * density * density)
    # A tone curve that keeps glass and nucleus where they are, and moves the cytoplasm.
    paleness = factor(0.38) * float(np.exp(-0.12 * remoteness - 0.35 * shift[0]))
    gain = float(np.exp(shift[0] + rng.normal(0, 0.05))) * paleness / (1 + (paleness - 1) * density)
    cast = (0.003 + 0.015 * remoteness) * rng.standard_normal((3, 1, 1), np.float32)
    cast *= 5 if rng.random() < UNEVENLY_LIT * remoteness else 1  # an error of white balance
    cast[0] = abs(cast[0])  # the glass is measured where it is brightest
    return np.concatenate([dyes[:1], hues]) * gain + cast


def _refocused(dyes: Floats, pixel: float, rng: Generator, optics: float) -> Floats:
    """Blurred like a camera on an eyepiece, or with its edges enhanced like a CellaVision's."""
    softness = optics * rng.uniform(-0.22, 0.42) / pixel
    bleed = float(np.hypot(max(softness, 0), optics * rng.uniform(0, 0.35) / pixel))
    result = np.array([blur(dyes[0], abs(softness)), blur(dyes[1], bleed), blur(dyes[2], bleed)])
    if softness < 0:
        result[0] = dyes[0] + rng.uniform(1, 2.5) * (dyes[0] - result[0])
    haze = optics * rng.uniform(-0.1, 0.6) * float(np.sign(softness))
    result[0] += haze * (blur(result[0], rng.uniform(0.35, 0.8) / pixel) - result[0])
    noise = blur(rng.standard_normal(result[0].shape, np.float32), rng.uniform(0.3, 0.9))
    result[0] += optics * rng.uniform(0, 0.035) * float(result[0].max()) * noise
    return result


def _cut_close(rgb: Bytes, pixel: float, rng: Generator, remoteness: float) -> Bytes:
    """As in a picture that was cropped to its cell, or whose cell lies at the edge of the field."""
    reaches = np.full(4, np.inf)  # µm from the middle to each edge
    if rng.random() < CLOSE_CUT * remoteness:
        reaches = rng.uniform(6.5, 10.5) + rng.uniform(-0.7, 0.7, 4)
    if rng.random() < CUT_OFF * remoteness:
        reaches[0] = rng.uniform(2, 6)
    for quarter, reach in enumerate(reaches):
        np.rot90(rgb, quarter)[: int(max(len(rgb) / 2 - reach / pixel, 0))] = 255
    return rgb
