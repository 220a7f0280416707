"""The cells that the built-in model is made from, and where the work in progress is kept."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from cellmorph_cli.arrays import Floats
from cellmorph_cli.cells.cell import Cell, by_content
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.images import read_cell_image
from cellmorph_cli.cores import usable_cores
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.window import Window
from cellmorph_cli.progress import with_progress
from cellmorph_cli.segmentation.leukocyte import segment

Item = TypeVar("Item")
Result = TypeVar("Result")

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("CELLMORPH_DATA", ROOT.parent / "shared" / "data"))
MORE = Path(os.environ.get("CELLMORPH_MORE_DATA", ROOT.parent / "more-data"))
WORK = ROOT / "build" / "model"
NEWEST_NETWORK = WORK / "network.txt"  # holds its name

SIMULATED = "simulated"
# Each source's folders, and its µm per pixel.
SOURCES = {
    "pbc": ([DATA / "pbc/train", MORE / "pbc-more"], 0.0986),
    "munich": ([MORE / "munich"], 0.0707),
    "marrow": ([MORE / "marrow"], 0.09),
    "bcisc": ([MORE / "bcisc"], 0.127),
    SIMULATED: ([WORK / SIMULATED], 0.0986),
}
SHARES = {"pbc": 0.42, "munich": 0.07, "marrow": 0.16, "bcisc": 0.1, SIMULATED: 0.35}
BLAST, SMUDGE = 11, 24
NO_CELL = 21  # simulated pictures of red cells or clutter are filed as artefacts
CLASSES = (1, 2, 3, 4, 5, 6, 9, 10, 11, NO_CELL, 24, 25, 101, 102)
# Too few of these are at hand to tell them from their neighbours.
TRAINED_AS = {7: 4, 30: 1}


@cache
def cells_of(source: str) -> list[Cell]:
    """In order of content. Each has a small box on its middle, which picks it out of a crowd."""
    folders, resolution = SOURCES[source]
    cells = []
    for cell in Databases(folders, resolution=resolution).cells():
        label = TRAINED_AS.get(cell.label or 0, cell.label)
        if label in CLASSES and (label != NO_CELL or source == SIMULATED):
            with Image.open(cell.image) as image:
                box = Box(image.width // 2 - 50, image.height // 2 - 50, 100, 100)
            cells.append(cell._replace(label=label, box=box))
    return sorted(filter(_is_central, cells) if source == "bcisc" else cells, key=by_content)


def _is_central(cell: Cell) -> bool:
    """Some of BCISC's pictures were cut beside their cell, and show red cells or a neighbour."""
    assert cell.box
    extent = segment(read_cell_image(cell), cell.box, cell.resolution).regions.extent
    return extent is not None and extent.holds(*Window(*cell.box.corners).centre)


def draw_shares(source: str) -> Floats:
    """How much each cell counts: a class as the root of its size, and all as the source's share."""
    _, classes, sizes = np.unique(
        [cell.label or 0 for cell in cells_of(source)], return_inverse=True, return_counts=True
    )
    shares = np.maximum(sizes[classes], 100) ** -0.5
    return SHARES[source] * shares / shares.sum()


def blurring_of(label: int | None) -> float:
    """How much a class's pictures may be blurred.

    Out of focus, a blast is no different from a large lymphocyte, or a smudge from a pale monocyte.
    The normal cell is then the likelier one.
    """
    return 0.45 if label in (BLAST, SMUDGE) else 1.0


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    yield work(items[0])  # which fills the caches that forked workers inherit
    with multiprocessing.Pool(usable_cores()) as pool:
        yield from with_progress(pool.imap(work, items[1:], 20), len(items) - 1)
