"""Masks for the cells of databases: made, written and compared with drawn ones."""

import io
import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from cellmorph_cli.arrays import Bytes
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.export import OutputFolder, image_stem
from cellmorph_cli.cells.folders import IMAGE_ENDINGS
from cellmorph_cli.cells.identity import identify
from cellmorph_cli.cells.images import read_image
from cellmorph_cli.errors import CellmorphError, NoCellsError
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.segmentation.agreement import Agreement, compare
from cellmorph_cli.segmentation.methods import METHODS
from cellmorph_cli.segmentation.overlay import overlay
from cellmorph_cli.tables import look_up


class Segmented(NamedTuple):
    cell: Cell
    mask: bytes  # PNG
    overlay: bytes | None
    agreement: dict[str, Agreement] | None  # with the truth, by region

    def write(self, folder: OutputFolder) -> Iterator[str]:
        path = folder.write(image_stem(self.cell), ".png", self.mask)
        yield path
        if self.overlay:
            stem = os.path.basename(path).removesuffix(".png")
            yield folder.write(stem, ".overlay.png", self.overlay)


def segment_cells(
    databases: Databases,
    workers: Workers,
    method: str = "network",
    overlays: bool = False,
    truth: str | None = None,
) -> Iterator[Segmented]:
    """Copies of an image under other names each get their mask, as masks are found by name."""
    cells = identify({(cell.image, cell.box): cell for cell in databases.mentions()}.values())
    if truth:
        [(stem, count)] = Counter(map(image_stem, cells)).most_common(1)
        if count > 1:
            raise CellmorphError(
                f"{truth}: {count} cells would share the mask '{stem}'; "
                "--truth needs one cell for each image name"
            )
    work = partial(on_images, partial(_segment, method, overlays, truth))
    result: Segmented | None = None
    for _, result in workers.map(work, cells):
        yield result
    if result is None:
        raise NoCellsError("no cell could be segmented")


def _segment(
    method: str, overlays: bool, truth: str | None, image: Image.Image, cell: Cell
) -> Segmented:
    mask = look_up(METHODS, method, "method")(image, cell.box, cell.resolution)
    return Segmented(
        cell,
        _png(Image.fromarray(mask)),
        _png(overlay(image, mask)) if overlays else None,
        compare(mask, _true_mask(truth, cell, image.size)) if truth else None,
    )


def _true_mask(folder: str, cell: Cell, size: tuple[int, int]) -> Bytes:
    stem = os.path.join(folder, image_stem(cell))
    paths = (stem + ending for ending in (".png", *IMAGE_ENDINGS, *map(str.upper, IMAGE_ENDINGS)))
    path = next(filter(os.path.isfile, paths), None)
    if path is None or os.path.samefile(path, cell.image):
        raise CellmorphError(f"it has no mask in {folder}; add one of the same name")
    drawn = read_image(path)
    if drawn.size != size:
        raise CellmorphError(f"its mask {path} has another size; draw it in the image's pixels")
    return np.asarray(drawn.convert("L"))


def _png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()
