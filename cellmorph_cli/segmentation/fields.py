"""The white cells in a whole microscope field."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.imaging.window import Window
from cellmorph_cli.segmentation.regions import Regions, close_up
from cellmorph_cli.segmentation.view import look

SEARCH_RESOLUTION = 0.55  # µm per sample
TILE, TILE_MARGIN = 192, 32  # samples; the margin holds half of the largest cell
RULER_SIDE, RULER_RATIO = 64, 1.5
SMALLEST_CANDIDATE, SMALLEST_CELL, SMALLEST_NUCLEUS = 14.0, 22.0, 10.0  # µm²


def measure_resolution(image: Image.Image) -> float | None:
    """µm per pixel of a field of unknown magnification; None if it shows no red cells.

    The ruler is only right near the scales that it was trained on, so it is read at a ladder of
    them. Where it is right, neighbouring rungs agree and see red cells clearly.
    """
    readings = []
    step = max(min(image.size) / 32, 1.0)
    while step >= 0.6 and (step >= 2 or len(readings) < 8):
        view = look(image, Window.around(*Window.whole(image).centre, RULER_SIDE * step), step)
        readings.append((view.resolution(), float(np.mean(view.evidence.red > 2))))
        step /= RULER_RATIO
    best, resolution = 0.0, None
    for (coarse, coarse_red), (fine, fine_red) in pairwise(readings):
        if coarse and fine:
            score = min(coarse_red, fine_red) * np.exp(-((np.log(coarse / fine) / 0.15) ** 2))
            if score > best:
                best, resolution = score, float(np.sqrt(coarse * fine))
    return resolution


def _tiles(image: Image.Image, side: float) -> Iterator[Window]:
    across, down = (
        pairwise(np.linspace(0, length, 1 + int(np.ceil(length / side))).tolist())
        for length in image.size
    )
    for (top, bottom), (left, right) in product(down, across):
        yield Window(left, top, right, bottom)


def find_cells(image: Image.Image, resolution: float) -> list[Window]:
    """The extent of each nucleated cell, from top to bottom.

    Whatever is large enough in a coarse search gets a close-up, which must show a nucleus.
    """
    step = SEARCH_RESOLUTION / resolution
    found: list[Window] = []
    for tile in _tiles(image, TILE * step):  # each has its own white, as lighting is uneven
        view = look(image, tile.grown(TILE_MARGIN * step), step)
        labels = view.cells()
        areas = np.bincount(labels.ravel()) * SEARCH_RESOLUTION**2
        for label, place in enumerate(ndimage.find_objects(labels), 1):
            if areas[label] < SMALLEST_CANDIDATE:
                continue
            rough = view.window.part(place[0], place[1], labels.shape)
            # Tiles may disagree on the centre of a cell at their border, so both claim it.
            if tile.grown(4 * step).holds(*rough.centre):
                regions = close_up(image, rough, view.white, resolution)
                cell = regions.extent
                new = cell is not None and all(cell.overlap(other) < 0.5 for other in found)
                if cell and new and _is_nucleated(regions, resolution):
                    found.append(cell)
    return sorted(found, key=lambda cell: (cell.top, cell.left))


def _is_nucleated(regions: Regions, resolution: float) -> bool:
    cell = regions.cell > 0
    nucleus = cell & (regions.nucleus > 0)
    sample_area = (regions.view.step * resolution) ** 2
    return bool(
        cell.sum() * sample_area >= SMALLEST_CELL
        and nucleus.sum() * sample_area >= SMALLEST_NUCLEUS
    )
