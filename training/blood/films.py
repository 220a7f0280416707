"""Whole pictures for the segmenter to cut: a simulated cell on a real film, or no cell at all."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter, ImageOps
from retouching import CANVAS, centred, softened
from scipy import ndimage

from cellmorph_cli.imaging.distance import depth
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.regions import regions
from cellmorph_cli.imaging.stain import to_dyes, to_rgb

CLEARED = 45  # pixels around the middle of a film, where its thrombocyte lay


def cleared(image: Image.Image) -> Image.Image:
    """A picture of a thrombocyte, without it."""
    pixels = np.array(image)
    offsets = np.indices(pixels.shape[:2]) - np.array(pixels.shape[:2])[:, None, None] / 2
    pixels[np.hypot(*offsets) < CLEARED] = np.percentile(pixels[::4, ::4], 90, axis=(0, 1))
    return Image.fromarray(pixels)


def on_film(patch: Patch, film: Image.Image, rng: Generator) -> Image.Image:
    """`patch` in the middle of `film`, which has the same scale.

    Red cells that would lie under the nucleus are taken away. The others may dent the cytoplasm,
    which piles up against them.
    """
    patch = centred(patch, CANVAS)
    parts, pixels = patch.derive(regions), np.array(film, np.float32)
    glass = np.percentile(pixels[::4, ::4], 90, axis=(0, 1)).astype(np.float32)
    top, left = (film.height - CANVAS) // 2, (film.width - CANVAS) // 2
    middle = pixels[top : top + CANVAS, left : left + CANVAS]
    red = ndimage.binary_fill_holes(middle[..., 1] < 0.9 * glass[1])
    clumps = ndimage.label(red)[0]
    under = np.isin(clumps, clumps[red & (parts.nuclear_depth > 1)])
    middle += (3 * softened(under, 2.0)).clip(0, 1)[..., None] * (glass - middle)
    shown, dyes = parts.cell, to_dyes(patch.rgb)
    if rng.random() < 0.7:
        gap = depth(~(red & ~under)) * parts.pixel
        shown = shown & ((gap > 0) | (parts.nuclear_distance < 0.3))
        piled = rng.uniform(0, 0.6) * np.exp(-gap / 0.4) * (shown & ~parts.nucleus)
        dyes += piled * np.array([1, 0.35, 0.35], np.float32)[:, None, None]
    opacity = (2 * softened(shown, 1.0)).clip(0, 1)[..., None]
    light = to_rgb(dyes) / np.float32(255)
    # What lies outside a smudge's mask is a film of debris, through which the slide shows.
    debris = middle * light if parts.nucleus.sum() == parts.cell.sum() else middle
    middle[:] = debris + opacity * (light * glass - debris)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def red_cells(film: Image.Image, rng: Generator) -> Image.Image:
    """Some other part of the film, in a stain that may be darker and bluer."""
    pixels = np.pad(
        np.array(film, np.float32), ((0, film.height), (0, film.width), (0, 0)), "reflect"
    )
    top, left = rng.integers(60, 300, 2)
    pixels = pixels[top : top + film.height, left : left + film.width]
    power = np.exp(rng.normal(0.2, 0.3) + rng.normal(0, 0.15, 3))
    return Image.fromarray(np.array(255 * (pixels / 255) ** power, np.uint8))


def unstained(film: Image.Image, rng: Generator) -> Image.Image:
    """Grey shapes of any size and contrast, as in a radiograph or a picture without colour."""
    side = int(rng.uniform(40, 360))
    left, top = rng.integers(0, min(film.size) - side + 1, 2).tolist()
    grey = film.convert("L").crop((left, top, left + side, top + side)).resize(film.size)
    grey = ImageOps.autocontrast(ImageOps.invert(grey) if rng.random() < 0.6 else grey)
    return grey.convert("RGB")


def clutter(film: Image.Image, rng: Generator) -> Image.Image:
    """Blotches of any grain, in grey or in any colours."""
    grain = int(np.exp(rng.uniform(1, 5.5)))
    colours = rng.uniform(0, 255, 3) + rng.normal(0, rng.uniform(10, 120), (grain, grain, 3))
    image = Image.fromarray(np.array(colours.clip(0, 255), np.uint8)).resize(film.size)
    image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2)))
    return image.convert("L").convert("RGB") if rng.random() < 0.4 else image
