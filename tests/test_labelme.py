import json

import pytest
from PIL import Image

from cellmorph_cli.cells.formats.labelme import Outline, read_labelme
from cellmorph_cli.errors import CellmorphError

TRIANGLE = {"label": "Mitosis", "points": [[0, 0], [30.5, 0], [0, 20]], "shape_type": "polygon"}
DOCUMENT = {"shapes": [TRIANGLE], "imagePath": "é.jpg", "imageWidth": 64, "imageHeight": 48}


@pytest.fixture
def read(tmp_path):
    Image.new("RGB", (64, 48)).save(tmp_path / "é.jpg")

    def read(encoding="utf-8", name="a.json", **changes):
        text = json.dumps(DOCUMENT | changes, ensure_ascii=False, indent=1).replace("\n", "\r\n")
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_labelme(str(tmp_path / name))

    return read


@pytest.mark.parametrize(
    "changes",
    [
        *({"encoding": encoding} for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        *({"imagePath": path} for path in (".\\é.jpg", "C:\\Tiles\\é.jpg", "..\\old\\é.jpg")),
        {"name": "é.json", "encoding": "cp1252"},
        {"name": "é.json", "imagePath": "renamed.png"},
        {"name": "é.json", "imagePath": None},
        {"imageWidth": None, "imageHeight": None},
    ],
)
def test_files_as_people_save_them(read, changes, tmp_path):
    outline = Outline("Mitosis", ((0, 0), (30.5, 0), (0, 20)))
    assert read(**changes) == (str(tmp_path / "é.jpg"), [outline])


@pytest.mark.parametrize(
    ("kind", "points", "inside", "outside"),
    [
        ("polygon", [[0, 0], [30, 0], [10, 10], [0, 30]], (5, 5), (14, 14)),
        ("rectangle", [[30, 20], [10, 10]], (11, 19), (9, 19)),
        ("Rectangle", [[30, 20], [10, 10]], (11, 19), (9, 19)),
        ("circle", [[20, 20], [20, 30]], (26, 26), (28, 28)),
        ("point", [[20, 20]], (30, 30), (40, 20)),
    ],
)
def test_shapes(read, kind, points, inside, outside):
    [outline] = read(shapes=[{"label": "", "points": points, "shape_type": kind}])[1]
    assert outline.holds(*inside)
    assert not outline.holds(*outside)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"imagePath": "lost.jpg"}, "lost.jpg is missing"),
        ({"imageWidth": 128}, "drawn on 128 × 48"),
        ({"imageWidth": "128"}, "drawn on 128 × 48"),
        ({"encoding": "cp1252", "shapes": [TRIANGLE | {"label": "é"}]}, "not in UTF-8"),
        ({"shapes": [{"label": "", "points": [[1, 2]], "shape_type": "box"}]}, "type 'box'"),
        ({"shapes": None}, "no list of shapes"),
        ({"shapes": [{"label": "Mitosis"}]}, "shape 1 has no points"),
        ({"shapes": [TRIANGLE | {"points": [[1, float("nan")]]}]}, "shape 1 .* finite"),
    ],
)
def test_faults_are_named(read, changes, cause):
    with pytest.raises(CellmorphError, match=f"a.json: .*{cause}"):
        read(**changes)


def test_outlines_on_a_turned_image_are_given_in_stored_pixels(read, tmp_path):
    exif = Image.Exif()
    exif[274] = 3
    Image.new("RGB", (64, 48)).save(tmp_path / "é.jpg", exif=exif)
    assert read()[1] == [Outline("Mitosis", ((64, 48), (33.5, 48), (64, 28)))]


def test_an_open_line_encloses_nothing(read):
    assert read(shapes=[TRIANGLE | {"shape_type": "linestrip"}])[1] == [Outline("Mitosis", ())]


def test_other_json_is_told_apart(tmp_path):
    (tmp_path / "a.json").write_text('{"precision": 1}')
    assert read_labelme(str(tmp_path / "a.json")) is None


def test_an_empty_file_is_a_fault(tmp_path):
    (tmp_path / "a.json").touch()
    with pytest.raises(CellmorphError, match="is empty"):
        read_labelme(str(tmp_path / "a.json"))
