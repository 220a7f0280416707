"""Step 1 of `make model`: write the simulated cells as pictures, a folder for each class."""

from dataclasses import replace
from functools import cache

import numpy as np
from films import cleared, clutter, on_film, red_cells, unstained
from PIL import Image, ImageFilter
from retouching import bent
from simulation import DONORS, KINDS, THROMBOCYTE, Workshop
from sources import BLAST, NO_CELL, SIMULATED, SMUDGE, WORK, cells_of, on_all_cores

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import class_numbered
from cellmorph_cli.cells.images import read_cell_image
from cellmorph_cli.files import written_whole
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.segmentation.leukocyte import CELLAVISION_RESOLUTION, cut

DONORS_A_CLASS, BLAST_DONORS = 250, 600
CELLS = tuple(kind for kind in KINDS for _ in range(kind.cells))
EMPTY = (red_cells,) * 300 + (clutter,) * 150 + (unstained,) * 300


def _donors(label: int) -> list[Cell]:
    source, count = ("munich", BLAST_DONORS) if label == BLAST else ("pbc", DONORS_A_CLASS)
    return [cell for cell in cells_of(source) if cell.label == label][:count]


@cache
def workshop() -> Workshop:
    def donor(cell: Cell) -> Patch:
        patch = cut(read_cell_image(cell), cell.box, cell.resolution, CELLAVISION_RESOLUTION)
        return replace(patch, scene=None)

    return Workshop({label: list(map(donor, _donors(label))) for label in DONORS})


@cache
def films() -> list[Image.Image]:
    return [cleared(read_cell_image(cell)) for cell in _donors(THROMBOCYTE)]


def picture(number: int) -> Image.Image:
    """One of CELLS, or after them of EMPTY."""
    rng = np.random.default_rng(number)
    film = films()[rng.integers(len(films()))]
    if number >= len(CELLS):
        return EMPTY[number - len(CELLS)](film, rng)
    kind = CELLS[number]
    patch = kind.make(workshop().using(rng))
    if kind.label != SMUDGE and rng.random() < 0.5:
        patch = bent(patch, rng.uniform(0.1, 0.55), rng)
    image = on_film(patch, film, rng)
    return image.filter(ImageFilter.GaussianBlur(rng.uniform(1, 3))) if kind.soft else image


def write(number: int) -> None:
    label = CELLS[number].label if number < len(CELLS) else NO_CELL
    path = WORK / SIMULATED / class_numbered(label).name / f"{number}.jpg"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(str(path), durable=False) as file:
            picture(number).save(file, "JPEG", quality=92)


if __name__ == "__main__":
    list(on_all_cores(write, range(len(CELLS) + len(EMPTY))))
