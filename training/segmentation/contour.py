"""Label training images with a polar contour, and keep those that it gets right.

The contour knows only the stains of PBC and Munich, and leaks where red cells press on the cell.
It need do no better: scenes.py adds other stains and crowding to cells whose outline is known.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage, spatial

from cellmorph_cli.arrays import Array, Flags, Floats
from cellmorph_cli.imaging.balance import background
from cellmorph_cli.jit import jit

RESOLUTION = 0.2  # µm per pixel
RAYS, REACH = 96, 64


class Traced(NamedTuple):
    density: Floats  # −log(pixel / background), height × width × 3
    cell: Flags
    nucleus: Flags
    red_cells: Flags
    unknown: Flags  # stained, but not the central cell


@jit
def best_path(gain: Floats, stiffness: float) -> Array:
    """The radii that maximise Σ gain(ray, r) − stiffness·Δr². Two laps make the ends meet."""
    rays, reach = gain.shape
    total = np.zeros(reach)
    came = np.zeros((2 * rays, reach), np.int64)
    for ray in range(2 * rays):
        after = np.full(reach, -1e9)
        for r in range(reach):
            for q in range(max(r - 4, 0), min(r + 5, reach)):
                value = total[q] - stiffness * (r - q) ** 2 + gain[ray % rays, r]
                if value > after[r]:
                    after[r], came[ray, r] = value, q
        total = after
    path = np.zeros(rays)
    r = int(np.argmax(total))
    for ray in range(2 * rays - 1, rays // 2 - 1, -1):
        path[ray % rays] = r
        r = came[ray, r]
    return path


def enclose(evidence: Floats, green: Floats, y: float, x: float) -> Flags:
    """The region around (x, y) that holds most evidence and ends where green density falls."""
    angle = np.arange(RAYS) * 2 * np.pi / RAYS
    sin, cos, radius = np.sin(angle), np.cos(angle), np.arange(REACH)
    at = [y + np.outer(sin, radius), x + np.outer(cos, radius)]
    inside = ndimage.map_coordinates(evidence, at, order=1, cval=-1).cumsum(axis=1)
    profile = ndimage.map_coordinates(np.minimum(green, 0.45), at, order=1)
    path = best_path(0.3 * inside - 25 * np.gradient(profile, axis=1), 0.35)
    path = ndimage.gaussian_filter1d(path, 1, mode="wrap")
    canvas = Image.new("L", (4 * green.shape[1], 4 * green.shape[0]))
    corners = 4 * np.c_[x + path * cos + 0.5, y + path * sin + 0.5]
    ImageDraw.Draw(canvas).polygon(corners.ravel().tolist(), fill=255)
    return np.asarray(canvas.reduce(4)) > 127


def without_specks(flags: Flags, area: int) -> Flags:
    labels, _ = ndimage.label(flags)
    return flags & (np.bincount(labels.ravel()) >= area)[labels]


def solidity(flags: Flags) -> float:
    return flags.sum() / spatial.ConvexHull(np.argwhere(flags)).volume


def find_nucleus(density: Floats, cell: Flags, granular: bool) -> Flags:
    """The darker of the cell's two colour clusters (2-means)."""
    sigma = 1.6 if granular else 1.0
    colour = ndimage.gaussian_filter(np.exp(-(0.8 if granular else 1) * density), (sigma, sigma, 0))
    inner = colour[ndimage.binary_erosion(cell, iterations=2)]
    dark = inner[:, 1] < inner[:, 1].mean()
    for _ in range(8):
        nuclear, other = inner[dark].mean(axis=0), inner[~dark].mean(axis=0)
        level = (nuclear - other) @ (nuclear + other) / 2
        dark = inner @ (nuclear - other) > level
    nucleus = cell & (colour @ (nuclear - other) > level)
    nucleus = ~without_specks(~nucleus, 40 if granular else 14)
    return without_specks(ndimage.binary_opening(nucleus, iterations=3 if granular else 1), 60)


def trace(path: Path, resolution: float) -> Traced | None:
    """The labelled image, or None where the outline looks wrong."""
    with Image.open(path) as image:
        size = [round(side * resolution / RESOLUTION) for side in image.size]
        rgb = np.asarray(image.convert("RGB").resize(size, Image.Resampling.HAMMING))
    density = -np.log(np.maximum(rgb / background(rgb[::2, ::2]), 0.04), dtype=np.float32)
    smooth = ndimage.gaussian_filter(density, (0.7, 0.7, 0))
    green = smooth[..., 1]
    y, x = np.indices(green.shape)
    far = np.hypot(y - len(green) / 2, x - green.shape[1] / 2)
    around = (far > 50) & (green > 0.12)
    if around.sum() < 300:
        return None
    red = np.median(smooth[around], axis=0)
    darkest = ndimage.uniform_filter(green * np.exp(-((far / 40) ** 2)), 5).argmax()
    weight = (green > 0.6 * green.flat[darkest]) * np.exp(-((far / 25) ** 2))

    # Distance from the colours that one or two layers of red cell can have.
    layers = np.clip(smooth @ red / (red @ red), 0, 2)
    odd = np.linalg.norm(smooth - layers[..., None] * red, axis=2)
    tolerance = max(0.035, 1.3 * np.percentile(odd[around], 75))
    evidence = np.where(green < 0.07, -1.5, np.clip(odd / tolerance - 1, -0.5, 1))
    cell = enclose(evidence, green, np.average(y, weights=weight), np.average(x, weights=weight))
    if cell.sum() < 60:
        return None

    kind = path.name.split("_")[0]
    outside = ndimage.distance_transform_edt(~cell)
    stained = ndimage.binary_opening((odd > max(0.12, 2.5 * tolerance)) & (outside > 2))
    ring = (outside > 2) & (outside <= 4)
    rough = np.abs(density[..., 1] - green)
    swallowed = cell & (odd < tolerance) & (ndimage.uniform_filter(rough, 5) < 0.008)
    if (
        stained[ring].mean() > 0.02
        or (green[ring] > 0.12).mean() > (0.6 if kind in ("MO", "MYO", "PMY", "LY") else 0.35)
        or ndimage.binary_opening(swallowed, iterations=2).sum() > 0.02 * cell.sum()
        or solidity(cell) < 0.955
    ):
        return None
    if kind == "PLATELET":
        nucleus = np.zeros_like(cell)
    else:
        nucleus = find_nucleus(density, cell, granular=kind in ("BA", "PMY", "MY", "MO", "MYO"))
        if kind in ("LY", "MYO", "BA", "ERB", "PMY"):  # a hole is a nucleolus or pale chromatin
            nucleus = ndimage.binary_fill_holes(nucleus)
        if nucleus.mean() < 0.12 * cell.mean():
            return None
        if kind in ("LY", "MYO") and solidity(nucleus) < 0.93:  # the clusters split the nucleus
            return None
    unknown = ndimage.binary_dilation(stained, iterations=3) & ~cell
    solid = (green > 0.45 * red[1]) & (outside > 1) & ~unknown
    red_cells = ~without_specks(~ndimage.binary_opening(solid), 450) & ~cell & ~unknown
    return Traced(density, cell, nucleus, red_cells, unknown)
