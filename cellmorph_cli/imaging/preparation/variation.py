"""The same cell as another laboratory might have spread, stained and photographed it.

Each copy draws how far away that laboratory is, from next door (0) to remote (1), and every
change is in proportion. Stains move towards a target that does not depend on the cell, so a
remote copy no longer shows which scanner it came from.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from cellmorph_cli.arrays import Bytes, Flags, Floats
from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS, Patch
from cellmorph_cli.imaging.preparation.scene_variation import varied
from cellmorph_cli.imaging.preparation.warp import warped
from cellmorph_cli.imaging.regions import Regions, bounds, regions
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.stain import NUCLEAR_STAINS, normalised, to_rgb
from cellmorph_cli.imaging.statistics import moments

VERSION = 1

# Shares of remote cells: cut by the edge of the field, and dried small in a thick part of the film.
CUT_OFF, SHRUNKEN = 0.06, 0.2
# Deviations of what blueness and purpleness (rows) take from each (columns). Eosin's red, which
# is negative blueness, lies anywhere from brown to magenta.
HUE_MIXING = (0.2, 0.2), (0.45, 0.2)


def vary(patch: Patch, rng: Generator, copy_number: int, blurring: float = 1.0) -> Patch:
    """`blurring` scales how far the microscope and camera may differ."""
    parts = patch.derive(regions)
    remoteness = min(rng.uniform(0, 1.5), 1.0)
    shrinkage = rng.random() * (rng.random() < SHRUNKEN * remoteness)
    # The same microscope model may well be used with a remote stain, but seldom the reverse.
    optics = blurring * remoteness * min(rng.uniform(0, 2.5), 1.0)
    # The scene draws from a stream of its own, so the cell's copy is the same with or without it.
    change = partial(varied, rng=rng.spawn(1)[0], remoteness=remoteness, optics=optics)
    scene = patch.scene and replace(patch.scene, change=change)
    if not parts.cell.any():
        return replace(patch, scene=scene)
    dyes = _restain(patch, rng, remoteness, shrinkage)
    dyes *= _dome(parts, rng, optics)
    layers = np.concatenate([dyes, [parts.cell, parts.nucleus]], dtype=np.float32)
    layers = _respread(layers, parts, rng, remoteness, shrinkage)
    softness = optics * rng.uniform(-0.08, 0.38) / parts.pixel
    dyes = _refocus(layers[:3], softness, parts.pixel, rng, optics)
    nucleus = _swollen(layers[4], layers[3], dyes[0], parts.pixel, rng, optics)
    mask = _redraw(layers[3], nucleus, softness, parts.pixel, rng, remoteness)
    window = bounds(mask > 0, 4)
    return replace(patch, rgb=to_rgb(dyes[:, *window]), mask=mask[window].copy(), scene=scene)


def _restain(patch: Patch, rng: Generator, remoteness: float, shrinkage: float) -> Floats:
    """Dyes with another strength and hue, paler or darker cytoplasm, and other granularity."""
    parts, stain = patch.derive(regions), patch.derive(normalised)
    planes = stain.planes.copy()

    def factor(mean: float, deviation: float) -> float:
        return float(np.exp(remoteness * rng.normal(mean, deviation)))

    def offset(deviation: float) -> float:
        return remoteness * rng.normal(0, deviation)

    nucleus = blur(parts.nucleus.astype(np.float32), 0.15 / parts.pixel)
    cytoplasm = blur(parts.cell.astype(np.float32), 0.15 / parts.pixel) - nucleus
    for weight, region, pattern in (
        (nucleus, parts.chromatin, factor(-0.15, 0.25)),
        (cytoplasm, parts.cytoplasm, factor(-0.1, 0.3)),
    ):
        mean = stain.planes.reshape(3, -1).compress(region.ravel(), axis=1).mean(axis=1)
        planes += (pattern - 1) * weight * (planes - mean[:, None, None])

    own = np.array([np.log(stain.strength), *stain.hue])
    shift = remoteness * (rng.uniform(*NUCLEAR_STAINS) - own)

    # A tone curve that keeps glass at 0 and chromatin at 1, and one that knows the outlines.
    # A weak stain leaves the nucleus less far ahead of the cytoplasm.
    pale = factor(-0.3, 0.42) * (1 + shrinkage) * float(np.exp(-0.5 * shift[0]))
    density = planes[0].clip(0, 1)
    # Methylene blue washes out of cytoplasm on its own, and leaves the eosin.
    blue = float(np.interp(stain.planes[1][parts.cytoplasm].mean(), (-0.03, 0.03), (0, 1)))
    rinsed = factor(0, 0.12) * factor(-0.3 * blue, 0.35 * blue)
    planes *= pale / (1 + (pale - 1) * density) * (1 + (min(rinsed, 1.3) - 1) * cytoplasm)

    # Part of the nucleus's change is the camera's saturation, which scales every hue. Cytoplasm
    # follows the rest only in part, and a channel that clips gives dense chromatin its own hue.
    vivid = (np.hypot(*(own + shift)[1:]) / stain.saturation) ** rng.uniform(0, 1.2)
    mixing = factor(0, 0.3) * (np.eye(2) + remoteness * rng.normal(0, HUE_MIXING))
    planes[1:] = np.tensordot(np.float32(vivid * stain.saturation * mixing), planes[1:], 1)
    dark_hues = own[1:] + shift[1:]
    pale_hues = vivid * own[1:]
    pale_hues += rng.uniform((0.4, 0.0), (1.1, 0.7)) * (dark_hues - pale_hues)
    nuclear = 0.5 * (density * density + nucleus)
    excess = nucleus * (planes[0] - 1)
    for channel, bend in ((1, offset(0.15)), (2, offset(0.35) - 0.15 * remoteness)):
        pale_hue = float(pale_hues[channel - 1] + offset(0.04 + 0.03 * channel))
        dark_hue = float(dark_hues[channel - 1])
        planes[channel] += planes[0] * (pale_hue + (dark_hue - pale_hue) * nuclear) + bend * excess
        planes[channel] += offset(0.012)  # an error of white balance
    return planes * float(np.exp(own[0] + shift[0] + rng.normal(0, 0.04)))


def _dome(parts: Regions, rng: Generator, optics: float) -> Floats:
    """Without edge enhancement a nucleus, and a cell, look thickest in the middle."""
    nuclear, whole = optics * rng.uniform(-0.05, 0.4, 2)
    edge = np.exp(parts.nuclear_depth / -rng.uniform(0.5, 2.0)) * parts.nucleus
    thinning = float(nuclear) * (edge - 0.4 * parts.nucleus)
    return 1 - thinning - float(whole) * np.exp(parts.cell_depth / -rng.uniform(0.5, 1.5))


def _respread(
    layers: Floats, parts: Regions, rng: Generator, remoteness: float, shrinkage: float
) -> Floats:
    """Turn, stretch and resize the cell, and widen or narrow its cytoplasm."""
    size, aspect, skirt = np.exp(
        (0.25 + 0.75 * remoteness) * rng.normal((0.02, 0, 0), (0.09, 0.05, 0.18)).clip(-0.4, 0.4)
        - shrinkage * np.array([0.3, 0, 0.5])
    )
    _, centre_y, centre_x = moments(parts.nucleus if parts.nucleus.any() else parts.cell)[:3]
    turn = rng.uniform(0, 2 * np.pi)
    forward = size * np.array(
        [
            [np.cos(turn) * aspect, -np.sin(turn) * aspect],
            [np.sin(turn) / aspect, np.cos(turn) / aspect],
        ]
    )
    outline = np.nonzero(parts.cell & (parts.cell_depth < 2 * parts.pixel))
    placed = forward @ (np.array(outline) - [[centre_y], [centre_x]]) * max(skirt, 1)
    down, across = (
        np.arange(axis.min(initial=0) - 5, axis.max(initial=0) + 6, dtype=np.float32)
        for axis in placed
    )
    back = np.linalg.inv(forward).astype(np.float32)
    y, x = (row[0] * down[:, None] + row[1] * across for row in back)
    if parts.nucleus.any():
        rows = (y + (centre_y + 0.5)).astype(np.intp).clip(0, parts.cell.shape[0] - 1)
        columns = (x + (centre_x + 0.5)).astype(np.intp).clip(0, parts.cell.shape[1] - 1)
        beyond = np.hypot(y + float(centre_y) - rows, x + float(centre_x) - columns)
        distance = parts.nuclear_distance[rows, columns] / parts.pixel + (beyond - 1).clip(0)
        outside = (distance / (np.hypot(y, x) + 1)).clip(0, 0.7)
        pull = (1 - outside * (1 - 1 / skirt)).astype(np.float32)
        y, x = y * pull, x * pull
    layers = warped(layers, y + float(centre_y), x + float(centre_x))
    if rng.random() < CUT_OFF * remoteness:
        layers[:, : int(len(down) * rng.uniform(0.15, 0.45))] = 0
    return layers


def _refocus(dyes: Floats, softness: float, pixel: float, rng: Generator, optics: float) -> Floats:
    """Blur by `softness` pixels, or sharpen if it is negative; add haze, fringes and noise.

    Haze undoes the edge enhancement that draws a dark line inside a CellaVision's nuclei.
    """
    bleed = np.hypot(max(softness, 0), optics * rng.uniform(0, 0.35) / pixel)
    result = np.array([blur(dyes[0], abs(softness)), blur(dyes[1], bleed), blur(dyes[2], bleed)])
    if softness < 0:
        result[0] = 2 * dyes[0] - result[0]
    haze, reach = optics * rng.uniform(-0.15, 0.7), rng.uniform(0.35, 0.8) / pixel
    for plane in result:
        plane += haze * (blur(plane, reach) - plane)
    edges = np.gradient(result[0], axis=int(rng.integers(2)))
    level = float(result[0].max())
    for channel, plane in enumerate(result):
        grain = rng.uniform(0.07, 0.3) / pixel
        noise = blur(rng.standard_normal(plane.shape, np.float32), grain)
        plane += noise * (optics * rng.uniform(0, 0.04) * grain * level)
        if channel:
            plane += optics * rng.normal(0, 0.3) * edges
    return result


def _swollen(
    nucleus: Floats, cell: Floats, density: Floats, pixel: float, rng: Generator, optics: float
) -> Floats:
    """A blurred picture does not show where the nucleus ends and dark granules begin."""
    if rng.random() > 0.6 * optics or nucleus.max() < 0.5:
        return nucleus
    level = rng.uniform(0.6, 0.95) * density[nucleus >= 0.5].mean()
    return np.maximum(nucleus, cell * (blur(density, 0.3 / pixel) > level))


def _redraw(
    cell: Floats, nucleus: Floats, softness: float, pixel: float, rng: Generator, remoteness: float
) -> Bytes:
    """Outlines with the errors that segmentation makes in an unfamiliar stain."""
    noise = blur(rng.standard_normal(cell.shape, np.float32), 0.8 / pixel)
    noise *= remoteness / max(float(noise.std()), 1e-6)

    def redrawn(layer: Floats, sigma: float, error: float) -> Flags:
        level = 0.5 + remoteness * rng.normal(-0.08, 0.15) + rng.uniform(0, error) * noise
        return blur(layer, sigma) > level.clip(0.07, 0.85)

    in_cell = redrawn(cell, 0.5 + remoteness * rng.uniform(0, 0.6) / pixel, 0.25)
    in_nucleus = redrawn(nucleus, 0.5 + (remoteness + max(softness, 0)) * rng.uniform(0.2, 1), 0.1)
    return np.where(in_nucleus, NUCLEUS, CYTOPLASM * in_cell).astype(np.uint8)
