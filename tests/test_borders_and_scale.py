"""Pictures with a blank border, and CellaVision pictures whose red cells mislead the ruler."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from cellmorph_cli import api
from cellmorph_cli.imaging.borders import without_border
from cellmorph_cli.segmentation.leukocyte import CELLAVISION_RESOLUTION, segment


def as_jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85)
    return Image.open(file).convert("RGB")


BORDERS = {
    "white": lambda image: ImageOps.expand(image, 10, "white"),
    "wide and grey": lambda image: ImageOps.expand(image, 60, "grey"),
    "one side": lambda image: as_jpeg(ImageOps.expand(image, (0, 0, 0, 40), "white")),
    "turned": lambda image: image.rotate(30, Image.Resampling.BICUBIC, fillcolor="white"),
    "turned whole": lambda image: as_jpeg(
        image.rotate(20, Image.Resampling.BICUBIC, True, fillcolor="white")
    ),
    "turned on black": lambda image: as_jpeg(image.rotate(15, Image.Resampling.BICUBIC, True)),
}


@pytest.mark.parametrize("border", BORDERS.values(), ids=BORDERS)
def test_a_border_becomes_glass(border):
    glass = (250, 225, 195)
    photograph = without_border(border(Image.new("RGB", (360, 363), glass)))
    assert abs(np.subtract(sorted(photograph.size), (360, 363))).max() <= 5
    assert abs(np.asarray(photograph.image) - np.array(glass)).mean() < 1


def test_a_round_cell_on_white_glass_has_no_border():
    image = Image.new("RGB", (200, 200), "white")
    ImageDraw.Draw(image).ellipse((5, 5, 195, 195), "purple")
    assert without_border(image).image is image


@pytest.mark.parametrize("border", BORDERS.values(), ids=BORDERS)
def test_a_border_leaves_monocytes_monocytes(border, data):
    paths = sorted((data / "pbc/test/monocyte").iterdir())[:8]
    assert [api.classify(border(Image.open(path))).guess for path in paths].count(5) >= 7


@pytest.mark.parametrize("size", [(360, 363), (365, 360), (416, 363), (360, 384)])
def test_cellavision_sizes_keep_their_scale_among_large_red_cells(size, data):
    image = Image.open(min((data / "pbc/test/lymphocyte").iterdir()))
    enlarged = image.resize(size, box=(70, 70, 290, 292))
    assert segment(enlarged, None, None).resolution == CELLAVISION_RESOLUTION
