"""Cells that burst when the film was spread. Only twenty real ones may be trained on."""

import numpy as np
from numpy.random import Generator
from retouching import CANVAS, centred, noise_field, nuclear_diameter, softened
from scipy import ndimage

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.preparation.warp import warped
from cellmorph_cli.imaging.regions import regions
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.stain import normalised, to_dyes, to_rgb
from cellmorph_cli.imaging.statistics import moments


def bare_nucleus(donor: Patch, rng: Generator) -> Patch:
    """A nucleus that kept its shape. Its edge may be frayed, and its cytoplasm lies around it."""
    donor = centred(donor, CANVAS)
    parts, shape = donor.derive(regions), (CANVAS, CANVAS)

    def field(size: float) -> Floats:
        return noise_field(shape, size / parts.pixel, rng)

    dyes = to_dyes(donor.rgb)
    mean = dyes[:, parts.chromatin].mean(axis=1)[:, None, None]
    inside = softened(parts.nuclear_depth > rng.choice((0, 0, 0.15, 0.4)), 0.7)
    spongy = 1 - rng.uniform(0, 0.3) * (field(rng.uniform(0.35, 0.7)) - 0.3).clip(0)
    dyes = (mean + rng.uniform(0.6, 1.2) * (dyes - mean)) * inside * spongy
    dyes[1] -= rng.uniform(0, 0.12) * dyes[0]  # no blue cytoplasm lies over it
    fraying = max(rng.uniform(-0.5, 0.4), 0) / parts.pixel
    rows, columns = (
        np.array(axis + fraying * field(1.6), np.float32) for axis in np.indices(shape)
    )
    dyes = warped(np.array(dyes * rng.uniform(0.65, 1.15), np.float32), rows, columns)
    if rng.random() < 0.3:
        dyes = _dragged(dyes, parts.pixel, rng)
    return _with_remains(dyes, parts.pixel, rng)


def _dragged(dyes: Floats, pixel: float, rng: Generator) -> Floats:
    """One side of the nucleus is drawn out into a fan of threads."""
    y, x = np.indices(dyes.shape[1:], np.float32) - CANVAS / 2
    beyond = (x - rng.uniform(-3, 3) / pixel).clip(0)
    columns = x - beyond * rng.uniform(0.45, 0.8)
    rows = y / (1 + beyond * pixel * rng.uniform(-0.03, 0.1))
    rows += beyond * 0.06 * noise_field(x.shape, 25, rng)
    strands = ndimage.zoom(
        noise_field((CANVAS, CANVAS // 8), rng.uniform(3, 7), rng), (1, 8), order=1
    )
    layers = np.concatenate([dyes, [strands]], dtype=np.float32)
    layers = warped(
        layers, np.array(rows + CANVAS / 2, np.float32), np.array(columns + CANVAS / 2, np.float32)
    )
    thinning = 1 - np.exp(-beyond * pixel / rng.uniform(2, 6))
    return layers[:3] * (1 - thinning * (rng.uniform(0.5, 0.8) + 0.3 * layers[3])).clip(0)


def _with_remains(dyes: Floats, pixel: float, rng: Generator) -> Patch:
    """A haze of cytoplasm without any outline, and scattered granules."""
    shape, nucleus = dyes.shape[1:], dyes[0] > 0.08
    spread = softened(nucleus, rng.uniform(0.8, 2.5) / pixel)
    spread *= (1 + 0.6 * noise_field(shape, 6 / pixel, rng)).clip(0) * ~nucleus
    haze = spread * max(rng.uniform(-0.1, 0.35), 0) * (1 + 0.3 * noise_field(shape, 4, rng))
    specks = rng.random(shape) < max(rng.uniform(-0.05, 0.03), 0) * np.sqrt(spread.clip(0))
    granules = rng.uniform(1, 3) * softened(specks, 1.0)
    dyes = dyes + np.multiply.outer([1, rng.uniform(0.3, 0.8), 0.35], haze)
    dyes += np.multiply.outer([1, 0.25, 0.6], granules)
    return Patch(
        to_rgb(np.array(dyes, np.float32)), pixel, np.array(255 * (dyes[0] > 0.15), np.uint8)
    )


def smudged(donor: Patch, rng: Generator) -> Patch:
    """A bare nucleus, burst and drawn out."""
    resolution, shape = donor.derive(regions).pixel, (200, 200)

    def field(size: float) -> Floats:
        return noise_field(shape, size / resolution, rng)

    parts = donor.derive(regions)
    _, centre_y, centre_x = moments(parts.nucleus)[:3]
    y, x = (np.indices(shape) - np.array(shape)[:, None, None] / 2) * resolution
    turn, drawn = rng.uniform(0, np.pi), np.exp(rng.uniform(0, 0.4))
    size = rng.uniform(9.5, 19) / nuclear_diameter(donor)
    y, x = y * np.cos(turn) + x * np.sin(turn), x * np.cos(turn) - y * np.sin(turn)
    tearing, fraying = rng.uniform(0.2, 1.4), rng.uniform(0, 0.35)
    y, x = (axis + tearing * field(5) + fraying * field(1.2) for axis in (y / drawn, x * drawn))
    inside = np.array(parts.chromatin, np.float32)
    density = donor.derive(normalised).planes[0]
    pattern = 1 + rng.uniform(0.3, 1.2) * (density - 1)
    source = (pattern * blur(inside, rng.uniform(0.5, 4)))[None]
    rows, columns = centre_y + y / size / parts.pixel, centre_x + x / size / parts.pixel
    smear = warped(source, np.array(rows, np.float32), np.array(columns, np.float32))[0]
    smear = smear * (1 + rng.uniform(0, 0.2) * field(4) + rng.uniform(0.04, 0.2) * field(0.3))
    holes = (field(rng.uniform(0.6, 1.8)) - rng.uniform(0.3, 2.5)).clip(0, 0.8)
    smear = (smear * (1 - holes)).clip(0) * rng.uniform(0.3, 0.85)
    hue = [1, rng.uniform(0.15, 0.32), rng.uniform(0.55, 0.75)]
    dyes = np.array(np.multiply.outer(hue, smear), np.float32)
    # Shreds of cytoplasm, or its scattered granules, may lie round about.
    shreds = (softened(smear > 0.1, rng.uniform(6, 18)) * (1 + field(4)) - 0.2).clip(0, 0.6)
    shreds *= (1 + rng.uniform(0.2, 1) * field(0.5)).clip(0) * max(rng.uniform(-0.4, 0.4), 0)
    dyes += np.multiply.outer([1, rng.uniform(0, 0.45), 0.45], shreds * (smear < 0.15))
    return Patch(to_rgb(dyes), resolution, np.array(255 * (dyes[0] > 0.04), np.uint8))
