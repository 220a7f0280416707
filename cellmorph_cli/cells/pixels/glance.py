"""The size of a JPEG or PNG that looks whole, in microseconds and without an imaging library."""

import struct

JPEG, PNG = b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n"
_FRAMES = (0xC0, 0xC1, 0xC2)  # the markers of baseline, extended and progressive pictures


def size_at_a_glance(data: bytes) -> tuple[int, int] | None:
    """None if the file lacks its end, or is of another kind: only decoding it can tell more."""
    try:
        if data.startswith(PNG) and b"IEND" in data[-12:]:
            width, height, bits = struct.unpack_from(">IIB", data, 16)
            return (width, height) if bits <= 8 else None
        at = 2
        while data.startswith(JPEG) and data[at] == 0xFF:
            if data[at + 1] in _FRAMES:
                height, width = struct.unpack_from(">HH", data, at + 5)
                return (width, height) if data.rfind(b"\xff\xd9") > at else None
            at += 2 + (data[at + 2] << 8 | data[at + 3])
    except (IndexError, struct.error):
        pass
    return None
