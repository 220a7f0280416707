"""What can be checked of the pages without a browser."""

import base64
import io
import re

import numpy as np
import pytest
from exports import write_unlabelled
from lxml import html
from PIL import Image, ImageDraw

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.report.pictures import GRID, outlined_picture, plain_picture
from cellmorph_cli.report.training.page import calibration_bins, calibration_error


def decoded(picture):
    return Image.open(io.BytesIO(base64.b64decode(picture.url.partition(",")[2])))


def filled(path, side):
    mask = Image.new("1", (side, side))
    for polygon in path.split("z")[:-1]:
        steps = np.array(re.findall(r"-?\d+", polygon), int).reshape(-1, 2)
        ImageDraw.Draw(mask).polygon((steps.cumsum(axis=0) * side / GRID).ravel().tolist(), 1)
    return np.asarray(mask)


def test_outlines_lie_on_the_picture_even_at_an_images_edge(synthetic):
    image = Image.open(synthetic / "images/LY_4.jpg").crop((110, 0, 360, 363))
    picture = outlined_picture(image, Cell("", Box(20, 130, 100, 100), resolution=0.0986))
    assert picture.microns == 24
    dark = np.asarray(decoded(picture))[..., 1] < 90
    nucleus, cell = (filled(path, len(dark)) for path in (picture.nucleus, picture.cell))
    assert (dark & nucleus).sum() / (dark | nucleus).sum() > 0.85
    assert cell.sum() == pytest.approx(np.pi * 45**2, rel=0.2)


def test_pictures_are_small_whatever_the_image_and_carry_no_comment():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (700, 700, 3), np.uint8))
    noise.info["comment"] = b"a patient's name"
    picture = plain_picture(noise, Cell(""))
    assert 200 * len(picture.url) < 2.6e6
    assert "comment" not in decoded(picture).info


def test_a_page_of_real_cells_is_small(run, data, tmp_path):
    cells = Databases([data / "pbc/test-xml/01.xml"]).mentions()[:200]
    (tmp_path / "a.xml").write_bytes(native_xml(cells))
    run("report", "a.xml", "--labels", "-o", "a.html", "-j", 1)
    page = (tmp_path / "a.html").read_bytes()
    assert page.count(b"data:image/jpeg") == 200
    assert len(page) < 3e6


def test_a_page_replaces_only_a_page(run, synthetic, tmp_path):
    for name in "ab":
        before = write_unlabelled(tmp_path / f"{name}.xml", synthetic, 1).read_bytes()
    assert "not a page" in run("report", "--labels", "-o", "a.xml", "b.xml", code=1).stderr
    assert (tmp_path / "a.xml").read_bytes() == before
    for _ in range(2):
        run("report", "--labels", "-o", "page", "b.xml")


def test_calibration():
    confidences, right = np.array([0.52, 0.58, 0.9, 1.0]), np.array([True, False, True, True])
    bins = calibration_bins(confidences, right)
    assert bins == [(2, 1, pytest.approx(0.55)), (2, 2, 0.95)]
    assert calibration_error(bins) == pytest.approx(0.05)


def test_the_training_page_shows_a_wrong_label(run, synthetic, synthetic_model, tmp_path):
    name, (cell, *others) = "<img src=x onerror=alert(1)>", Databases([synthetic]).mentions()[:5]
    cells = []
    for place, each in enumerate([cell._replace(label=5), *others]):
        copy = tmp_path / f"{name}{place}.jpg"
        with open(each.image, "rb") as file:
            copy.write_bytes(file.read() + b"new to the model")
        cells.append(each._replace(image=str(copy)))
    (tmp_path / "a.xml").write_bytes(native_xml(cells))
    run("cellfeatures", "a.xml", "--preset", "thesis", "-j", 1)
    run("train", "-l", synthetic_model, "--report", "a.html")
    page = html.parse(tmp_path / "a.html").getroot()
    assert page.xpath("//dd/text()")[:2] == ["5", "20.0%"]
    last_row = page.xpath("//table[@id='confusion']/tr[last()]/*")
    assert [c.text_content() for c in last_row] == ["monocyte", "1", "", "", "", "1"]
    assert page.xpath("//*[@id='classes']//tr[th='monocyte']/td/text()") == [
        "2", "50.0%", "1.3–98.7", "100.0%", "66.7%",
    ]  # fmt: skip
    (mistake,) = page.xpath("//figure[@data-right='False']")
    assert "→ segmented neutrophil" in mistake.text_content()
    assert name in mistake.text_content()
    assert [source[:15] for source in page.xpath("//img/@src")] == ["data:image/jpeg"] * 5

    (tmp_path / f"{name}0.jpg").unlink()
    done = run("train", "-l", synthetic_model, "--report", "a.html")
    assert "without a picture" in done.stderr


def test_the_training_page_of_libsvm_text(run, tmp_path):
    rows = [f"{-(i % 2)} 1:{i % 2 + i / 100}\n" for i in range(20)] + ["0 1:1.1\n"]
    (tmp_path / "a.txt").write_text("".join(rows))
    assert "-f N" in run("train", "--data", "a.txt", "--report", "a.html", code=2).stderr
    run("train", "--data", "a.txt", "-f", 3, "--report", "a.html")
    page = html.parse(tmp_path / "a.html").getroot()
    assert page.xpath("//figure[@data-right='False']/@title") == ["line 21"]
    held = [int(text.split()[2]) for text in page.xpath("//circle/title/text()")]
    assert sum(held) == 21
