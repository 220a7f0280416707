"""The ways to segment a cell that `cellmorph segment --method` offers."""

from collections.abc import Callable

from PIL import Image

from cellmorph_cli.arrays import Bytes
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.tables import look_up

# Image, box and µm per pixel give a mask of the image's size.
Method = Callable[[Image.Image, Box | None, float | None], Bytes]

METHODS = {
    "network": "segmentation.leukocyte:image_mask",
    "otsu": "segmentation.otsu:image_mask",
}


def find_method(name: str) -> Method:
    return look_up(METHODS, name, "segmentation method")
