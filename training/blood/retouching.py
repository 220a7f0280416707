"""Ways to reshape, refill and retouch a segmented cell."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from PIL import Image

from cellmorph_cli.arrays import Bytes, Flags, Floats, Integers
from cellmorph_cli.imaging.distance import depth
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.preparation.warp import warped
from cellmorph_cli.imaging.regions import bounds, regions
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.stain import normalised, to_dyes, to_rgb

LAYERS, TILE, CANVAS = 7, 16, 240  # pixels


def softened(region: Flags, sigma: float) -> Floats:
    """1 inside and 0 outside, with a blurred edge."""
    return blur(region.astype(np.float32), sigma)


def nuclear_diameter(patch: Patch) -> float:
    parts = patch.derive(regions)
    return 2 * parts.pixel * np.sqrt(np.count_nonzero(parts.nucleus) / np.pi)


def resized(patch: Patch, factor: float) -> Patch:
    size = [round(factor * side) for side in mask_of(patch).shape[::-1]]
    rgb = Image.fromarray(patch.rgb).resize(size, Image.Resampling.BICUBIC)
    parts = patch.derive(regions)
    cell, nucleus = (
        np.asarray(Image.fromarray(softened(mask, 0.8)).resize(size)) > 0.5
        for mask in (parts.cell, parts.nucleus)
    )
    return replace(
        patch, rgb=np.array(rgb), mask=np.array(np.where(nucleus, 255, 128 * cell), np.uint8)
    )


def cast(mould: Patch, chromatin: Patch | None, cytoplasm: Patch | None, rng: Generator) -> Patch:
    """The outlines of `mould`, filled from donors. A region without a donor stays as it is."""
    parts, own = mould.derive(regions), to_dyes(mould.rgb)
    nucleus = _fill(mould, chromatin, _nuclear_layers, rng) if chromatin else own
    body = _fill(mould, cytoplasm, _cytoplasmic_layers, rng) if cytoplasm else own
    in_nucleus, in_cell = softened(parts.nucleus, 0.5), softened(parts.cell, 0.5)
    return replace(mould, rgb=to_rgb(in_nucleus * nucleus + (in_cell - in_nucleus) * body))


def trimmed(patch: Patch, share: float) -> Patch:
    """A mould with `share` of the cytoplasm's width, and a smooth outline."""
    parts = patch.derive(regions)
    kept = parts.nuclear_distance <= 0.3 + share * (parts.nuclear_distance + parts.cell_depth)
    cell = softened(parts.cell & kept, 4.0) > 0.45
    return replace(patch, mask=np.array(np.where(parts.nucleus, 255, 128 * cell), np.uint8))


def noise_field(shape: tuple[int, ...], size: float, rng: Generator) -> Floats:
    """Smooth noise of about unit variance, with a grain of `size` pixels."""
    coarse = rng.standard_normal([int(side / size) + 3 for side in shape], np.float32)
    return np.asarray(Image.fromarray(coarse).resize((shape[1], shape[0])))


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
    places = np.indices(mask_of(mould).shape)
    quilt, energy = 0.0, 0.01
    for phase in ((0, 0), (0, TILE // 2), (TILE // 2, 0), (TILE // 2, TILE // 2)):
        tile, offset = np.divmod(places + np.array(phase)[:, None, None], TILE)
        chosen = rng.choice(centres, tile[:, -1, -1] + 1)[tile[0], tile[1]]
        rows, columns = chosen.transpose(2, 0, 1) + offset - TILE // 2
        weight = np.sin(np.pi * (offset + 0.5) / TILE).prod(axis=0) * usable[rows, columns]
        quilt, energy = quilt + weight * pattern[:, rows, columns], energy + weight**2
    return np.array(means[:, layering(mould)[0]] + quilt / np.sqrt(energy), np.float32)


def retouched(
    patch: Patch, chromatin: float, clumping: float, cytoplasm: float, granules: float
) -> Patch:
    """Multiply the density of each region, and the contrast of its coarse or fine pattern."""
    parts, dyes = patch.derive(regions), to_dyes(patch.rgb)
    in_nucleus, in_cell = softened(parts.nucleus, 0.8), softened(parts.cell, 0.8)
    inside = np.array(parts.cytoplasm, np.float32)
    for plane in dyes:
        clumps = blur((plane - plane[parts.chromatin].mean()) * parts.chromatin, 0.25 / parts.pixel)
        ground = blur(plane * inside, 4.0) / (blur(inside, 4.0) + 1e-3)
        plane += (clumping - 1) * clumps + (granules - 1) * (plane - ground) * blur(inside, 0.8)
    dyes *= 1 + (chromatin - 1) * in_nucleus + (cytoplasm - 1) * (in_cell - in_nucleus)
    return replace(patch, rgb=to_rgb(dyes))


def reddened(patch: Patch, amount: float) -> Patch:
    """Cytoplasm that took up more eosin, as haemoglobin does in a more acid stain."""
    parts, dyes = patch.derive(regions), to_dyes(patch.rgb)
    cytoplasm = softened(parts.cell & ~parts.nucleus, 0.8)
    dyes[1:] += amount * cytoplasm * dyes[0] * np.array([-1, 0.3], np.float32)[:, None, None]
    return replace(patch, rgb=to_rgb(dyes))


def with_rim(patch: Patch, strength: float, rng: Generator) -> Patch:
    """Cytoplasm that is uneven, paler by the nucleus, and piled up blue along parts of its edge."""
    parts, dyes = patch.derive(regions), to_dyes(patch.rgb)
    cytoplasm = softened(parts.cell & ~parts.nucleus, 0.6)
    halo = rng.uniform(0, 0.35) * np.exp(-parts.nuclear_distance / rng.uniform(0.4, 1.5))
    mottling = rng.uniform(0, 0.2) * noise_field(cytoplasm.shape, rng.uniform(5, 20), rng)
    dyes *= 1 + cytoplasm * (mottling - halo)
    piled = (0.5 + 0.6 * noise_field(cytoplasm.shape, 25, rng)).clip(0, 1.3)
    rim = strength * piled * cytoplasm * np.exp(-parts.cell_depth / rng.uniform(0.25, 0.8))
    return replace(
        patch, rgb=to_rgb(dyes + rim * np.array([1, 0.33, 0.3], np.float32)[:, None, None])
    )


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
        dyes += np.array(
            0.7 * disc * (colour - dyes) + rng.uniform(0, 0.12) * rim * dyes, np.float32
        )
    return replace(patch, rgb=to_rgb(dyes))


def moulded(outline: Patch, nucleus: Patch, rng: Generator) -> Patch:
    """A mould with one cell's outline around another's nucleus, which may lie off centre."""
    outer, inner = (centred(patch, CANVAS).derive(regions) for patch in (outline, nucleus))
    slack = max(float(outer.cell_depth.max()) - float(inner.nuclear_depth.max()), 0) / outer.pixel
    core = np.roll(inner.nucleus, np.rint(rng.uniform(-0.7, 0.7, 2) * slack).astype(int), (0, 1))
    cell = softened(outer.cell | (depth(~core) < 3), 2.0) > 0.5
    mask = np.where(core, 255, 128 * cell).astype(np.uint8)[bounds(cell, 6)]
    return Patch(np.full((*mask.shape, 3), 255, np.uint8), outline.resolution, mask)


def centred(patch: Patch, side: int) -> Patch:
    """On a square of glass."""
    rgb, mask = Image.new("RGB", (side, side), "white"), Image.new("L", (side, side))
    corner = (side - patch.rgb.shape[1]) // 2, (side - patch.rgb.shape[0]) // 2
    rgb.paste(Image.fromarray(patch.rgb), corner)
    mask.paste(Image.fromarray(mask_of(patch)), corner)
    return replace(patch, rgb=np.array(rgb), mask=np.array(mask))


def bent(patch: Patch, amount: float, rng: Generator) -> Patch:
    """Stretched one way, and pushed about by some `amount` µm."""
    patch = centred(patch, CANVAS)
    parts, shape = patch.derive(regions), (CANVAS, CANVAS)
    stretch = np.exp(rng.normal(0, 0.22 * amount))
    places = (np.indices(shape) - CANVAS / 2) * np.array([stretch, 1 / stretch])[:, None, None]
    rows, columns = (
        (axis + CANVAS / 2 + amount / parts.pixel * noise_field(shape, 75, rng)).astype(np.float32)
        for axis in places
    )
    layers = np.concatenate([to_dyes(patch.rgb), [parts.cell, parts.nucleus]], dtype=np.float32)
    layers = warped(layers, rows, columns)
    mask = np.where(layers[4] > 0.5, 255, 128 * (layers[3] > 0.5)).astype(np.uint8)
    window = bounds(mask > 0, 6)
    return replace(patch, rgb=to_rgb(layers[:3, *window]), mask=mask[window])


def rescanned(patch: Patch, like: Patch, rng: Generator) -> Patch:
    """Another scanner's cell in the colours of `like`, with a CellaVision's sharpened edges."""
    parts, wanted = patch.derive(regions), like.derive(regions)
    dyes, colours = to_dyes(patch.rgb), to_dyes(like.rgb)
    in_nucleus, in_cell = softened(parts.nucleus, 1.0), softened(parts.cell, 0.8)
    density = np.zeros_like(dyes)
    for weight, own, other in (
        (in_nucleus, parts.chromatin, wanted.chromatin),
        ((in_cell - in_nucleus).clip(0), parts.cytoplasm, wanted.cytoplasm),
    ):
        relative = dyes[0] / max(float(dyes[0][own].mean()), 0.05)
        relative = 1 + rng.uniform(0.5, 0.9) * (relative - 1)
        density += weight * relative.clip(0, 1.8) * colours[:, other].mean(axis=1)[:, None, None]
    for plane in density:
        plane += rng.uniform(0.3, 1.3) * (plane - blur(plane, 1.8))
    grain = rng.uniform(0.02, 0.08) * noise_field(in_cell.shape, 2.5, rng)
    return replace(patch, rgb=to_rgb(density * (1 + grain)))


def mask_of(patch: Patch) -> Bytes:
    assert patch.mask is not None
    return patch.mask
