"""Vary the stain, sharpness and scale of a patch that has no mask."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageFilter

from cellmorph_cli.imaging.patch import Patch

VERSION = 1


def vary(
    patch: Patch,
    rng: np.random.Generator,
    copy_number: int,
    stain: float = 0.1,
    blur: float = 1.2,
    scale: float = 0.1,
) -> Patch:
    """Stains add in optical density, so that is where the channels are mixed.

    `stain` and `scale` are relative deviations, and `blur` is the largest σ in pixels.
    """
    image = Image.fromarray(patch.rgb).filter(ImageFilter.GaussianBlur(rng.uniform(0, blur)))
    zoom = np.exp(rng.normal(0, scale))
    size = max(1, round(image.width * zoom)), max(1, round(image.height * zoom))
    light = np.asarray(image.resize(size, Image.Resampling.BICUBIC), np.float32)
    mixing = np.eye(3) + rng.normal(0, stain / 2, (3, 3))
    if (patch.rgb == patch.rgb[..., :1]).all():  # a grey image has no hue to vary
        mixing = np.eye(3)
    mixing *= np.exp(rng.normal(0, stain))
    light = 256 * np.exp(np.log((light + 1) / 256) @ mixing.astype(np.float32)) - 1
    return replace(patch, rgb=light.round().clip(0, 255).astype(np.uint8))
