"""White cells in whole fields, and `cellmorph detect`."""

import numpy as np
import pytest
from lxml import etree
from PIL import Image
from test_segmentation import GLASS, RESOLUTION, smear

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.imaging.window import Window
from cellmorph_cli.segmentation.fields import find_boxes, measure_resolution

CENTRES = [(420, 100), (130, 240), (248, 262), (615, 380)]  # two touch; the edge cuts the last


@pytest.fixture(scope="module")
def field():
    return smear(*CENTRES, size=(640, 480))[0]


def centres(boxes):
    return np.array([Window(*box.corners).centre for box in boxes])


def test_each_cell_gets_one_box_from_top_to_bottom(field):
    boxes = find_boxes(field, None)
    assert centres(boxes) == pytest.approx(np.array([*CENTRES[:3], (595, 380)]), abs=8)
    assert boxes[0][2:] == pytest.approx((130, 130), abs=8)


@pytest.mark.parametrize("zoom", [0.3, 1, 3])
def test_magnification_is_measured(field, zoom):
    image = field.resize((int(640 * zoom), int(480 * zoom)))
    assert measure_resolution(image) == pytest.approx(RESOLUTION / zoom, rel=0.15)


def test_a_large_unevenly_lit_field_is_searched_in_tiles(field):
    tile = np.asarray(field.crop((0, 0, 528, 440)).reduce(4))
    rgb = np.tile(tile, (6, 6, 1)) * np.linspace(0.7, 1, 6 * 132)[:, None]
    found = centres(find_boxes(Image.fromarray(rgb.astype(np.uint8)), None))
    expected = [
        (x / 4 + 132 * i, y / 4 + 110 * j) for x, y in CENTRES[:3] for i, j in np.ndindex(6, 6)
    ]
    assert len(found) == len(expected)
    assert np.linalg.norm(found[:, None] - expected, axis=2).min(axis=0).max() < 4


@pytest.mark.parametrize("x", [250, 262])
def test_cells_that_press_together_get_a_box_each(x):
    found = centres(find_boxes(smear((165, 170), (x, 190))[0], RESOLUTION))
    assert found == pytest.approx(np.array([(165, 170), (x, 190)]), abs=12)


def test_the_ruler_avoids_a_bare_centre(field):
    rgb = np.tile(np.asarray(field.crop((0, 0, 528, 440)).reduce(4)), (6, 6, 1))
    rgb[180:480, 240:550] = GLASS
    assert measure_resolution(Image.fromarray(rgb)) == pytest.approx(4 * RESOLUTION, rel=0.15)


def test_the_black_around_an_eyepiece_and_dirt_are_no_cells():
    rgb = np.pad(smear(*CENTRES[:3], size=(640, 480))[0], ((400,), (320,), (0,)), "edge")
    y, x = np.indices(rgb.shape[:2])
    light = np.clip((370 - np.hypot(x - 640, y - 640)) / 20, 0.03, 1)
    rgb[np.hypot(x - 780, y - 740) < 45] = np.multiply(GLASS, 0.3)
    image = Image.fromarray((rgb * light[..., None] + (6, 0, 9)).clip(0, 255).astype(np.uint8))
    expected = np.add(CENTRES[:3], (320, 400))
    assert centres(find_boxes(image, None)) == pytest.approx(expected, abs=8)


@pytest.mark.parametrize("resolution", [None, RESOLUTION])
def test_red_cells_and_blank_fields_hold_nothing(resolution):
    assert find_boxes(smear(size=(640, 480))[0], resolution) == []
    assert find_boxes(Image.new("RGB", (300, 200), GLASS), resolution) == []
    assert find_boxes(Image.new("RGB", (1, 1)), resolution) == []


def test_a_grey_picture_is_no_field_of_cells(field):
    assert find_boxes(field.convert("L").convert("RGB"), None) == []


def test_detect_prints_a_database_that_reads_back(run, field, tmp_path):
    for slide, image in (("monocyte", field), ("S2", field.rotate(180))):
        (tmp_path / "photos" / slide).mkdir(parents=True)
        image.save(tmp_path / "photos" / slide / "1.jpg", quality=95)
    (tmp_path / "cells.xml").write_bytes(run("detect", "photos").stdout_bytes)
    cells = Databases([tmp_path / "cells.xml"]).cells()
    assert [cell.id for cell in cells] == list(range(1, 9))
    assert {cell.label for cell in cells} == {None}  # whatever a folder is called
    assert {cell.slide for cell in cells} == {str(path) for path in tmp_path.glob("photos/*")}


def test_detect_options(run, field, tmp_path):
    field.save(tmp_path / "a.bmp")
    result = run("detect", "a.bmp", "--whole-cells", "--slide", "S-1", "--resolution", 0.1)
    stated = [(c.get("slide"), c.get("resolution")) for c in etree.fromstring(result.stdout_bytes)]
    assert stated == [("S-1", "0.1")] * 3


def test_detect_adds_guesses_and_no_labels(run, field, synthetic, tmp_path):
    field.save(tmp_path / "a.bmp")
    run("cellfeatures", synthetic, "--preset", "thesis", "--descriptors", "color_layout", "-j", 1)
    run("train", "-o", "cells.model", "-j", 1)
    cells = etree.fromstring(run("detect", "a.bmp", "-l", "cells.model").stdout_bytes)
    assert len(cells) == 4
    for cell in cells:
        assert cell.get("class") is None
        assert 1 <= int(cell.get("guess")) <= 5
        assert 0 < float(cell.get("confidence")) <= 1


def test_detect_takes_large_images_and_skips_broken_ones(run, tmp_path):
    Image.new("RGB", (2400, 300), GLASS).save(tmp_path / "empty.jpg")
    (tmp_path / "broken.jpg").write_bytes(b"no picture")
    result = run("detect", "empty.jpg", "broken.jpg", code=3)
    assert len(etree.fromstring(result.stdout_bytes)) == 0
    assert "broken.jpg" in result.stderr
    assert "no cell was found" in result.stderr
    assert run("detect", "broken.jpg", code=1).stdout == ""


def test_a_wide_field_at_low_power_is_not_taken_for_a_few_huge_cells(data):
    paths = sorted(data.glob("bccd/JPEGImages/*"))[-100:]
    tiles, image = [Image.open(path).reduce(4) for path in paths], Image.new("RGB", (5120, 3840))
    for place in range(32 * 32):
        image.paste(tiles[place % 100], (place % 32 * 160, place // 32 * 120))
    assert measure_resolution(image) == pytest.approx(4 * 0.078, rel=0.15)


def test_white_cells_of_another_laboratory_are_found(data):
    cells = Databases([data / "bccd/cells.xml"]).cells()[::3]
    overlaps = [
        [Window(*box.corners).overlap(Window(*cell.box.corners)) for box in boxes]
        for cell in cells
        for boxes in [find_boxes(Image.open(cell.image), None)]
    ]
    hits = sum(max(each, default=0) >= 0.5 for each in overlaps)
    assert hits >= 0.96 * len(cells)
    assert hits >= 0.9 * sum(map(len, overlaps))  # cells at an edge are often unmarked
