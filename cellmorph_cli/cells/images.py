"""Image files as 8-bit RGB, in the orientation in which their pixels are stored."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, ImageFile, UnidentifiedImageError

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.identity import digest, read_bytes
from cellmorph_cli.errors import CellmorphError, NotACellError

FORMATS = ("JPEG", "PNG", "BMP", "TIFF")
MOST_PIXELS = 150_000_000
OVERVIEW_SIDE = 2000

ORIENTATION = 274
# Pillow applies a TIFF's orientation tag on loading. These undo it.
_UNDO = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def read_image(path: str) -> Image.Image:
    return decode(read_bytes(path), path)


def read_cell_image(cell: Cell) -> Image.Image:
    """The whole image that `cell` lies in, which must still be the one that was identified."""
    data = read_bytes(cell.image)
    if cell.content and digest(data) != cell.content:
        raise CellmorphError(f"{cell.image}: the file changed during the run; run again")
    return decode(data, cell.image)


def image_size(path: str) -> tuple[int, int]:
    """Width and height, from the header alone."""
    with open(path, "rb") as file, _opened(file, path) as image:
        return image.size


def orientation(path: str) -> int:
    """EXIF's number for how viewers turn the stored pixels; 1 if they do not."""
    with open(path, "rb") as file, _opened(file, path) as image:
        turned: int = image.getexif().get(ORIENTATION, 1)
    return turned if turned in _UNDO else 1


def check_cell(cell: Cell, size: tuple[int, int]) -> None:
    """Refuse a box that leaves its image, and an overview in place of a cell."""
    width, height = size
    if cell.box is None:
        if max(size) >= OVERVIEW_SIDE:
            raise NotACellError(
                f"{cell.image}: {width} × {height} pixels is an overview, not one cell; "
                "give a box, or find its cells with `cellmorph detect`"
            )
        return
    left, top, right, bottom = cell.box.corners
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise CellmorphError(
            f"{cell}: the box lies outside the image, which is {width} × {height}; correct the box"
        )


def decode(data: bytes, path: str) -> Image.Image:
    with _opened(io.BytesIO(data), path) as opened:
        deep = any(";16" in str(tile.args) for tile in opened.tile) and opened.format != "BMP"
        turned = opened.getexif().get(ORIENTATION, 1) if opened.format == "TIFF" else 1
        opened.load()
        image = as_rgb(opened, path, deep)
        return image.transpose(_UNDO[turned]) if turned in _UNDO else image


def as_rgb(image: Image.Image, path: str, deep: bool = False) -> Image.Image:
    """`deep` says that Pillow has already cut 16 bits down to 8."""
    if image.mode in ("I", "F"):
        raise CellmorphError(f"{path}: 32-bit or signed pixels; save it with 8 or 16 bits")
    if image.mode.startswith("I;16"):
        deep, image = True, image.convert("I").point(lambda value: value / 256).convert("L")
    if image.mode != "RGB":
        image = image.convert("RGB")
    if deep and max(band[1] for band in image.getextrema()) < 16:  # type: ignore[index]
        raise CellmorphError(
            f"{path}: a 16-bit file whose values fit 12 bits, so its white level is unknown; "
            "save it with 8 bits or scaled to the full 16"
        )
    return image


@contextmanager
def _opened(file: io.BufferedIOBase, path: str) -> Iterator[ImageFile.ImageFile]:
    too_large = f"{path}: more than the limit of {MOST_PIXELS:,} pixels; cut it into tiles"
    try:
        with warnings.catch_warnings(action="ignore"):  # about metadata that is not used here
            image = Image.open(file, formats=FORMATS)  # type: ignore[arg-type]
            if image.width * image.height > MOST_PIXELS:
                raise CellmorphError(too_large)
            yield image
    except CellmorphError:
        raise
    except Image.DecompressionBombError:
        raise CellmorphError(too_large) from None
    except UnidentifiedImageError:
        raise CellmorphError(f"{path}: not a readable JPEG, PNG, TIFF or BMP image") from None
    except Exception as error:  # each decoder has its own ways to fail
        raise CellmorphError(f"{path}: damaged image ({error}); replace the file") from None
