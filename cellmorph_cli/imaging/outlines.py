"""The edges of regions as polygons, by marching squares."""

import numpy as np
from contourpy import contour_generator

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.window import Window


def outlines(plane: Floats, covers: Window) -> list[Floats]:
    """Closed polygons of (x, y) around the positive parts of a plane and around their holes.

    Corners lie where the line between two samples crosses zero. A region that reaches the
    plane's border is closed along it.
    """
    framed = np.pad(plane, 1, "edge")
    for border in (np.s_[[0, -1]], np.s_[:, [0, -1]]):
        framed[border] = -abs(framed[border])
    pitch = np.array([covers.width / plane.shape[1], covers.height / plane.shape[0]])
    lines = contour_generator(z=framed, line_type="Separate").lines(0)
    return [(np.asarray(line)[:-1] - 0.5) * pitch + covers[:2] for line in lines]
