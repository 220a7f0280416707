"""The eight programs, as the thesis's appendix and the manual print them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN
from PIL import Image

from cellmorph_cli.commands.cellmorph import COMMANDS
from cellmorph_cli.storage.feature_file import FeatureFile

BOX = "-x", 100, "-y", 101, "-w", 160, "-h", 160
THESIS = "--preset", "thesis"


@pytest.fixture
def images(synthetic):
    return [synthetic / "images" / name for name in ("SNE_1.jpg", "EO_2.jpg", "BA_3.jpg")]


@pytest.fixture
def extracted(run, synthetic):
    run("cellfeatures", synthetic, *THESIS, "-j", 1)


@pytest.fixture
def trained(run, extracted):
    run("train", "-o", "cells.model")


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def figures(run, *arguments):
    return json.loads(run("train", "--json", *arguments).stdout)


def the_error(result):
    assert not result.stdout
    [line] = result.stderr.splitlines()
    return line


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(run, name):
    assert f"Example:\n    {name}" in run(name, "-?").stdout.replace("cellmorph ", "")
    if name != "jpeg-genfeature":
        assert run(name, "-h").stdout == run(name, "--help").stdout
    if name != "tolibsvm":
        assert run(name).stdout.startswith("Usage:")


def test_the_thesis_spelling_is_installed(shell):
    assert "-i IMAGE" in shell("jpeg_genfeature", "-?").stdout


def test_a_box_belongs_to_the_image_before_it(run, images):
    a, b, c = images
    run(
        "jpeg-genfeature",
        "-i",
        a,
        "-i",
        b,
        "-h",
        30,
        "-w",
        20,
        "-y",
        2,
        "-x",
        1,
        "-i",
        c,
        *BOX,
        "-i",
        a,
        *THESIS,
        "-o",
        "x.feat",
    )
    with FeatureFile("x.feat") as file:
        assert [cell.box for cell in file.cells] == [
            None,
            (1, 2, 20, 30),
            (100, 101, 160, 160),
            None,
        ]


@pytest.mark.parametrize(
    "line",
    [
        "jpeg-genfeature -i a.jpg -x 1 -o x",
        "jpeg-genfeature -x 1 -y 1 -w 9 -h 9 -i a.jpg -o x",
        "cellfeatures . --append --replace",
        "cellfeatures . --preset none",
        "cellfeatures . --descriptors none",
        "cellfeatures . --patient (",
        "predict -f a b.jpg",
        "extractcellid 1 2 .",
        "train -k 8",
        "train -k 1 -p 2",
        "train -k 2 -p 2.5",
        "train -p 0",
        "train -C nan",
        "train -m 0",
        "train -d 3",
        "train -l m -C 3",
        "train --set nothing=1",
        "train --set cache_mb=-1",
        "train --learner none",
        "train --predictions p",
    ],
)
def test_wrong_usage(run, line):
    run(*line.split(), code=2)


def test_kernel_list(run):
    assert [line.split()[0] for line in run("train", "-k", 0).stdout.splitlines()] == list(
        "1234567"
    )


@pytest.mark.parametrize(
    "options",
    [
        *(f"-k {kernel}" for kernel in range(1, 8)),
        "-k 2 -p 5 -C 8 -g 0.01 -m 2",
        "-k 3 -p 128 -C 512 -m 1 --solver ascent --multiclass ovr",
        "--multiclass dag --class-weight balanced --seed 4",
        "--tune",
    ],
)
def test_each_setting_learns_saves_and_predicts(run, extracted, options):
    result = run("train", "-f", 2, "-o", "m", "--json", *options.split())
    assert json.loads(result.stdout)["error"] <= 0.05
    assert "converge" not in result.stderr
    predicted = rows(run("predict", "-l", "m", "-f", "cellfeatures.data", "--json"))
    assert np.mean([row["guess"] == row["label"] for row in predicted]) >= 0.95


def test_cross_validation_prints_the_thesis_figures(run, extracted):
    output = run("train", "-f", 3).stdout
    assert "Error: total 0.00%, max 0.00%, min 0.00%" in output
    assert "recall  precision" in output
    result = figures(run, "-f", 3, "--predictions", "p.json")
    assert (result["cells"], result["fold_errors"], result["grouped_by"]) == (60, [0] * 3, "cell")
    assert result["confusion"] == (12 * np.eye(5)).tolist()
    predicted = [json.loads(line) for line in Path("p.json").read_text().splitlines()]
    assert [row["id"] for row in predicted] == list(range(1, 61))
    assert all(0.2 < row["confidence"] <= 1 for row in predicted)


def test_problems_merges_and_drops(run, extracted):
    assert figures(run, "-f", 2, "-d", 2, "-o", "m")["classes"] == [2, 3, 5, 30, 31]
    assert figures(run, "-l", "m")["trained_on"]["error"] == 0
    merged = figures(run, "-f", 2, "--merge", "2,basophil=granular", "--drop", "5")
    assert [entry["name"] for entry in merged["per_class"]][1:] == ["lymphocyte", "granular"]
    assert [entry["cells"] for entry in merged["per_class"]] == [12, 12, 24]


def test_tiny_classes_groups_and_unlabelled_cells(run, synthetic):
    text = (synthetic / "cells.xml").read_text().replace('image="', f'image="{synthetic}/')
    for old, new in [(1, 6), (1, 6), (1, 30), (2, 11), (3, 0), (4, "")]:
        text = text.replace(f'class="{old}"', f'class="{new}"', 1)
    Path("db.xml").write_text(text)
    run("cellfeatures", "db.xml", *THESIS, "-j", 1)
    result = run("train", "-f", 4, "--json", "--tune", "-o", "m")
    assert "1 unidentified, 1 unlabelled" in result.stderr
    assert "lacks class 11, blast" in result.stderr
    assert {e["class"]: e["recall"] for e in json.loads(result.stdout)["per_class"]}[30] == 1
    assert 30 not in {row["guess"] for row in rows(run("predict", "-l", "m", "db.xml", "--json"))}


def test_a_loaded_model_scores_its_own_training_cells_apart(run, synthetic):
    images = sorted((synthetic / "images").iterdir())
    for image in images:
        (folder := Path("tree", image.name.partition("_")[0])).mkdir(parents=True, exist_ok=True)
        shutil.copy(image, folder)
    paths = sorted(Path("tree").glob("*/*"))
    run("cellfeatures", "-", *THESIS, "-o", "some", input="\r\n".join(map(str, paths[::3])))
    run("cellfeatures", "tree", *THESIS, "-j", 1)
    run("train", "--data", "some", "-o", "m")
    result = figures(run, "-l", "m")
    assert (result["cells"], result["trained_on"]["cells"]) == (40, 20)


def test_images_and_stored_features_give_the_same_rows(run, trained, synthetic):
    stored = run("predict", "-l", "cells.model", "-f", "cellfeatures.data", "--header").stdout
    assert stored == run("predict", "-l", "cells.model", synthetic, "--header", "-j", 1).stdout
    header, first = (line.split("\t") for line in stored.splitlines()[:2])
    assert dict(zip(header, first, strict=True)) | {"confidence": ""} == {
        "image": f"{synthetic}/images/SNE_1.jpg", "id": "1", "class": "1",
        "name": "segmented neutrophil", "guess": "1", "confidence": "", "label": "1",
        "slide": "synthetic", "patient": "", "box": "100,101,160,160",
    }  # fmt: skip


def test_features_that_do_not_fit_are_refused(run, trained, images):
    run("jpeg-genfeature", "-i", images[0], *THESIS, "-o", "whole")
    run(
        "jpeg-genfeature",
        "-i",
        images[0],
        *BOX,
        *THESIS,
        "--descriptors",
        "color-layout",
        "-o",
        "few",
    )
    predict = "predict", "-l", "cells.model", "--header"
    assert "give each cell a box" in the_error(run(*predict, "-f", "whole", code=1))
    assert "give each cell a box" in the_error(run(*predict, images[0], code=1))
    assert "no descriptor 'scalable_color'" in the_error(run(*predict, "-f", "few", code=1))


def test_failures_take_one_line_and_lose_nothing(run, trained, images):
    Path("cut.jpg").write_bytes(images[0].read_bytes()[:3000])
    Path("broken.xml").write_text("<cells>")
    make = "jpeg-genfeature", *THESIS, "-o"
    run(*make, "a.feat", "-i", images[0])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for arguments, cause in [
        ((*make, "a.feat", "-i", "none.jpg"), "none.jpg: No such file"),
        ((*make, "a.feat", "-i", "cut.jpg"), "cut.jpg: damaged image"),
        ((*make, "x", "-i", images[0], *BOX[:-1], 300), "outside the image"),
        ((*make, "x", "-i", images[0], "-x", -1, *BOX[2:]), "outside the image"),
        ((*make, "cells.model", "-i", images[0]), "would be lost"),
        ((*make, "no/x", "-i", images[0]), "folder does not exist"),
        (("cellfeatures", "none"), "none: No such file"),
        (("cellfeatures", "broken.xml"), "broken XML"),
        (("train", "--data", "none", "-o", "cells.model"), "none: No such file"),
        (("train", "--data", "cells.model"), "but a model"),
        (("train", "--data", "cut.jpg"), "neither a feature file nor libSVM text"),
        (("train", "-o", "cellfeatures.data"), "also reads"),
        (("train", "-o", "cut.jpg"), "would be lost"),
        (("train", "-f", 61), "61 folds"),
        (("train", "--drop", "1,2,3,4", "-q"), "two classes"),
        (("predict", "-l", "cellfeatures.data", images[0]), "but a feature file"),
        (("tolibsvm", "--data", "cut.jpg"), "not a cellmorph feature file"),
        (("extractcelltype", 11, images[0]), "no cell has class 11"),
        (("extractcellid", 99, "x", images[0]), "no cell has the id 99"),
    ]:
        assert cause in the_error(run(*arguments, code=1))
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_extractcellinfo(run, synthetic, monkeypatch):
    monkeypatch.chdir(synthetic)
    assert "60 cells, 0 unlabelled" in run("extractcellinfo", "-1", ".").stdout
    info = json.loads(run("extractcellinfo", 30, "cells.xml", "cells.xml", "--json").stdout)
    assert (info["cells"], info["duplicates"], info["slides"], info["patients"]) == (12, 0, 1, 0)
    assert info["classes"][0]["width"] == {"min": 160, "mean": 160, "max": 160}


def test_extracted_pictures_are_the_boxes_and_overwrite_nothing(run, synthetic, images):
    Path("EO_2.png").write_text("mine")
    paths = run("extractcellid", 2, 3, "x", synthetic).stdout.split()
    assert paths == ["./EO_2-2.png", "./BA_3.png"]
    assert (
        np.asarray(Image.open(paths[0])) == np.asarray(Image.open(images[1]))[101:261, 100:260]
    ).all()
    assert Path("EO_2.png").read_text() == "mine"
    assert run("extractcellid", 2, 3, 99, "x", synthetic, code=3).stdout.split() == paths
    assert len(run("extractcelltype", "Eosinophils", synthetic, "-o", "eo").stdout.split()) == 12


def test_hostile_names_stay_in_their_folder_and_on_their_line(run, trained, images):
    box = '<box left="{}" top="101" width="160" height="160"/>'
    cells = [
        f'<cell id="{id_}" class="../x&#9;y" image="{images[0]}">{box.format(left)}</cell>'
        for left, id_ in enumerate(["../../up", "/tmp/up", "a&#10;b", "a&#10;b", "z" * 400], 98)
    ]
    Path("db.xml").write_text(f'<cells slide="a&#9;b&#10;c">{"".join(cells)}</cells>')
    paths = run("extractcelltype", "../x\ty", "db.xml", "-o", "out").stdout.splitlines()
    assert sorted(map(Path, paths)) == sorted(Path("out").iterdir())
    assert len(paths) == 5
    lines = run("predict", "-l", "cells.model", "db.xml").stdout.splitlines()
    assert [line.count("\t") for line in lines] == [9] * 5


def test_a_file_name_that_is_not_utf8_survives(shell, images, tmp_path):
    name = os.fsdecode(b"caf\xe9.jpg")
    shutil.copy(images[0], tmp_path / name)
    shell("cellfeatures", name, *THESIS)
    assert "nothing to do" in shell("cellfeatures", name).stderr
    shell("tolibsvm", "--unlabelled", "--cells", "cells.tsv")
    assert b"caf\xe9.jpg" in (tmp_path / "cells.tsv").read_bytes()


def test_a_model_holds_no_names_of_patients_slides_or_files(run, synthetic):
    run("cellfeatures", synthetic, *THESIS, "--patient", r"images/[A-Z]+_\d", "-j", 1)
    run("train", "-o", "m")
    stored = b"".join(array.tobytes() for array in np.load("m").values())
    assert b"eosinophil" in stored
    assert b"synthetic" not in stored and b"images/" not in stored


def test_a_closed_pipe_is_silent_and_a_full_one_is_an_error(extracted):
    def stderr(redirection):
        line = f"{BIN}/tolibsvm {redirection}"
        return subprocess.run(line, shell=True, capture_output=True, text=True).stderr

    assert stderr("| head -c 1") == ""
    assert stderr("> /dev/full") == "Error: No space left on device\n"
