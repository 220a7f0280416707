import os
from pathlib import Path

import pytest

from cellmorph_cli.cells.databases import Databases


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)


def read(*sources, **options):
    """Each cell's class and slide, by its file's stem."""
    cells = Databases(sources, **options).cells()
    return {Path(c.image).stem: (c.name, os.path.relpath(c.slide)) for c in cells}


def test_a_folder_that_was_not_named_changes_nothing():
    put("anna/a.jpg", "bob/b.jpg", "PC/c.jpg", "blasts/d.jpg")
    assert read("anna", "bob") == {"a": (None, "anna"), "b": (None, "bob")}


def test_a_model_pools_only_classes():
    put("t/anna/a.jpg", "t/Mott/b.jpg", "t/blasts/c.jpg")
    mott = Databases(["t"]).cells()[0].label
    assert read("t", expected=[mott]) == {
        "a": (None, "t/anna"), "b": ("Mott", "t"), "c": ("blast", "t"),
    }  # fmt: skip


def test_an_empty_class_folder_makes_no_classes_of_its_neighbours():
    put("t/anna/a.jpg")
    Path("t/PC").mkdir()
    assert read("t", expected=[]) == {"a": (None, "t/anna")}


@pytest.mark.parametrize(
    ("folder", "name", "slide"),
    [
        ("t/train/eosinophil/p1/s1", "eosinophil", "t/train/p1/s1"),
        ("t/eosinophil/MO", "eosinophil", "t/MO"),
        ("t/MO/eosinophil", "eosinophil", "t/MO"),
        ("t/neutrophil/band neutrophil", "band neutrophil", "t"),
        ("t/ig/MY", "myelocyte", "t"),
        ("t/fold_0/all", "all", "t/fold_0"),
        ("t/Training Set/JPEGImages", None, "t/Training Set/JPEGImages"),
        ("t/val2017", None, "t/val2017"),
        ("t/MO/day1", "monocyte", "t/MO/day1"),
        ("t/PMO", "promonocyte", "t"),
    ],
)
def test_what_a_path_says(folder, name, slide):
    put(f"{folder}/x.jpg")
    assert read("t") == {"x": (name, slide)}


def test_above_the_named_folder_only_two_levels_count():
    put("eosinophil/p1/near.jpg", "eosinophil/p1/s1/far.jpg")
    assert [name for name, _ in read("eosinophil/p1").values()] == ["eosinophil", None]


def test_two_full_names_that_disagree_are_reported(caplog):
    put("t/eosinophil/monocyte/x.jpg")
    assert read("t")["x"][0] is None
    assert "both eosinophil and monocyte" in caplog.text


def test_named_neighbours_are_read_like_their_parent(caplog):
    put("t/PMO/a.jpg", "t/NGS/b.jpg", "t/unsorted/c.jpg")
    whole = read("t")
    assert [whole[stem][0] for stem in "abc"] == [
        "promyelocyte",
        "segmented neutrophil",
        "unsorted",
    ]
    assert caplog.messages == ["new classes, from the names of folders: unsorted"]
    assert read(*Path("t").glob("*")) == read(*Path("t").glob("*/*")) == whole


def test_a_file_servers_folders_are_passed_over():
    put("t/blast/a.jpg", "t/blast/@eaDir/a.jpg/thumb.jpg", "t/#recycle/monocyte/old.jpg")
    files = [path for path in Path("t").rglob("*") if path.is_file()]
    assert read("t") == read(*Path("t").glob("*")) == read(*files) == {"a": ("blast", "t")}
    assert list(read("t/#recycle")) == ["old"]


def test_our_masks_are_cells_only_when_nothing_else_is_named():
    put("t/blast/a.jpg", "t/blast/a-2.png", "t/blast/b.png")
    Path("t/blast/.cellmorph-masks").write_text("a-2.png\n")
    assert list(read("t")) == list(read(*sorted(Path("t/blast").glob("*")))) == ["a", "b"]
    assert list(read("t/blast/a-2.png")) == ["a-2"]


def test_folders_of_photographs_are_not_announced_as_classes(caplog):
    put("photos/anna/a.jpg", "photos/bob/b.jpg")
    assert list(read("photos", fields=True)) == ["a", "b"]
    assert caplog.messages == []


def test_no_kind_of_image_vanishes():
    put("t/a.webp", "t/b.jp2", "t/c.GIF", "t/d.heic")
    assert list(read("t")) == ["a", "b", "c", "d"]


def test_photographs_that_a_database_omits_are_named_or_searched(caplog):
    put("photos/old.jpg", "photos/new.jpg")
    Path("photos/cells.xml").write_text('<cells slide="s"><cell image="old.jpg"/></cells>')
    assert list(read("photos")) == ["old"]
    assert "new.jpg: in none of the folder's databases" in caplog.text
    assert list(read("photos", fields=True)) == ["old", "new"]


def test_a_photograph_that_is_named_beside_its_boxes_is_said_to_count_twice(caplog):
    put("photos/a.jpg")
    box = '<box left="0" top="0" width="9" height="9"/>'
    Path("photos/cells.xml").write_text(f'<cells><cell image="a.jpg">{box}</cell></cells>')
    both = sorted(Path("photos").glob("*"))
    assert len(Databases(["photos"]).cells()) == 1 and Databases(both, fields=True).cells()
    assert caplog.messages == []
    assert len(Databases(both).cells()) == 2
    assert "a.jpg: read both whole and by a database's boxes" in caplog.text
