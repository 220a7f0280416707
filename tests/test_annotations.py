"""Boxes from Pascal VOC, LabelMe, YOLO and COCO, which all find their image in one way."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.images import read_cell_image
from cellmorph_cli.errors import NoCellsError

BOX = (10, 5, 20, 10)


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def put_image(name, size=(80, 40), turn=1):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[274] = turn
    noise = np.random.default_rng(list(name.encode())).integers(0, 255, (*size[::-1], 3), np.uint8)
    Image.fromarray(noise).save(name, exif=exif)


def voc(name="a.png", size=(80, 40), xmax=30, shape=None):
    box = f"<bndbox><xmin>11</xmin><ymin>6</ymin><xmax>{xmax}</xmax><ymax>15</ymax></bndbox>"
    return (
        f"<annotation><filename>{name}</filename>"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"<object><name>blast</name>{shape or box}</object></annotation>"
    )


def labelme(size=(80, 40), **more):
    shape = {"label": "blast", "shape_type": "rectangle", "points": [[10, 5], [30, 15]]}
    stated = {"imagePath": "a.png", "imageWidth": size[0], "imageHeight": size[1]}
    return json.dumps({"shapes": [shape], **stated, **more})


def coco(size=(80, 40)):
    image = {"id": 7, "file_name": "a.png", "width": size[0], "height": size[1]}
    cell = {"id": 1, "image_id": 7, "category_id": 2, "bbox": BOX}
    annotations, categories = [cell, cell | {"iscrowd": 1}], [{"id": 2, "name": "blast"}]
    return json.dumps({"images": [image], "annotations": annotations, "categories": categories})


def yolo(size=(80, 40)):
    put("t/data.yaml", "names:\n  0: RBC\n  1: blast\n")
    return f"1 {20 / size[0]} {10 / size[1]} {20 / size[0]} {10 / size[1]}\n"


FORMATS = [("a.xml", voc), ("a.json", labelme), ("set.json", coco), ("a.txt", yolo)]


def read(*sources):
    return [(cell.name, cell.box) for cell in Databases(sources or ["t"]).cells()]


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize(("file", "text"), FORMATS)
def test_a_box_holds_what_was_seen_in_it(file, text, turn):
    put_image("t/a.png", turn=turn)
    shown = ImageOps.exif_transpose(Image.open("t/a.png"))
    put(f"t/{file}", text(size=shown.size))
    [cell] = Databases(["t"]).cells()
    stored = read_cell_image(cell).crop(cell.box.corners)
    assert cell.name == "blast"
    assert sorted(stored.tobytes()) == sorted(shown.crop((10, 5, 30, 15)).tobytes())


def test_the_stored_size_shows_that_a_tool_ignored_the_tag():
    put_image("t/a.png", turn=6), put("t/a.xml", voc())
    assert read() == [("blast", BOX)]


@pytest.mark.parametrize(("file", "text"), FORMATS[:3])
def test_another_size_is_refused_and_the_image_is_no_bare_cell(file, text, caplog):
    put_image("t/images/a.png"), put(f"t/annotations/{file}", text(size=(40, 20)))
    with pytest.raises(NoCellsError):
        read()
    assert "drawn on 40 × 20" in caplog.text
    put(f"t/annotations/{file}", text(size=(0, 0)))
    assert read() == [("blast", BOX)]


@pytest.mark.parametrize(
    ("file", "text", "image"),
    [
        ("Annotations/day1/a.xml", voc, "JPEGImages/day1/a.png"),
        ("Annotations/a.xml", voc, "Images/a.png"),
        ("cell_7.xml", voc, "cell_7.JPG"),
        ("b.xml", lambda: voc("a"), "a.png"),
        ("b.xml", lambda: voc("C:\\old\\a.png"), "a.png"),
        ("annotations/instances_val2017.json", coco, "val2017/a.png"),
        ("labels/train/a.txt", yolo, "images/train/a.png"),
        ("train/labels/a.txt", yolo, "train/images/a.png"),
    ],
)
def test_where_images_are_found(file, text, image):
    put_image(f"t/{image}"), put(f"t/{file}", text())
    assert read() == read(f"t/{file}") == [("blast", BOX)]


def test_one_pixel_beyond_the_edge_is_the_edge():
    put_image("t/a.png"), put("t/a.xml", voc(xmax=81)), put("t/b.xml", voc(xmax=82))
    assert [box.width for _, box in read()] == [70, 72]


def test_a_polygon_in_xml_gives_its_box():
    points = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in ((10, 5), (30, 9), (12, 15)))
    put_image("t/a.png"), put("t/a.xml", voc(shape=f"<polygon>{points}</polygon>"))
    assert read() == [("blast", BOX)]


def test_a_picture_inside_labelmes_file_is_the_same_cell():
    put_image("t/a.png"), put("t/a.json", labelme())
    put("u/a.json", labelme(imageData=base64.b64encode(Path("t/a.png").read_bytes()).decode()))
    assert read("u") == read("t", "u") == [("blast", BOX)]
    assert read_cell_image(Databases(["u"]).cells()[0]).size == (80, 40)


def test_yolos_numbers_are_not_the_tables(caplog):
    put_image("t/images/a.png"), put_image("t/images/empty.png"), put("t/labels/empty.txt", "")
    put("t/labels/a.txt", "2 .125 .125 .375 .2 .2 .375\n2 20 10 20 10\n")
    assert read() == [("class 2", BOX)]
    assert "a.txt, line 2: positions must be fractions" in caplog.text
    assert "empty.png" not in caplog.text


def test_an_empty_label_beside_its_image_says_that_it_has_no_cell(caplog):
    put_image("t/a.png"), put("t/a.txt", "0 .25 .25 .25 .25"), put("t/classes.txt", "blast")
    put_image("t/empty.png"), put("t/empty.txt", "")
    assert read() == [("blast", BOX)]
    assert not caplog.records


def test_other_text_and_json_hide_no_image(caplog):
    put_image("t/a.png"), put("t/a.txt", "1 20 30 40 50"), put("t/a.json", "{broken")
    assert read() == [(None, None)]
    assert not caplog.records


def test_pmo_beside_munichs_codes_is_a_promyelocyte():
    put_image("t/a.png"), put_image("t/b.png")
    put(
        "t/a.xml",
        '<cells><cell class="PMO" image="a.png"/><cell class="MYO" image="b.png"/></cells>',
    )
    assert [name for name, _ in read()] == ["promyelocyte", "blast"]


def test_long_xml_is_read_and_its_lines_are_counted(caplog):
    put_image("t/a.png")
    cells = '<cell image="a.png"/>' + "\n" * 70_000 + '<cell image="a.png" class="-4"/>'
    put("t/a.xml", f"<cells><note>{'x' * 11_000_000}</note>{cells}</cells>")
    assert read() == [(None, None)]
    assert "line 70001:" in caplog.text
