"""Whole pictures for the segmenter to cut: a simulated cell on a real film, or no cell at all."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter

from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.smoothing import blur

CLEARED = 45  # pixels around the middle of a film, where its thrombocyte lay


def cleared(image: Image.Image) -> Image.Image:
    """A picture of a thrombocyte, without it."""
    pixels = np.array(image)
    offsets = np.indices(pixels.shape[:2]) - np.array(pixels.shape[:2])[:, None, None] / 2
    pixels[np.hypot(*offsets) < CLEARED] = np.percentile(pixels[::4, ::4], 90, axis=(0, 1))
    return Image.fromarray(pixels)


def on_film(patch: Patch, film: Image.Image) -> Image.Image:
    """`patch` in the middle of `film`, which has the same scale."""
    height, width = patch.mask.shape
    corner = (film.width - width) // 2, (film.height - height) // 2
    cell, mask = Image.new("RGB", film.size, "white"), Image.new("L", film.size)
    cell.paste(Image.fromarray(patch.rgb), corner)
    mask.paste(Image.fromarray(patch.mask), corner)
    pixels = np.float32(film)
    glass = np.percentile(pixels[::4, ::4], 90, axis=(0, 1))
    opacity = (2 * blur(np.float32(np.asarray(mask) > 0), 1.0)).clip(0, 1)[..., None]
    return Image.fromarray(np.uint8(pixels + opacity * (np.float32(cell) * glass / 255 - pixels)))


def red_cells(film: Image.Image, rng: Generator) -> Image.Image:
    """Some other part of the film, in a stain that may be darker and bluer."""
    pixels = np.pad(np.float32(film), ((0, film.height), (0, film.width), (0, 0)), "reflect")
    top, left = rng.integers(60, 300, 2)
    pixels = pixels[top : top + film.height, left : left + film.width]
    power = np.exp(rng.normal(0.2, 0.3) + rng.normal(0, 0.15, 3))
    return Image.fromarray(np.uint8(255 * (pixels / 255) ** power))


def clutter(film: Image.Image, rng: Generator) -> Image.Image:
    """Blotches of any grain, in grey or in any colours."""
    grain = int(np.exp(rng.uniform(1, 5.5)))
    colours = rng.uniform(0, 255, 3) + rng.normal(0, rng.uniform(10, 120), (grain, grain, 3))
    image = Image.fromarray(np.uint8(colours.clip(0, 255))).resize(film.size)
    image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2)))
    return image.convert("L").convert("RGB") if rng.random() < 0.4 else image
