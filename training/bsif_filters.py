"""Learn the BSIF filters by ICA and write cellmorph_cli/descriptors/texture/bsif_filters.npz.

The images are generated "dead leaves": overlapping discs whose sizes follow a power law, which
have the edges and the scale invariance of photographs. New filters need a new `bsif.VERSION`.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw
from sklearn.decomposition import FastICA

from cellmorph_cli.arrays import Array
from cellmorph_cli.descriptors.texture import bsif
from cellmorph_cli.imaging.neighbourhood import integer_filters

SIDE, OVERSAMPLING, LEAVES, IMAGES, PATCHES = 256, 4, 20_000, 10, 50_000


def dead_leaves(rng: np.random.Generator) -> Array:
    side = SIDE * OVERSAMPLING
    image = Image.new("L", (side, side), 128)
    draw = ImageDraw.Draw(image)
    for x, y, size, tone in rng.random((LEAVES, 4)):
        radius = min(2 * OVERSAMPLING / np.sqrt(1 - size), side / 4)  # density ∝ r⁻³
        draw.circle((x * side, y * side), radius, fill=int(256 * tone))
    return np.asarray(image.reduce(OVERSAMPLING), dtype=float)


def learn(images: Array, size: int, rng: np.random.Generator) -> Array:
    windows = sliding_window_view(images, (size, size), axis=(1, 2))
    chosen = tuple(rng.integers(count, size=PATCHES) for count in windows.shape[:3])
    patches = windows[chosen].reshape(PATCHES, -1)
    patches -= patches.mean(axis=1, keepdims=True)
    filters = FastICA(bsif.BITS, random_state=0, max_iter=1000).fit(patches).components_
    filters /= np.linalg.norm(filters, axis=1, keepdims=True)
    return integer_filters(filters.reshape(-1, size, size))


def main() -> None:
    rng = np.random.default_rng(0)
    images = np.array([dead_leaves(rng) for _ in range(IMAGES)])
    banks: dict[str, Any] = {str(size): learn(images, size, rng) for size in bsif.WINDOWS}
    np.savez_compressed(Path(bsif.__file__).with_name("bsif_filters.npz"), **banks)


if __name__ == "__main__":
    main()
