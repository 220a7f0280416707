"""One cell's outline and nucleus, from a close-up."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes, Flags, Floats
from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS
from cellmorph_cli.imaging.window import Window, resample
from cellmorph_cli.segmentation.view import View, look

SAMPLES = 64  # a side
ROOM = 1.45  # the close-up's side over the cell's
SMALLEST_SIDE = 12.0  # µm
SPREAD = 3.0  # µm from a point, within which a cell counts as lying at it
NEIGHBOURS = ndimage.generate_binary_structure(2, 1)


class Regions(NamedTuple):
    """The planes cover the view's window and are positive inside their region."""

    view: View
    cell: Floats
    nucleus: Floats  # where `cell` is positive too
    extent: Window | None  # of the cell, if there is one

    def mask(self, part: Window, size: tuple[int, int]) -> Bytes:
        """BACKGROUND, CYTOPLASM or NUCLEUS over part of the window, in `size` columns and rows."""
        cell = resample(self.cell, self.view.window, part, size) > 0
        nucleus = resample(self.nucleus, self.view.window, part, size) > 0
        return cell * (np.uint8(CYTOPLASM) + nucleus * np.uint8(NUCLEUS - CYTOPLASM))


def close_up(
    image: Image.Image, rough: Window, point: tuple[float, float], white: Floats, resolution: float
) -> Regions:
    """The cell at `point`, among any that roughly fill `rough`.

    If it runs out of the view, or fills far less of it than expected, it is looked at once more.
    """

    def side_for(extent: Window) -> float:
        return max(ROOM * max(extent.width, extent.height), SMALLEST_SIDE / resolution)

    extent = rough
    for _ in range(2):
        side = side_for(extent)
        view = look(image, Window.around(*extent.centre, side), side / SAMPLES, white)
        odds = view.evidence.cell
        found = view.cell_at(*point, SPREAD / resolution)
        if found is None:
            return Regions(view, np.full_like(odds, -1), view.evidence.nucleus, None)
        cell, extent = found, view.extent(found)
        needed = extent.grown(view.step / 2).within(Window.whole(image))
        if side_for(extent) < 0.7 * side:  # it has been parted from a neighbour
            point = extent.centre
        elif needed.within(view.window) == needed:
            break
    # The classifier's own odds place the edge between samples, wherever they agree with `cell`.
    cell = _with_vacuoles(cell)
    plane = np.where((odds > 0) == cell, odds, np.float32(4) * cell - 2)
    return Regions(view, plane, view.evidence.nucleus, extent)


def _with_vacuoles(cell: Flags) -> Flags:
    outside = np.ones((cell.shape[0] + 2, cell.shape[1] + 2), bool)
    outside[1:-1, 1:-1] = ~cell
    return ndimage.label(outside, NEIGHBOURS)[0][1:-1, 1:-1] != 1
