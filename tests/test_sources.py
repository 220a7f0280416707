"""Choosing cells with --only and --except, and feature files in place of databases."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from exports import put_image

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.selection import Selection
from cellmorph_cli.jobs.sources import open_sources
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.storage.model import load_model

IMAGES = {
    "a": "BL/Anna/2020-01-02/Signed slides/SNE/a.jpg",
    "b": "BL/Anna/2020-01-02/Signed slides/BL/b.jpg",
    "c": "BL/Anna/2021-03-04/Signed slides/BNE/c.jpg",
    "d": "BL/Bob [2]/2020-01-02/Signed slides/EO/d.jpg",
    "e": "BL/Bob [2]/2020-01-02/Unsigned slides/e.jpg",
}


@pytest.fixture
def archive(run, synthetic):
    for path in IMAGES.values():
        put_image(path, synthetic)


def chosen(only=(), excepted=(), sources=("BL",)):
    cells = Databases(sources, selection=Selection.parse(only, excepted)).cells()
    return "".join(sorted(Path(cell.image).stem for cell in cells))


@pytest.mark.parametrize(
    ("only", "excepted", "expected"),
    [
        (["patient=Anna"], [], "abc"),
        (["patient=Bob [2]"], [], "de"),
        (["patient=A*", "patient=B*"], ["class=blast"], "acde"),
        (["patient=A*", "slide=2020-*"], [], "ab"),
        (["slide=Anna/2021*"], [], "c"),
        (["class=Neutrophils"], [], "ac"),
        (["class=2", "class=unlabelled"], [], "de"),
        (["class=*PHIL"], ["class=BNE"], "ad"),
        (["image=[ab].jpg"], [], "ab"),
        (["image=./BL/Anna/*"], ["image=c.jpg"], "ab"),
        (["image=B*", "image=e*"], [], "e"),
        ([], ["image=*/Unsigned slides/*"], "abcd"),
    ],
)
def test_cells_are_chosen_by_each_field(archive, only, excepted, expected):
    assert chosen(only, excepted) == expected


def test_values_are_read_from_a_file_as_windows_saves_it(archive):
    Path("list.txt").write_bytes(b"\xef\xbb\xbfa.jpg\r\n\r\n d.jpg \r\n")
    assert chosen(["image=@list.txt"]) == "ad"


def test_an_accent_matches_however_it_is_stored(archive):
    Path("BL/Anna").rename("BL/Mu\u0308ller")
    assert chosen(["patient=M\xfcller"]) == chosen(["slide=Mu\u0308l*/*"]) == "abc"


def test_a_class_is_the_one_that_a_review_gave(archive):
    Path("r.xml").write_text(f'<cells><cell image="{IMAGES["b"]}" class="4" review="x"/></cells>')
    assert chosen(["class=4", "class=2"], sources=["BL", "r.xml"]) == "bd"
    assert chosen(["class=blast", "class=2"], sources=["BL", "r.xml"]) == "d"


def test_a_value_that_matches_nothing_is_reported(run, archive):
    done = run("extractcellinfo", -1, "BL", "--except", "patient=Ana")
    assert "--except patient=Ana matches no cell" in done.stderr
    done = run("extractcellinfo", -1, "BL", "--only", "patient=Ana", code=1)
    assert "--only patient=Ana matches no cell" in done.stderr
    assert "FIELD=GLOB" in run("extractcellinfo", -1, "BL", "--only", "Anna", code=2).stderr


def test_files_that_are_known_to_be_bad_are_set_aside_in_silence(run, archive):
    Path(IMAGES["a"]).write_bytes(b"broken")
    Path("BL/broken.xml").write_text("<cells><cell")
    extract = "cellfeatures", "BL", "--preset", "pixelmap", "-j", 1, "-q"
    assert run(*extract, code=3).stderr.count("Skipped") == 2
    assert not run(*extract, "--except", "image=a.jpg", "--except", "image=broken.*").stderr


def test_a_feature_file_gives_what_its_images_give(run, archive):
    model, workers = load_model(), Workers(1)
    run("cellfeatures", "BL/Anna", "-j", 1)

    def read(*paths):
        databases = Databases(paths, selection=Selection.parse([], ["class=blast"]))
        with open_sources(databases) as sources:
            batches = list(sources.blocks(model.recipe, workers))
            name = model.layout[-1].name
            rows = np.concatenate([blocks[name] for _, blocks in batches])
            predicted = sources.predictions(model, workers)
            return [(p.cell, p.guess, round(p.confidence, 4)) for p in predicted], rows.tolist()

    from_images = read("BL")
    shutil.rmtree("BL/Anna")
    assert len(from_images[0]) == 4
    assert read("cellfeatures.data", "BL") == from_images


@pytest.mark.parametrize("annotation", ["voc", "labelme"])
def test_an_image_that_is_set_aside_is_not_checked_against_its_drawing(run, archive, annotation):
    shutil.copy(IMAGES["a"], "bad.jpg")
    Path("bad.xml").write_text(
        "<annotation><filename>bad.jpg</filename><size><width>9</width><height>9</height></size>"
        "<object><name>blast</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax>"
        "</bndbox></object></annotation>"
    )
    shape = {"label": "blast", "shape_type": "rectangle", "points": [[1, 1], [5, 5]]}
    drawing = {"imagePath": "bad.jpg", "imageWidth": 9, "imageHeight": 9, "shapes": [shape]}
    Path("bad.json").write_text(json.dumps(drawing))
    Path("bad.json" if annotation == "voc" else "bad.xml").unlink()
    assert "another size" in run("extractcellinfo", -1, ".", code=3).stderr
    assert not run("extractcellinfo", -1, ".", "--except", "image=bad.jpg").stderr


def test_predict_says_how_sure_it_is_and_at_what_scale(run, archive):
    def rows(*arguments):
        return [
            json.loads(line) for line in run("predict", "--json", *arguments).stdout.splitlines()
        ]

    for row in rows("BL", "-j", 1):
        assert 0.95 < sum(row["probabilities"].values()) < 1.002  # the rest is for "no cell"
        assert row["probabilities"][str(row["guess"])] == row["confidence"]
        assert (row["reason"] is None) == (row["class"] != 0)
        assert 0.09 < row["resolution"] < 0.11
    assert rows(IMAGES["a"], "--resolution", 0.12)[0]["resolution"] == 0.12


def test_cells_of_a_feature_file_are_chosen_and_tables_get_a_header(
    run, synthetic, synthetic_model
):
    data = synthetic_model.with_name("cellfeatures.data")
    rows = run("predict", "-l", synthetic_model, "-f", data, "--only", "class=2").stdout
    assert [row.split("\t")[6] for row in rows.splitlines()] == ["2"] * 12
    for _ in range(2):  # a table with a header is still known as one
        export = "tolibsvm", "--data", data, "--cells", "c.tsv", "--header", "--except", "class=2"
        assert len(run(*export).stdout.splitlines()) == 48
        training = "train", "--data", data, "-f", 2, "--predictions", "p.tsv", "--header", "--json"
        figures = json.loads(run(*training, "--except", "class=2", "-j", 1).stdout)
    for name in "c.tsv", "p.tsv":
        header, *lines = Path(name).read_text().splitlines()
        assert (header.split("\t")[:2], len(lines)) == (["image", "id"], 48)
    assert figures["classes"] == [1, 3, 4, 5]
    assert figures["unidentified"] == pytest.approx(
        np.mean([line.split("\t")[2] == "0" for line in lines])
    )


def test_the_test_of_a_loaded_model_is_narrowed(run, synthetic_model):
    data = synthetic_model.with_name("cellfeatures.data")

    def tested(*options):
        done = run("train", "--data", data, "-l", synthetic_model, "--json", *options)
        figures = json.loads(done.stdout)["trained_on"]
        return figures["classes"], figures["cells"], figures["error"]

    assert tested("-d", 2) == ([2, 3, 5, 30, 31], 60, 0)
    assert tested("--merge", "2,3=2", "--drop", "monocyte") == ([1, 2, 4], 48, 0)


def test_ids_are_read_from_standard_input(run, synthetic):
    written = run("extractcellid", "-", "x", synthetic, "-o", "out", input="\ufeff1\r\n\r\n2\r\n")
    assert written.stdout == run("extractcellid", 1, 2, "x", synthetic, "-o", "out").stdout != ""
    run("extractcellid", "-", "x", "-", input="1", code=2)


def test_a_command_that_needs_images_knows_a_feature_file(run, synthetic_model):
    data = synthetic_model.with_name("cellfeatures.data")
    assert "a feature file, but" in run("extractcelltype", 2, data, code=1).stderr


def test_a_model_or_a_page_in_place_of_cells_is_called_so(run, synthetic_model):
    assert "give a model with -l" in run("count", synthetic_model, code=1).stderr
    Path("review.html").write_text("<!doctype html>")
    assert "name the XML file" in run("cellfeatures", "review.html", code=1).stderr
