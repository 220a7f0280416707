"""A cell's outline as the best closed path around its nucleus."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from cellmorph_cli.arrays import Array, Bytes, Flags, Floats
from cellmorph_cli.jit import jit

RESOLUTION = 0.2  # µm per pixel
RAYS, REACH = 96, 64


def background(rgb: Bytes) -> Floats:
    pixels = rgb[::2, ::2].reshape(-1, 3).astype(np.float32)
    green = pixels[:, 1]
    return np.maximum(np.median(pixels[green >= 0.96 * np.percentile(green, 95)], axis=0), 1)


def otsu(values: Floats) -> float:
    counts, edges = np.histogram(values, 64)
    below, mass = np.cumsum(counts), np.cumsum(counts * edges[1:])
    spread = (mass[-1] * below / below[-1] - mass) ** 2 / np.maximum(below * (below[-1] - below), 1)
    return float(edges[1 + spread.argmax()])


@jit
def best_path(gain: Floats, stiffness: float) -> Array:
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
    r = np.argmax(total)
    for ray in range(2 * rays - 1, rays // 2 - 1, -1):
        path[ray % rays] = r
        r = came[ray, r]
    return path


def trace(density: Floats) -> tuple[Flags, Flags, Floats]:
    """Cell, nucleus and red-cell density, from optical densities at RESOLUTION."""
    height, width = density.shape[:2]
    smooth = ndimage.gaussian_filter(density, (0.7, 0.7, 0))
    green = smooth[..., 1]
    y, x = np.mgrid[:height, :width]
    far = np.hypot(y - height / 2, x - width / 2)
    around = (far > 45) & (green > 0.12)
    red = np.median(smooth[around], axis=0) if around.sum() > 50 else np.array([0.15, 0.3, 0.2])
    dark = green * np.exp(-((far / 40) ** 2))
    seeds = green > 0.6 * green.flat[ndimage.uniform_filter(dark, 5).argmax()]
    weight = seeds * np.exp(-((far / 25) ** 2)) + 1e-12
    cy, cx = (y * weight).sum() / weight.sum(), (x * weight).sum() / weight.sum()

    along = np.clip(smooth @ red / (red @ red), 0, 1.5)
    odd = np.linalg.norm(smooth - along[..., None] * red, axis=2)
    evidence = np.clip((odd - 0.035) / 0.03, -0.5, 1)
    evidence[green < 0.07] = -1.5
    angle = np.arange(RAYS) * 2 * np.pi / RAYS
    sin, cos = np.sin(angle), np.cos(angle)
    radius = np.arange(REACH)
    at = [cy + np.outer(sin, radius), cx + np.outer(cos, radius)]
    inside = ndimage.map_coordinates(evidence, at, order=1, cval=-1).cumsum(axis=1)
    profile = ndimage.map_coordinates(np.minimum(green, 0.35), at, order=1)
    gain = 0.35 * inside - 25 * np.gradient(profile, axis=1)
    path = ndimage.gaussian_filter1d(best_path(gain, 0.35), 1, mode="wrap")
    canvas = Image.new("L", (4 * width, 4 * height))
    corners = 4 * np.c_[cx + path * cos + 0.5, cy + path * sin + 0.5]
    ImageDraw.Draw(canvas).polygon(corners.ravel().tolist(), fill=255)
    cell = np.asarray(canvas.reduce(4)) > 127
    if cell.sum() < 20 or green[cell].max() < 0.15:
        return cell & False, cell & False, red
    light = np.exp(-ndimage.gaussian_filter(density, (1.1, 1.1, 0)))
    stain = -(light[..., 0] + light[..., 1])
    nucleus = cell & (stain > otsu(stain[cell]))
    nucleus = ndimage.binary_opening(nucleus, iterations=2)
    return cell, nucleus, red
