"""The edges of regions as polygons, by marching squares."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.window import Window

Sample = tuple[int, int]  # row, column


def outlines(plane: Floats, covers: Window) -> list[Floats]:
    """Closed polygons of (x, y) around the positive parts of a plane and around their holes.

    Corners lie where the line between two samples crosses zero. A region that reaches the
    plane's border is closed along it.
    """
    framed = np.pad(plane, 1, "edge")
    for border in (np.s_[[0, -1]], np.s_[:, [0, -1]]):
        framed[border] = -abs(framed[border])
    inside = framed > 0
    corners = inside[:-1, :-1] * 1 + inside[:-1, 1:] + inside[1:, 1:] + inside[1:, :-1]

    # A crossing is named by its inner and its outer sample. Within a square of four samples,
    # the way into the region is joined to the next way out.
    following: dict[tuple[Sample, Sample], tuple[Sample, Sample]] = {}
    for i, j in np.argwhere(corners % 4).tolist():
        ring = [(i, j), (i, j + 1), (i + 1, j + 1), (i + 1, j)] * 2
        flags = [inside[sample] for sample in ring]
        for k in range(4):
            if flags[k + 1] and not flags[k]:
                out = flags.index(False, k + 1)
                following[ring[k + 1], ring[k]] = ring[out - 1], ring[out]

    pitch = np.array([covers.width / plane.shape[1], covers.height / plane.shape[0]])
    polygons = []
    while following:
        crossing, path = next(iter(following)), []
        while crossing in following:
            path.append(crossing)
            crossing = following.pop(crossing)
        inner, outer = np.array(path).transpose(1, 0, 2)
        above, below = framed[tuple(inner.T)], framed[tuple(outer.T)]
        points = inner + (outer - inner) * (above / (above - below))[:, None]
        polygons.append((points[:, ::-1] - 0.5) * pitch + covers[:2])
    return polygons
