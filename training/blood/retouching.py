"""Ways to reshape, refill and retouch a segmented cell."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from PIL import Image

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.imaging.distance import depth
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.preparation.warp import sample
from cellmorph_cli.imaging.regions import regions
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.stain import normalised, to_dyes, to_rgb
from cellmorph_cli.imaging.statistics import moments

LAYERS, TILE = 7, 16  # pixels


def nuclear_diameter(patch: Patch) -> float:
    parts = patch.derive(regions)
    return 2 * parts.pixel * np.sqrt(np.count_nonzero(parts.nucleus) / np.pi)


def resized(patch: Patch, factor: float) -> Patch:
    size = [round(factor * side) for side in patch.mask.shape[::-1]]
    rgb = Image.fromarray(patch.rgb).resize(size, Image.Resampling.BICUBIC)
    parts = patch.derive(regions)
    cell, nucleus = (
        np.asarray(Image.fromarray(blur(np.float32(mask), 0.8)).resize(size)) > 0.5
        for mask in (parts.cell, parts.nucleus)
    )
    return replace(patch, rgb=np.array(rgb), mask=np.uint8(np.where(nucleus, 255, 128 * cell)))


def cast(mould: Patch, chromatin: Patch | None, cytoplasm: Patch | None, rng: Generator) -> Patch:
    """The outlines of `mould`, filled from donors. A region without a donor stays as it is."""
    parts, own = mould.derive(regions), to_dyes(mould.rgb)
    nucleus = _fill(mould, chromatin, _nuclear_layers, rng) if chromatin else own
    body = _fill(mould, cytoplasm, _cytoplasmic_layers, rng) if cytoplasm else own
    in_nucleus, in_cell = blur(np.float32(parts.nucleus), 0.5), blur(np.float32(parts.cell), 0.5)
    return replace(mould, rgb=to_rgb(in_nucleus * nucleus + (in_cell - in_nucleus) * body))


def trimmed(patch: Patch, share: float) -> Patch:
    """A mould with `share` of the cytoplasm's width, and a smooth outline."""
    parts = patch.derive(regions)
    kept = parts.nuclear_distance <= 0.3 + share * (parts.nuclear_distance + parts.cell_depth)
    cell = blur(np.float32(parts.cell & kept), 4.0) > 0.45
    return replace(patch, mask=np.uint8(np.where(parts.nucleus, 255, 128 * cell)))


def _field(shape: tuple[int, ...], size: float, rng: Generator) -> Floats:
    """Smooth noise of about unit variance, with a grain of `size` pixels."""
    coarse = rng.standard_normal([int(side / size) + 3 for side in shape], np.float32)
    return np.asarray(Image.fromarray(coarse).resize(shape[::-1]))


def _nuclear_layers(patch: Patch) -> tuple[Integers, Flags, Flags]:
    """Each pixel's layer, counted from the region's edges; the region; and its interior."""
    parts = patch.derive(regions)
    layers = np.rint(parts.nuclear_depth / parts.pixel).clip(1, LAYERS).astype(int) - 1
    return layers, parts.nucleus, parts.chromatin


def _cytoplasmic_layers(patch: Patch) -> tuple[Integers, Flags, Flags]:
    parts = patch.derive(regions)
    inner, outer = (
        np.rint(distance / parts.pixel).clip(1, LAYERS).astype(int)
        for distance in (parts.nuclear_distance, parts.cell_depth)
    )
    layers = np.where(inner < outer, LAYERS + inner, outer) - 1
    return layers, parts.cell & ~parts.nucleus, parts.cytoplasm


def _fill(
    mould: Patch,
    donor: Patch,
    layering: Callable[[Patch], tuple[Integers, Flags, Flags]],
    rng: Generator,
) -> Floats:
    """The donor's mean dyes, layer by layer, and a quilt of overlapping tiles of its pattern."""
    layers, region, interior = layering(donor)
    dyes = to_dyes(donor.rgb)
    counts = np.bincount(layers[region], minlength=2 * LAYERS) + 1
    means = np.array(
        [
            (np.bincount(layers[region], plane[region], 2 * LAYERS) + plane[interior].mean())
            / counts
            for plane in dyes
        ]
    )
    pattern = np.pad(dyes - means[:, layers], ((0, 0), (TILE, TILE), (TILE, TILE)))
    usable = np.pad(interior, TILE)
    clearance = depth(usable)
    centres = np.argwhere(clearance >= min(TILE / 3, 0.7 * clearance.max()))
    places = np.indices(mould.mask.shape)
    quilt, energy = 0.0, 0.01
    for phase in ((0, 0), (0, TILE // 2), (TILE // 2, 0), (TILE // 2, TILE // 2)):
        tile, offset = np.divmod(places + np.array(phase)[:, None, None], TILE)
        chosen = rng.choice(centres, tile[:, -1, -1] + 1)[tile[0], tile[1]]
        rows, columns = chosen.transpose(2, 0, 1) + offset - TILE // 2
        weight = np.sin(np.pi * (offset + 0.5) / TILE).prod(axis=0) * usable[rows, columns]
        quilt, energy = quilt + weight * pattern[:, rows, columns], energy + weight**2
    return np.float32(means[:, layering(mould)[0]] + quilt / np.sqrt(energy))


def retouched(
    patch: Patch, chromatin: float, clumping: float, cytoplasm: float, granules: float
) -> Patch:
    """Multiply the density of each region, and the contrast of its coarse or fine pattern."""
    parts, dyes = patch.derive(regions), to_dyes(patch.rgb)
    in_nucleus, in_cell = blur(np.float32(parts.nucleus), 0.8), blur(np.float32(parts.cell), 0.8)
    inside = np.float32(parts.cytoplasm)
    for plane in dyes:
        clumps = blur((plane - plane[parts.chromatin].mean()) * parts.chromatin, 0.25 / parts.pixel)
        ground = blur(plane * inside, 4.0) / (blur(inside, 4.0) + 1e-3)
        plane += (clumping - 1) * clumps + (granules - 1) * (plane - ground) * blur(inside, 0.8)
    dyes *= 1 + (chromatin - 1) * in_nucleus + (cytoplasm - 1) * (in_cell - in_nucleus)
    return replace(patch, rgb=to_rgb(dyes))


def reddened(patch: Patch, amount: float) -> Patch:
    """Cytoplasm that took up more eosin, as haemoglobin does in a more acid stain."""
    parts, dyes = patch.derive(regions), to_dyes(patch.rgb)
    cytoplasm = blur(np.float32(parts.cell & ~parts.nucleus), 0.8)
    dyes[1:] += amount * cytoplasm * dyes[0] * np.float32([-1, 0.3])[:, None, None]
    return replace(patch, rgb=to_rgb(dyes))


def with_rim(patch: Patch, strength: float, rng: Generator) -> Patch:
    """Cytoplasm that is uneven, paler by the nucleus, and piled up blue along parts of its edge."""
    parts, dyes = patch.derive(regions), to_dyes(patch.rgb)
    cytoplasm = blur(np.float32(parts.cell & ~parts.nucleus), 0.6)
    halo = rng.uniform(0, 0.35) * np.exp(-parts.nuclear_distance / rng.uniform(0.4, 1.5))
    mottling = rng.uniform(0, 0.2) * _field(cytoplasm.shape, rng.uniform(5, 20), rng)
    dyes *= 1 + cytoplasm * (mottling - halo)
    piled = (0.5 + 0.6 * _field(cytoplasm.shape, 25, rng)).clip(0, 1.3)
    rim = strength * piled * cytoplasm * np.exp(-parts.cell_depth / rng.uniform(0.25, 0.8))
    return replace(patch, rgb=to_rgb(dyes + rim * np.float32([1, 0.33, 0.3])[:, None, None]))


def with_nucleoli(patch: Patch, count: int, rng: Generator) -> Patch:
    """Pale, bluish discs with a rim of condensed chromatin."""
    parts, dyes = patch.derive(regions), to_dyes(patch.rgb)
    y, x = np.indices(parts.cell.shape)
    places = np.argwhere(parts.nuclear_depth >= 0.4 * parts.nuclear_depth.max())
    strength = patch.derive(normalised).strength
    for centre_y, centre_x in rng.choice(places, count):
        radius = np.hypot(y - centre_y, x - centre_x) * parts.pixel / rng.uniform(0.7, 1.6)
        disc, rim = np.exp(-(radius**4)), np.exp(-(((radius - 1.15) / 0.2) ** 2))
        colour = strength * rng.uniform(0.7, 0.95) * np.array([1, 0.35, 0.48])[:, None, None]
        dyes += np.float32(0.7 * disc * (colour - dyes) + rng.uniform(0, 0.12) * rim * dyes)
    return replace(patch, rgb=to_rgb(dyes))


def smudged(donor: Patch, rng: Generator) -> Patch:
    """A bare nucleus, burst and drawn out."""
    resolution, shape = donor.resolution, (200, 200)

    def field(size: float) -> Floats:
        return _field(shape, size / resolution, rng)

    parts = donor.derive(regions)
    _, centre_y, centre_x = moments(parts.nucleus)[:3]
    y, x = (np.indices(shape) - np.array(shape)[:, None, None] / 2) * resolution
    turn, drawn = rng.uniform(0, np.pi), np.exp(rng.uniform(0, 0.4))
    size = rng.uniform(9.5, 19) / nuclear_diameter(donor)
    y, x = y * np.cos(turn) + x * np.sin(turn), x * np.cos(turn) - y * np.sin(turn)
    tearing, fraying = rng.uniform(0.2, 1.4), rng.uniform(0, 0.35)
    y, x = (axis + tearing * field(5) + fraying * field(1.2) for axis in (y / drawn, x * drawn))
    inside = np.float32(parts.chromatin)
    density = donor.derive(normalised).planes[0]
    pattern = 1 + rng.uniform(0.3, 1.2) * (density - 1)
    source = (pattern * blur(inside, rng.uniform(0.5, 4)))[None]
    rows, columns = centre_y + y / size / parts.pixel, centre_x + x / size / parts.pixel
    smear = sample(source, np.float32(rows), np.float32(columns))[0]
    smear = smear * (1 + rng.uniform(0, 0.2) * field(4) + rng.uniform(0.04, 0.2) * field(0.3))
    holes = (field(rng.uniform(0.6, 1.8)) - rng.uniform(0.3, 2.5)).clip(0, 0.8)
    smear = (smear * (1 - holes)).clip(0) * rng.uniform(0.3, 0.85)
    hue = [1, rng.uniform(0.15, 0.32), rng.uniform(0.55, 0.75)]
    dyes = np.float32(np.multiply.outer(hue, smear))
    # Shreds of cytoplasm, or its scattered granules, may lie round about.
    shreds = (blur(np.float32(smear > 0.1), rng.uniform(6, 18)) * (1 + field(4)) - 0.2).clip(0, 0.6)
    shreds *= (1 + rng.uniform(0.2, 1) * field(0.5)).clip(0) * max(rng.uniform(-0.4, 0.4), 0)
    dyes += np.multiply.outer([1, rng.uniform(0, 0.45), 0.45], shreds * (smear < 0.15))
    return Patch(to_rgb(dyes), resolution, np.uint8(255 * (dyes[0] > 0.04)))
