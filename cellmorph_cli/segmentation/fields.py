"""The white cells in a whole microscope field."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.window import Window
from cellmorph_cli.segmentation.regions import Regions, close_up
from cellmorph_cli.segmentation.view import View, check_resolution, look

SEARCH_RESOLUTION = 0.55  # µm per sample
TILE, TILE_MARGIN = 192, 32  # samples; the margin holds half of the largest cell
RULER_SIDE, RULER_RATIO = 64, 1.5
SMALLEST_CANDIDATE, SMALLEST_CELL, SMALLEST_NUCLEUS = 14.0, 22.0, 10.0  # µm²
THICKEST_HEAP = 2.5  # red cells
LEAST_DIFFERENCE = 0.12  # of optical density
LEAST_COLOUR = 0.05  # between two channels, as a share of the background's light
BOX_MARGIN = 0.5  # µm


def measure_resolution(image: Image.Image) -> float | None:
    """µm per pixel of a field of unknown magnification; None if it shows no cell.

    The ruler is only right near the scales that it was trained on, so it is read at a ladder of
    them. Where it is right, neighbouring rungs agree and see cells clearly.
    """
    readings: list[tuple[float | None, float]] = []
    step = max(min(image.size) / 32, 1.0)
    while step >= 0.6 and (step >= 2 or len(readings) < 8):
        view = look(image, Window.around(*Window.whole(image).centre, RULER_SIDE * step), step)
        clear = np.mean(view.evidence.red > 2) + 0.1 * np.mean(view.evidence.cell > 2)
        readings.append((view.resolution(), float(clear)))
        step /= RULER_RATIO
    best, resolution = 0.0, None
    for (coarse, coarse_clear), (fine, fine_clear) in pairwise(readings):
        if coarse and fine:
            score = min(coarse_clear, fine_clear) * np.exp(-((np.log(coarse / fine) / 0.15) ** 2))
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


def find_boxes(image: Image.Image, resolution: float | None) -> list[Box]:
    """A box with a narrow margin around each nucleated cell."""
    check_resolution(resolution)
    resolution = resolution or measure_resolution(image)
    if resolution is None:
        return []
    margin, whole = BOX_MARGIN / resolution, Window.whole(image)
    return [cell.grown(margin).within(whole).box for cell in find_cells(image, resolution)]


def find_cells(image: Image.Image, resolution: float) -> list[Window]:
    """The extent of each nucleated cell, from top to bottom.

    Whatever is large enough in a coarse search gets a close-up, which must show a nucleus.
    """
    step = SEARCH_RESOLUTION / resolution
    found: list[Window] = []
    for tile in _tiles(image, TILE * step):  # each has its own white, as lighting is uneven
        view = look(image, tile.grown(TILE_MARGIN * step), step)
        if np.ptp(view.rgb / view.white, axis=2).max() < LEAST_COLOUR:  # nothing is stained
            continue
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
                if cell and new and _is_nucleated(regions, view, resolution):
                    found.append(cell)
    return sorted(found, key=lambda cell: (cell.top, cell.left))


def _is_nucleated(regions: Regions, search: View, resolution: float) -> bool:
    """Large enough, with a nucleus whose colour no heap of this field's red cells could have."""
    cell = regions.cell > 0
    nucleus = cell & (regions.nucleus > 0)
    area = (regions.view.step * resolution) ** 2
    if cell.sum() * area < SMALLEST_CELL or nucleus.sum() * area < SMALLEST_NUCLEUS:
        return False
    nuclear, red_cells = regions.view.density(nucleus), search.evidence.red > 0
    red = search.density(red_cells) if red_cells.any() else np.ones(3)
    layers = np.clip(nuclear @ red / (red @ red + 1e-9), 0, THICKEST_HEAP)
    return bool(np.linalg.norm(nuclear - layers * red) >= LEAST_DIFFERENCE)
