"""SIFT at the extrema of the difference of Gaussians (Lowe 2004): a set of local vectors.

The image is first brought to a fixed size, so that time and memory do not depend on the camera.
A keypoint stays on its sample, without Lowe's interpolation, and has one orientation.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from cellmorph_cli.arrays import Bytes, Floats
from cellmorph_cli.descriptors.local.local_grid import POSITION, local_block
from cellmorph_cli.descriptors.local.sift_histogram import LENGTH, NAMES, sift_histograms
from cellmorph_cli.imaging.colour import grey
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.jit import jit

VERSION = 1
LOCAL = True

LEVELS = 3  # to an octave
SIGMAS = 1.6 * 2 ** (np.arange(LEVELS + 3) / LEVELS)
SIDE_PER_SIGMA = 12
LEAST_CONTRAST = 0.005  # of the full range of tones
EDGE_RATIO = 10  # of the principal curvatures
DIRECTIONS = 36
SMALLEST_OCTAVE = 12  # pixels a side


def names(side: int = 128, cap: int = 32) -> list[str]:
    return POSITION + NAMES


def describe(patch: Patch, side: int = 128, cap: int = 32) -> Bytes:
    """The `cap` keypoints of greatest contrast, strongest first; none if the image is flat."""
    tones = patch.derive(grey)
    height, width = (max(round(n * side / max(tones.shape)), 1) for n in tones.shape)
    image = Image.fromarray(tones).convert("F").resize((width, height), Image.Resampling.BILINEAR)
    levels = list(_levels(np.asarray(image) / np.float32(255)))
    contrasts = np.concatenate([np.empty(0), *(points[:, 2] for *_, points in levels)])
    weakest = np.sort(contrasts)[-cap:].min(initial=np.inf)
    found = [np.empty((0, 3))]
    vectors: list[Floats] = [np.empty((0, LENGTH))]
    for plane, sigma, step, points in levels:
        if len(points := points[points[:, 2] >= weakest]):
            sides = np.full(len(points), SIDE_PER_SIGMA * sigma)
            frames = np.column_stack([points[:, :2], sides, _orientations(plane, points, sigma)])
            found.append(points * (step, step, 1))
            vectors.append(sift_histograms(plane, frames))
    x, y, contrast = np.concatenate(found).T
    block = local_block((height, width), x, y, np.concatenate(vectors))
    return block[np.argsort(-contrast, kind="stable")[:cap]]


def _levels(image: Floats) -> Iterator[tuple[Floats, float, int, Floats]]:
    """Each smoothed plane, its σ, the image's pixels to one of its own, and its keypoints."""
    plane, step = blur(image, SIGMAS[0]), 1
    while min(plane.shape) >= SMALLEST_OCTAVE:
        planes = [plane]
        for more in np.sqrt(np.diff(SIGMAS**2)):
            planes.append(blur(planes[-1], more))
        differences = np.diff(planes, axis=0)
        for level in range(1, LEVELS + 1):
            yield planes[level], SIGMAS[level], step, _extrema(differences[level - 1 : level + 2])
        plane, step = planes[LEVELS][::2, ::2].copy(), 2 * step


@jit
def _extrema(differences: Floats) -> Floats:
    """x, y and contrast of the middle plane's samples that exceed their 26 neighbours.

    Of equal neighbours the first counts. Points on an edge, which slide along it, are left out.
    """
    d = differences[1]
    height, width = d.shape
    points, count = np.empty((height * width // 2, 3)), 0
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            value = d[y, x]
            if abs(value) < LEAST_CONTRAST:
                continue
            for k in range(9, 36):  # its own plane first, which settles most
                other = differences[k // 9 % 3, y - 1 + k // 3 % 3, x - 1 + k % 3]
                if (other - value) * value > 0 or (other == value and not 13 <= k < 27):
                    break
            else:
                xx, yy = (
                    d[y, x - 1] + d[y, x + 1] - 2 * value,
                    d[y - 1, x] + d[y + 1, x] - 2 * value,
                )
                xy = (d[y + 1, x + 1] - d[y + 1, x - 1] - d[y - 1, x + 1] + d[y - 1, x - 1]) / 4
                if EDGE_RATIO * (xx + yy) ** 2 < (EDGE_RATIO + 1) ** 2 * (xx * yy - xy * xy):
                    points[count, 0], points[count, 1], points[count, 2] = x, y, abs(value)
                    count += 1
    return points[:count]


@jit
def _orientations(plane: Floats, points: Floats, sigma: float) -> Floats:
    """The commonest direction of the gradient about each point, under a Gaussian of 1.5σ."""
    height, width = plane.shape
    angles, reach = np.empty(len(points)), int(4.5 * sigma + 0.5)
    for k in range(len(points)):
        x0, y0, votes = int(points[k, 0]), int(points[k, 1]), np.zeros(DIRECTIONS)
        for y in range(max(y0 - reach, 1), min(y0 + reach + 1, height - 1)):
            for x in range(max(x0 - reach, 1), min(x0 + reach + 1, width - 1)):
                dx, dy = plane[y, x + 1] - plane[y, x - 1], plane[y + 1, x] - plane[y - 1, x]
                nearness = np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / (4.5 * sigma**2))
                vote = nearness * np.sqrt(dx * dx + dy * dy)
                direction = round(np.arctan2(dy, dx) * DIRECTIONS / (2 * np.pi))
                for offset in range(-2, 3):
                    votes[(direction + offset) % DIRECTIONS] += (3 - abs(offset)) * vote
        angles[k] = votes.argmax() * 2 * np.pi / DIRECTIONS
    return angles
