"""Local configuration patterns (Guo, Zhao and Pietikäinen 2011).

For each uniform LBP code: the least-squares weights that rebuild the centre from its neighbours,
as Fourier magnitudes, and the code's frequency. A turn shifts the weights round the circle, which
leaves the magnitudes as they were. Unchanged by quarter turns and mirroring.
"""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.descriptors.texture.zones import zone_masks
from cellmorph_cli.imaging.neighbourhood import TONE, UNIT, apply_bank, circle, plane, uniform_codes
from cellmorph_cli.imaging.patch import Patch

VERSION = 1
RIDGE = 1.0  # grey levels²: keeps the weights defined for a flat area or a rare code


def names(
    radius: float = 2, points: int = 8, sigma: float = 0.0, zones: Sequence[str] = ("all",)
) -> list[str]:
    # The weights are real, so the upper half of their spectrum repeats the lower.
    values = [*(f"harmonic{k}" for k in range(points // 2 + 1)), "frequency"]
    return [f"{z}_{code}_{value}" for z in zones for code in range(points + 1) for value in values]


def describe(
    patch: Patch,
    radius: float = 2,
    points: int = 8,
    sigma: float = 0.0,
    zones: Sequence[str] = ("all",),
) -> Floats:
    tones = plane(patch, sigma)
    differences = apply_bank(tones, circle(radius, points))
    codes = uniform_codes(differences, 0)
    centres = tones.ravel() / TONE
    neighbours = differences.reshape(points, -1).T / UNIT + centres[:, None]
    parts = []
    for mask in zone_masks(patch, zones):
        members = [np.flatnonzero(mask & (codes == code)) for code in range(points + 1)]
        around = [neighbours[pixels] for pixels in members]
        normal = np.array([a.T @ a for a in around]) + RIDGE * np.eye(points)
        target = np.array([centres[pixels] @ a for pixels, a in zip(members, around, strict=True)])
        weights = np.linalg.solve(normal, target[..., None])[..., 0]
        frequency = np.array([len(pixels) for pixels in members]) / max(mask.sum(), 1)
        parts.append(np.column_stack([np.abs(np.fft.rfft(weights)), frequency]))
    return np.concatenate(parts, axis=None)
