"""JPEG files by simplejpeg, which reports the damage inside a file that Pillow passes over."""

import re
import threading

import simplejpeg
from PIL import Image

_STRAY_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")


class _Scratch(threading.local):
    """Memory for one picture on its way to Pillow. Fresh pages each time cost a sixth more."""

    def __init__(self) -> None:
        self._kept = bytearray(2**22)

    def fitting(self, size: int) -> bytearray | None:
        return self._kept if size <= len(self._kept) else None


_scratch = _Scratch()


def decode_jpeg(data: bytes, most_pixels: int) -> Image.Image | None:
    """None for the rare kinds, such as CMYK, that are left to Pillow. Damage is a ValueError."""
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
        if width * height > most_pixels:
            return None
        if colours in ("CMYK", "YCCK"):
            simplejpeg.decode_jpeg(data, "CMYK")
            return None
        pixels = simplejpeg.decode_jpeg(data, "RGBX", buffer=_scratch.fitting(4 * width * height))
    except ValueError as error:
        if _is_damage(str(error), data):
            raise
        return None
    return Image.frombytes("RGB", (width, height), pixels, "raw", "RGBX")


def _is_damage(complaint: str, data: bytes) -> bool:
    """Cameras leave stray bytes between a header's parts, and pad the picture's end with zeros."""
    if stray := _STRAY_BYTES.search(complaint):
        count, marker = int(stray[1]), int(stray[2], 16)
        if marker == 0xD9:
            return bytes(count) + b"\xff\xd9" not in data
        return 0xD0 <= marker <= 0xD7  # a restart, which lies inside the picture
    return "Corrupt JPEG data" in complaint
