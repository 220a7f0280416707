"""Decode the images of many cells: to write their pictures, or to see that they are sound."""

from collections.abc import Iterator, Sequence
from functools import partial

from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.export import OutputFolder, picture_name, picture_of
from cellmorph_cli.errors import NoCellsError
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.workers import Workers


def export_cells(cells: Sequence[Cell], output: OutputFolder, workers: Workers) -> Iterator[str]:
    """The path written for each cell."""
    picture: bytes | None = None
    for cell, picture in workers.map(partial(on_images, picture_of), cells):
        yield output.write(*picture_name(cell), picture)
    if picture is None:
        raise NoCellsError("none of the matching cells could be read")


def decoded_sizes(workers: Workers, cells: Sequence[Cell]) -> dict[str, tuple[int, int]]:
    """By path, of the images that can be decoded. The others are named."""
    sized: Iterator[tuple[Cell, tuple[int, int]]]
    sized = workers.map(partial(on_images, _size, fields=True), cells)
    return {cell.image: size for cell, size in sized}


def _size(image: Image.Image, _: Cell) -> tuple[int, int]:
    return image.size
