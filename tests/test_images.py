import io
import pickle
import struct
import zlib

import numpy as np
import pytest
import tifffile
from draw_cells import draw_cell
from PIL import Image

from cellmorph_cli.cells.images import decode
from cellmorph_cli.errors import CellmorphError

CELL = draw_cell(1, np.random.default_rng(0)).crop((120, 130, 200, 190))
GREY, PALETTE = CELL.convert("L"), CELL.quantize(200)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def deep_png(pixels, size=None):
    """Pillow cannot write 16-bit colour."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", *(size or pixels.shape[1::-1]), 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


def deep(image, factor):
    return np.asarray(image).astype(np.uint16) * factor


def pixels(data):
    return np.asarray(decode(data, "cell.jpg")).astype(int)


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


def lzw_channels():
    first, *others = CELL.split()
    description = "ImageJ=1.54\nimages=3\nchannels=3\nmode=composite\n"
    options = {"description": description, "compression": "tiff_lzw"}
    return saved(first, "TIFF", save_all=True, append_images=others, **options)


PLANES = np.moveaxis(np.asarray(CELL), -1, 0)
BLUE_FIRST = {"axes": "CYX", "Channel": {"Color": [0xFFFF, 0xFF00FF, -0xFFFF01]}}

EXACT = {
    "webp": (saved(CELL, "WEBP", lossless=True), CELL),
    "jpeg 2000": (saved(CELL, "JPEG2000"), CELL),
    "gif": (saved(PALETTE, "GIF"), PALETTE),
    "packbits": (saved(CELL, "TIFF", compression="packbits"), CELL),
    "imagej channels": (tiff(PLANES, imagej=True, metadata={"axes": "CYX"}), CELL),
    "imagej stack": (tiff(np.stack([PLANES, ~PLANES]), imagej=True), CELL),
    "lzw channels": (lzw_channels(), CELL),
    "ome, blue first": (
        tiff(PLANES[::-1], ome=True, photometric="minisblack", metadata=BLUE_FIRST),
        CELL,
    ),
    "planar 16": (tiff(deep(PLANES, 257), photometric="rgb", planarconfig="separate"), CELL),
    "white is zero": (tiff(~deep(GREY, 257), photometric="miniswhite"), GREY),
    "16-bit lzw": (saved(Image.fromarray(deep(GREY, 257)), "TIFF", compression="tiff_lzw"), GREY),
    "declared 12 bits": (tiff(deep(CELL, 16), extratags=[(281, "H", 3, [4095] * 3)]), CELL),
    "ome 14 bits": (tiff(deep(GREY, 64), ome=True, metadata={"SignificantBits": 14}), GREY),
    "png": (saved(CELL, "PNG"), CELL),
    "bmp": (saved(CELL, "BMP"), CELL),
    "tiff": (saved(CELL, "TIFF", compression="tiff_lzw"), CELL),
    "alpha": (saved(CELL.convert("RGBA"), "PNG"), CELL),
    "palette": (saved(PALETTE, "PNG", transparency=bytes([255] * 200)), PALETTE),
    "grey": (saved(GREY, "PNG"), GREY),
    "16-bit grey png": (saved(Image.fromarray(deep(GREY, 257)), "PNG"), GREY),
    "16-bit grey tiff": (saved(Image.fromarray(deep(GREY, 256)), "TIFF"), GREY),
    "big-endian tiff": (saved(Image.fromarray(deep(GREY, 257).astype(">u2")), "TIFF"), GREY),
    "16-bit colour": (deep_png(deep(CELL, 257)), CELL),
}


@pytest.mark.parametrize("name", EXACT)
def test_lossless_files_give_the_clean_pixels(name):
    data, expected = EXACT[name]
    assert (pixels(data) == np.asarray(expected.convert("RGB"))).all()


@pytest.mark.parametrize("image", [CELL, GREY, CELL.convert("CMYK")])
@pytest.mark.parametrize("progressive", [False, True])
def test_kinds_of_jpeg(image, progressive):
    data = saved(image, "JPEG", quality=98, subsampling=0, progressive=progressive)
    assert abs(pixels(data) - np.asarray(image.convert("RGB"))).mean() < 2


SOUND = saved(CELL, "JPEG", quality=95)


@pytest.mark.parametrize(
    "data",
    [
        *(saved(CELL.crop((0, 0, 77, 53)), "JPEG", subsampling=kind) for kind in range(3)),
        *(saved(image, "JPEG", progressive=True) for image in (CELL, GREY, CELL.convert("CMYK"))),
        saved(CELL, "JPEG", keep_rgb=True),
        SOUND + b"a trailer",
        SOUND[:-2] + bytes(40) + SOUND[-2:],
        SOUND.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1),
    ],
    ids=lambda data: str(len(data)),
)
def test_a_sound_jpeg_has_pillows_very_pixels(data):
    assert (pixels(data) == np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("format", "options"),
    [("JPEG", {}), ("PNG", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"})],
)
def test_orientation_tags_leave_the_stored_pixels(format, options, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    assert (pixels(saved(CELL, format, exif=exif, **options)) == pixels(saved(CELL, format))).all()


REFUSED = {
    "14-bit grey": (tiff(deep(GREY, 64)), "fit 14 bits"),
    "two channels": (tiff(PLANES[:2], imagej=True), "2 channels"),
    "jpeg that ends early": (SOUND[:-400] + SOUND[-2:], "damaged"),
    "jpeg that lost a block": (SOUND[:-900] + SOUND[-400:], "damaged"),
    "truncated tiff": (tiff(deep(GREY, 257))[:-900], "damaged"),
    "12-bit grey": (saved(Image.fromarray(deep(GREY, 16)), "TIFF"), "fit 12 bits"),
    "12-bit colour": (deep_png(deep(CELL, 16)), "fit 12 bits"),
    "float": (saved(GREY.convert("F"), "TIFF"), "32-bit"),
    "truncated jpeg": (saved(CELL, "JPEG")[:-200], "truncated"),
    "truncated png": (saved(CELL, "PNG")[:-900], "truncated"),
    "empty": (b"", "not a readable"),
    "huge": (deep_png(deep(CELL, 257), (13000, 13000)), "limit of 150,000,000 pixels"),
    "vast": (deep_png(deep(CELL, 257), (90000, 90000)), "limit of 150,000,000 pixels"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_unusable_files_are_refused_with_their_cause(name):
    data, cause = REFUSED[name]
    with pytest.raises(CellmorphError, match=rf"cell\.jpg: .*{cause}"):
        pixels(data)


def pasted(image):
    image.paste("red", (0, 0, 9, 9))
    return image.crop((5, 5, 20, 20))


@pytest.mark.parametrize(
    "use",
    [
        lambda image: image.crop((3, 5, 41, 60)).crop((1, 2, 9, 7)),
        lambda image: image.crop((-3, 5, 90, 20)),
        lambda image: image.crop((3.6, 5.2, 41.5, 59.9)),
        lambda image: image.crop((3, 5, 41, 60)).resize((9, 9)),
        lambda image: pickle.loads(pickle.dumps(image)),
        lambda image: Image.blend(CELL, image, 0.5),
        pasted,
    ],
)
def test_a_decoded_jpeg_behaves_as_pillows_own_image(use):
    data = saved(CELL, "JPEG")
    assert np.array_equal(use(decode(data, "cell.jpg")), use(Image.open(io.BytesIO(data))))
