"""Image files as 8-bit RGB, in the orientation in which their pixels are stored."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from PIL import Image, ImageFile, UnidentifiedImageError

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.identity import digest, holds_embedded_image, read_bytes
from cellmorph_cli.cells.pixels.bounds import MOST_PIXELS
from cellmorph_cli.cells.pixels.bounds import check_cell as check_cell
from cellmorph_cli.cells.pixels.depth import check_white_level
from cellmorph_cli.cells.pixels.glance import JPEG
from cellmorph_cli.cells.pixels.orientation import ORIENTATION, UPRIGHT, as_stored
from cellmorph_cli.errors import CellmorphError

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "GIF", "PPM", "JPEG2000", "WEBP")
TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(path: str) -> Image.Image:
    return decode(read_bytes(path), path)


def read_cell_image(cell: Cell) -> Image.Image:
    """The whole image that `cell` lies in."""
    return decode(read_cell_file(cell), cell.image)


def read_cell_file(cell: Cell) -> bytes:
    """It must still be the one that was identified."""
    data = read_bytes(cell.image)
    if cell.content and digest(data) != cell.content:
        raise CellmorphError(f"{cell.image}: the file changed during the run; run again")
    return data


def image_size(path: str) -> tuple[int, int]:
    """Width and height, from the header alone."""
    return header(path)[0]


def header(path: str) -> tuple[tuple[int, int], int]:
    """The stored width and height, and EXIF's number for how viewers turn the pixels."""
    lazily = os.path.isfile(path) and not holds_embedded_image(path)
    with open(path, "rb") if lazily else io.BytesIO(read_bytes(path)) as file, _decoding(path):
        is_tiff = file.read(4) in TIFF
        file.seek(0)
        if is_tiff:
            from cellmorph_cli.cells.pixels.tiff import tiff_header

            return tiff_header(file)
        image = _open(file)
        # Asked for a tag that it has not met yet, Pillow would decode a whole PNG.
        tagged = image.format != "PNG" or "exif" in image.info
        return image.size, image.getexif().get(ORIENTATION, UPRIGHT) if tagged else UPRIGHT


def decode(data: bytes, path: str) -> Image.Image:
    with _decoding(path):
        image = None
        if data.startswith(JPEG):
            from cellmorph_cli.cells.pixels.jpeg import decode_jpeg

            image = decode_jpeg(data, MOST_PIXELS)
        elif data.startswith(TIFF):
            from cellmorph_cli.cells.pixels.tiff import decode_tiff

            image = decode_tiff(data, path, MOST_PIXELS)
        return image or _decode_with_pillow(data, path)


def as_rgb(image: Image.Image, path: str, deep: bool = False) -> Image.Image:
    """`deep` says that Pillow has already cut 16 bits down to 8."""
    if image.mode in ("I", "F"):
        raise CellmorphError(f"{path}: 32-bit or signed pixels; save it with 8 or 16 bits")
    if image.mode.startswith("I;16"):
        deep, image = True, image.convert("I").point(lambda value: value / 256).convert("L")
    if image.mode != "RGB":
        image = image.convert("RGB")
    if deep:
        check_white_level(max(band[1] for band in image.getextrema()), path)  # type: ignore[index]
    return image


def _decode_with_pillow(data: bytes, path: str) -> Image.Image:
    image = _open(io.BytesIO(data))
    deep = any(";16" in str(tile.args) for tile in image.tile) and image.format != "BMP"
    # Pillow applies a TIFF's orientation tag on loading.
    turn = image.getexif().get(ORIENTATION, UPRIGHT) if image.format == "TIFF" else UPRIGHT
    image.load()
    return as_stored(as_rgb(image, path, deep), turn)


def _open(file: BinaryIO) -> ImageFile.ImageFile:
    image = Image.open(file, formats=FORMATS)
    if image.width * image.height > MOST_PIXELS:
        raise Image.DecompressionBombError
    return image


@contextmanager
def _decoding(path: str) -> Iterator[None]:
    """Turns the decoders' failures into one line."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about metadata that is not used here
            yield
    except CellmorphError:
        raise
    except Image.DecompressionBombError:
        raise CellmorphError(
            f"{path}: more than the limit of {MOST_PIXELS:,} pixels; cut it into tiles"
        ) from None
    except UnidentifiedImageError:
        raise CellmorphError(
            f"{path}: not a readable image; save it as JPEG, PNG or TIFF"
        ) from None
    except Exception as error:  # each decoder has its own ways to fail
        raise CellmorphError(f"{path}: damaged image ({error}); replace the file") from None
