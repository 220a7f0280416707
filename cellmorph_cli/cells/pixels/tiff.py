"""TIFF's variants by tifffile: more than 8 bits, and one page for each colour."""

import io
import logging
import re
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image

from cellmorph_cli.arrays import Array
from cellmorph_cli.cells.pixels.depth import check_white_level
from cellmorph_cli.cells.pixels.orientation import ORIENTATION, as_stored
from cellmorph_cli.errors import CellmorphError

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # it remarks on unused metadata

WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2
MAX_SAMPLE_VALUE, S_MAX_SAMPLE_VALUE = 281, 341


def tiff_header(file: BinaryIO) -> tuple[tuple[int, int], int]:
    """The stored width and height, and the orientation tag."""
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        return (page.imagewidth, page.imagelength), int(page.tags.valueof(ORIENTATION, 1))


def decode_tiff(data: bytes, path: str, most_pixels: int) -> Image.Image | None:
    """None for the kinds that are left to Pillow, which has more codecs: plain 8 bits above all."""
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page = tiff.pages.first
        plain = page.photometric in (WHITE_IS_ZERO, BLACK_IS_ZERO, RGB) and page.sampleformat == 1
        if not plain or page.bitspersample not in range(8, 17) or page.size > 4 * most_pixels:
            return None
        pages = _colour_pages(tiff, path)
        if len(pages) == 1 and page.bitspersample == 8:
            return None
        declared = _declared_bits(tiff)
        if page.samplesperpixel > 1 and not _has_codec(page):
            if declared in (None, 16):
                return None
            raise CellmorphError(
                f"{path}: {declared}-bit colour cannot be read with this compression; "
                "save it uncompressed or with Deflate"
            )
        samples = np.dstack([_samples(each, data) for each in pages])
    samples = samples[..., :3] if page.photometric == RGB or len(pages) > 1 else samples[..., 0]
    bits, brightest = page.bitspersample, int(samples.max())
    if declared and brightest < 2**declared:
        bits = declared
    elif bits == 16:
        check_white_level(brightest >> 8, path)
    pixels = (samples >> (bits - 8)).astype(np.uint8)
    # Pillow has already inverted the 8-bit pages that it decoded.
    inverted = page.photometric == WHITE_IS_ZERO and (page.bitspersample > 8 or _has_codec(page))
    return Image.fromarray(255 - pixels if inverted else pixels).convert("RGB")


def _colour_pages(tiff: tifffile.TiffFile, path: str) -> list[Any]:
    """The pages of red, green and blue in the first plane of a stack, or else the first page."""
    first = tiff.pages.first
    if first.samplesperpixel > 1 or not (tiff.is_imagej or tiff.is_ome or tiff.is_shaped):
        return [first]
    series = tiff.series[0]
    if "C" not in series.axes:
        return [first]
    axis = series.axes.index("C")
    if series.shape[axis] != 3:
        raise CellmorphError(
            f"{path}: {series.shape[axis]} channels make no colour picture; save it as RGB or grey"
        )
    step = int(np.prod(series.shape[axis + 1 : -2]))
    return [series.pages[channel * step] for channel in _channel_order(tiff)]


def _channel_order(tiff: tifffile.TiffFile) -> list[int]:
    """Which channels are red, green and blue, by ImageJ's colour tables or OME's colours."""
    colours = [table[:, -1] for table in (tiff.imagej_metadata or {}).get("LUTs", [])]
    for rgba in re.findall(r'<Channel [^>]*\bColor="(-?\d+)"', tiff.ome_metadata or ""):
        colours.append(list((int(rgba) % 2**32).to_bytes(4)[:3]))
    primaries = [int(np.argmax(colour)) for colour in colours[:3]]
    return np.argsort(primaries).tolist() if sorted(primaries) == [0, 1, 2] else [0, 1, 2]


def _declared_bits(tiff: tifffile.TiffFile) -> int | None:
    """How many bits the white level has, if the file says."""
    page = tiff.pages.first
    if page.bitspersample < 16:
        return page.bitspersample
    for tag in (MAX_SAMPLE_VALUE, S_MAX_SAMPLE_VALUE):
        white = int(np.max(page.tags.valueof(tag, 0)))
        # Any other value is only the brightest pixel's.
        if white in (2**bits - 1 for bits in range(8, 17)):
            return white.bit_length()
    # OME's writers put 16 when they do not know.
    stated = re.search(r'SignificantBits="([89]|1[0-5])"', tiff.ome_metadata or "")
    return int(stated[1]) if stated else None


def _has_codec(page: Any) -> bool:
    """By itself tifffile unpacks neither LZW nor 12 bits."""
    return page.bitspersample in (8, 16) and page.compression in (1, 8, 32946)  # none, Deflate


def _samples(page: Any, data: bytes) -> Array:
    """Height × width, with the samples last if there are several."""
    if _has_codec(page.keyframe):
        samples = page.asarray(maxworkers=1)
        return np.moveaxis(samples, 0, -1) if page.axes.startswith("S") else samples
    with Image.open(io.BytesIO(data), formats=["TIFF"]) as image:
        image.seek(page.index)
        turn = image.getexif().get(ORIENTATION, 1)
        image.load()
        return np.asarray(as_stored(image, turn))
