"""JPEG files by simplejpeg, which reports the damage inside a file that Pillow passes over."""

import re

import numpy as np
import simplejpeg
from PIL import Image

from cellmorph_cli.arrays import Bytes
from cellmorph_cli.cells.pixels.array_image import ArrayImage

_STRAY_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")


def decode_jpeg(data: bytes, most_pixels: int) -> Image.Image | None:
    """None for the rare kinds, such as CMYK, that are left to Pillow. Damage is a ValueError."""
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
        if width * height > most_pixels:
            return None
        if colours in ("CMYK", "YCCK"):
            simplejpeg.decode_jpeg(data, "CMYK")
            return None
        pixels = simplejpeg.decode_jpeg(data, "RGB", buffer=_unaligned(3 * width * height))
    except ValueError as error:
        if _is_damage(str(error), data):
            raise
        return None
    return ArrayImage(pixels)


def _unaligned(size: int) -> Bytes:
    """libjpeg-turbo writes rows that start at a multiple of 32 bytes past the processor's cache.

    That slows both the decoding and whatever reads the pixels next.
    """
    return np.empty(size + 1, np.uint8)[1:]


def _is_damage(complaint: str, data: bytes) -> bool:
    """Cameras leave stray bytes between a header's parts, and pad the picture's end with zeros."""
    if stray := _STRAY_BYTES.search(complaint):
        count, marker = int(stray[1]), int(stray[2], 16)
        if marker == 0xD9:
            return bytes(count) + b"\xff\xd9" not in data
        return 0xD0 <= marker <= 0xD7  # a restart, which lies inside the picture
    return "Corrupt JPEG data" in complaint
