"""The white cells in a whole microscope field."""

import math
from collections.abc import Iterator
from itertools import compress, pairwise, product

import numpy as np
from PIL import Image
from scipy import ndimage

from cellmorph_cli.arrays import Bytes, Flags, Floats
from cellmorph_cli.imaging.balance import UNLIT, background
from cellmorph_cli.imaging.borders import without_border
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.window import Window
from cellmorph_cli.segmentation.regions import Regions, close_up
from cellmorph_cli.segmentation.view import View, check_resolution, look

SEARCH_RESOLUTION = 0.55  # µm per sample
TILE, TILE_MARGIN = 192, 32  # samples; the margin holds half of the largest cell
RULER_SIDE, RULER_RATIO, FINEST_STEP = 64, 1.5, 0.6
RULER_TOLERANCE = 0.15  # of the logarithm of a reading
THUMBNAIL = 96  # pixels a side
BEST_COVER, COVER_TOLERANCE = 0.45, 0.25  # share of the glass under cells
SMALLEST_CANDIDATE, SMALLEST_CELL, SMALLEST_NUCLEUS = 14.0, 22.0, 10.0  # µm²
FAINTEST_NUCLEUS = -2.0  # log odds: a nucleus out of focus is doubtful, a platelet's hardly so
SAME_CELL = 0.75  # share of a box that lies in a larger one
MOST_IN_BLOB = 4  # cells
THICKEST_HEAP = 2.5  # red cells
LEAST_DIFFERENCE, RED_CELL_VARIETY = 0.06, 0.2  # optical density; a share of a red cell's
LEAST_COLOUR = 0.05  # between two channels, as a share of the background's light
BOX_MARGIN = 0.5  # µm


def measure_resolution(image: Image.Image) -> float | None:
    """µm per pixel of a field of unknown magnification; None if it shows no cell.

    The ruler is only right near the scales that it was trained on, so it is read at a ladder of
    them. Where it is right, rungs agree; those that see many cells clearly count more.
    """
    readings, weights = [], []
    covered = _covered(image)
    step = max(min(image.size) / 32, 1.0)
    while step >= FINEST_STEP:
        view = look(image, _spot(image, covered, RULER_SIDE * step), step)
        if reading := view.resolution():
            clear = np.mean(view.evidence.red > 2) + 0.1 * np.mean(view.evidence.cell > 2)
            readings.append(math.log(reading))
            contrast = view.rgb[..., 1].std() / view.white[1]  # low far above and below the cells
            weights.append(contrast * math.sqrt(clear) * step**0.25)
        step /= RULER_RATIO
    differences = np.subtract.outer(readings, readings) / RULER_TOLERANCE
    support = np.outer(weights, weights) * np.exp(-np.square(differences))
    np.fill_diagonal(support, 0)
    if not support.any():
        return None
    best = support.sum(axis=1).argmax()
    support[best, best] = support[best].max()
    return math.exp(np.average(readings, weights=support[best]))


def _thumbnail(image: Image.Image) -> Bytes:
    return np.asarray(image.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.NEAREST))


def _covered(image: Image.Image) -> Floats:
    """1 where the thumbnail shows something on the glass, else 0."""
    small = _thumbnail(image)
    return (small[..., 1] < 0.9 * background(small)[1]).astype(np.float32)


def _spot(image: Image.Image, covered: Floats, side: float) -> Window:
    """The window nearest the centre that is neither bare nor heaped with cells."""
    sides = [min(math.ceil(THUMBNAIL * side / length), THUMBNAIL) for length in image.size[::-1]]
    misfit = abs(ndimage.uniform_filter(covered, sides) - BEST_COVER)
    places = (np.arange(THUMBNAIL) + 0.5) / THUMBNAIL
    away = np.square(places - 0.5)
    cost = np.maximum(misfit, COVER_TOLERANCE) + 0.1 * (away + away[:, None])
    row, column = divmod(int(cost.argmin()), THUMBNAIL)
    x, y = (
        min(max(place * length, min(side, length) / 2), max(length - side / 2, length / 2))
        for place, length in zip((places[column], places[row]), image.size, strict=True)
    )
    return Window.around(x, y, side)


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
    image = without_border(image).image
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
    lamp = background(_thumbnail(image))
    for tile in _tiles(image, TILE * step):  # each has its own white, as lighting is uneven
        view = look(image, tile.grown(TILE_MARGIN * step), step)
        if (view.white < UNLIT * lamp).all():
            continue
        labels = view.cells()
        areas = np.bincount(labels.ravel()) * SEARCH_RESOLUTION**2
        for label in 1 + np.flatnonzero(areas[1:] >= SMALLEST_CANDIDATE):
            blob = labels == label
            # Tiles may disagree on the centre of a cell at their border, so both claim it.
            if tile.grown(4 * step).holds(*view.extent(blob).centre):
                found.extend(_cells_of(blob, view, image, resolution))
    return sorted(_distinct(found), key=lambda cell: (cell.top, cell.left))


def _cells_of(blob: Flags, search: View, image: Image.Image, resolution: float) -> Iterator[Window]:
    """A close-up may part what the search took for one cell; then the rest gets its own."""
    x, y = search.places()
    for _ in range(MOST_IN_BLOB):
        rough = search.extent(blob)
        regions = close_up(image, rough, rough.centre, search.white, resolution)
        if regions.extent is None or not _is_nucleated(regions, search, resolution):
            return
        yield regions.extent
        left, top, right, bottom = regions.extent.grown(search.step)
        blob = blob & ((x < left) | (x > right) | (y < top) | (y > bottom))
        if blob.sum() * SEARCH_RESOLUTION**2 < SMALLEST_CELL:
            return


def _distinct(cells: list[Window]) -> list[Window]:
    """Without those that repeat a cell, or a part of one."""
    cells = sorted(cells, key=lambda cell: -cell.area)
    corners, kept = np.reshape(cells, (-1, 4)), np.ones(len(cells), bool)
    for rank, cell in enumerate(cells):
        larger = corners[:rank][kept[:rank]]
        sides = np.minimum(larger[:, 2:], cell[2:]) - np.maximum(larger[:, :2], cell[:2])
        kept[rank] = (sides.clip(0).prod(axis=1) <= SAME_CELL * cell.area).all()
    return list(compress(cells, kept))


def _is_nucleated(regions: Regions, search: View, resolution: float) -> bool:
    """Large enough, with a nucleus whose colour no heap of this field's red cells could have."""
    cell = regions.cell > 0
    nucleus = cell & (regions.nucleus > FAINTEST_NUCLEUS)
    area = (regions.view.step * resolution) ** 2
    if cell.sum() * area < SMALLEST_CELL or nucleus.sum() * area < SMALLEST_NUCLEUS:
        return False
    nuclear, red_cells = regions.view.density(nucleus), search.evidence.red > 0
    if np.ptp(np.exp(-nuclear)) < LEAST_COLOUR:  # dirt, lettering, or a picture without stain
        return False
    red = search.density(red_cells) if red_cells.any() else np.full(3, 0.3)
    layers = np.clip(nuclear @ red / (red @ red + 1e-9), 0, THICKEST_HEAP)
    least = LEAST_DIFFERENCE + RED_CELL_VARIETY * np.linalg.norm(red)
    return bool(np.linalg.norm(nuclear - layers * red) >= least)
