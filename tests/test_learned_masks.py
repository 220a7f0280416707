import numpy as np
import pytest
from PIL import Image

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.segmentation.agreement import compare
from cellmorph_cli.segmentation.classical import pixel_elm, rvm_thresholds
from cellmorph_cli.segmentation.classical.concavity import threshold

pytestmark = pytest.mark.filterwarnings("error")
methods = pytest.mark.parametrize(
    "method", [rvm_thresholds.image_mask, pixel_elm.image_mask], ids=["rvm", "elm"]
)
GLASS, RED, CYTOPLASM, NUCLEUS = (250, 230, 205), (210, 160, 150), (185, 160, 195), (80, 30, 125)


def smear(width, cells, red_cells):
    """An image, and the mask of its last cell."""
    rows, columns = np.indices((200, width))
    rgb, mask = np.full((200, width, 3), GLASS, float), np.zeros((200, width), np.uint8)
    for x, y in red_cells:
        rgb[np.hypot(columns - x, rows - y) < 30] = RED
    for x in cells:
        distance = np.hypot(columns - x, rows - 100)
        rgb[distance < 45], rgb[distance < 28] = CYTOPLASM, NUCLEUS
        mask = np.select([distance < 28, distance < 45], [255, 128]).astype(np.uint8)
    rgb += np.random.default_rng(0).normal(0, 5, rgb.shape)
    return Image.fromarray(rgb.clip(0, 255).astype(np.uint8)), mask


def test_the_threshold_lies_in_the_valley_even_beside_a_small_peak():
    rng = np.random.default_rng(0)
    assert 2 < threshold(np.append(rng.normal(0, 1, 20000), rng.normal(7, 1, 1000))) < 5
    assert threshold(np.ones(50)) is None


@methods
@pytest.mark.parametrize(
    ("scene", "box"),
    [
        ((200, [100], []), None),
        ((200, [100], [(172, 100), (40, 55), (70, 168)]), None),
        ((700, [350, 560], [(632, 100), (490, 40), (100, 100)]), Box(510, 50, 100, 100)),
    ],
    ids=["alone", "touched", "boxed"],
)
def test_a_drawn_cell_is_found(method, scene, box):
    image, truth = smear(*scene)
    found = compare(method(image, box, None), truth)
    assert min(found["nucleus"].dice, found["cell"].dice) > 0.9


@methods
def test_blank_tiny_and_grey_images(method):
    for size, colour in ((1, 1), GLASS), ((40, 3), "black"), ((50, 50), "white"):
        assert not method(Image.new("RGB", size, colour), None, None).any()
    image = smear(200, [100], [])[0]
    for box in Box(100, 100, 1, 1), Box(-20, 190, 60, 60), Box(900, 0, 9, 9):
        assert method(image, box, None).shape == (200, 200)
    with pytest.raises(CellmorphError, match="colour"):
        method(image.convert("L").convert("RGB"), None, None)


@pytest.mark.parametrize("method", ["rvm", "elm"])
def test_real_nuclei(run, data, method):
    folder = data / "masks/cellavision"
    table = run(
        "segment", folder / "images", "--truth", folder / "truth", "--method", method, "-j", 1
    )
    dice = {line.split()[0]: float(line.split()[2]) for line in table.stdout.splitlines()[1:]}
    assert dice["nucleus"] >= 0.93
    assert dice["cell"] >= 0.9
