"""Masks for the cells of databases: made, written and compared with drawn ones."""

import io
import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from cellmorph_cli.arrays import Bytes
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.export import OutputFolder, image_stem
from cellmorph_cli.cells.formats.annotated import find_image, open_canvas
from cellmorph_cli.cells.identity import digest, identify
from cellmorph_cli.cells.images import header, read_image
from cellmorph_cli.cells.pixels.orientation import ORIENTATION, UPRIGHT, as_stored, shown_size
from cellmorph_cli.errors import CellmorphError, NoCellsError
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.segmentation.agreement import Agreement, compare
from cellmorph_cli.segmentation.methods import METHODS
from cellmorph_cli.segmentation.overlay import overlay
from cellmorph_cli.tables import look_up

SEAL = "cellmorph"  # the key of a text in the PNG files that are written


class Segmented(NamedTuple):
    cell: Cell
    mask: bytes  # PNG
    overlay: bytes | None
    agreement: dict[str, Agreement] | None  # with the truth, by region

    def write(self, folder: OutputFolder) -> Iterator[str]:
        """What an earlier run wrote for this cell is replaced, unless somebody has drawn on it."""
        stem = image_stem(self.cell)
        for ending, data in ((".png", self.mask), (".overlay.png", self.overlay)):
            if data:
                path = folder.write(stem, ending, data, partial(_is_outdated, self.cell, data))
                folder.set_apart(path, self.cell)
                stem = os.path.basename(path).removesuffix(".png")
                yield path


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
    turn = header(cell.image)[1]
    return Segmented(
        cell,
        _png(Image.fromarray(mask), cell, turn),
        _png(overlay(image, mask), cell, turn) if overlays else None,
        compare(mask, _true_mask(truth, cell)) if truth else None,
    )


def _true_mask(folder: str, cell: Cell) -> Bytes:
    path = find_image([folder], image_stem(cell) + ".png")
    if path is None or os.path.samefile(path, cell.image):
        raise CellmorphError(f"it has no mask in {folder}; add one of the same name")
    drawn, own_turn = read_image(path).convert("L"), header(path)[1]
    canvas = open_canvas(cell.image, path, shown_size(drawn.size, own_turn))
    # A mask that has a tag has its image's, and is stored as that is.
    return np.asarray(as_stored(drawn, canvas.turn) if own_turn == UPRIGHT else drawn)


def _png(image: Image.Image, cell: Cell, turn: int) -> bytes:
    """With its image's orientation tag, so that viewers show the two alike."""
    file, text, exif = io.BytesIO(), PngInfo(), Image.Exif()
    text.add_text(SEAL, _seal(image, cell))
    exif[ORIENTATION] = turn
    image.save(file, "PNG", compress_level=1, pnginfo=text, exif=None if turn == UPRIGHT else exif)
    return file.getvalue()


def _seal(image: Image.Image, cell: Cell) -> str:
    """It fits only while the picture is untouched, and only for this cell."""
    return digest(f"{cell.content} {cell.box}".encode() + image.tobytes())


def _is_outdated(cell: Cell, new: bytes, earlier: bytes) -> bool:
    """Whether nothing is lost with the `earlier` file: it is sealed, or has the same pixels."""
    try:
        old, now = (Image.open(io.BytesIO(data), formats=["PNG"]) for data in (earlier, new))
        return old.size == now.size and _seal(old, cell) in (old.info.get(SEAL), now.info[SEAL])
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return False
