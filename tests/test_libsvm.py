import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.examples import matrix
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.libsvm_text import LibsvmText


def parsed(data):
    text = LibsvmText("a.libsvm", io.BytesIO(data))
    return [cell.label for cell in text.cells], matrix(text.blocks(text.cells)).tolist()


@pytest.mark.parametrize(
    "data",
    [
        b"1 1:0.5 2:0 3:-2\n-1 1:0 2:0 3:0\n0 2:1e2",
        b"\xef\xbb\xbf# caf\xe9\r\n\r\n+1 1:.5\t3:-2.0 # one\r\n-1.0\r\n  \r\n0  2:100 \r\n",
        b"1 0:0.5 2:-2\n-1\n0 1:100",
        b"1.000000e+00 qid:3 1:0.5 3:-2\n-1e0 qid:3\n0.0e+00 qid:4 2:100",
    ],
)
def test_text_as_people_write_it(data):
    assert parsed(data) == ([1, -1, 0], [[0.5, 0, -2], [0, 0, 0], [0, 100, 0]])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0.5 1:1", "not a whole number"),
        ("1,2 1:1", "not a whole number"),
        ("1e999 1:1", "not a whole number"),
        ("1 4000000000:1", "outside the limits"),
        ("1 2:1 2:1", "do not ascend"),
        ("1 1:nan", "not a finite"),
        ("1 1:0,5", "0,5"),
        ("1 1:2:3 4", "index:value"),
    ],
)
def test_a_bad_line_is_named(line, cause):
    with pytest.raises(CellmorphError, match=rf"a\.libsvm, line 2: .*{cause}"):
        parsed(f"1 1:1\n{line}".encode())


def test_indices_that_no_line_uses_take_no_room(run):
    assert parsed(b"1 7:1 99000:2\n2 5000:3 6000:0") == ([1, 2], [[0, 1, 0, 2], [0, 0, 3, 0]])
    Path("wide").write_text("".join(f"1 70:{n}\n2 99000:{n}\n" for n in range(5, 11)))
    Path("new").write_text("1 70:7 80:50\n2 71:9 99000:7 99999:4\n")
    run("train", "--data", "wide", "-o", "model")
    rows = run("predict", "-l", "model", "-f", "new").stdout.splitlines()
    assert [row.split("\t")[4] for row in rows] == ["1", "2"]


def test_a_model_remembers_where_its_indices_began(run):
    Path("zero").write_text("".join(f"1 0:{n} 1:1\n2 1:9 2:{n}\n" for n in range(1, 7)))
    Path("one").write_text("".join(f"1 1:{n} 2:1\n2 2:9 3:{n}\n" for n in range(1, 7)))
    Path("sparse").write_text("2 1:9 2:3\n")
    for name in ("zero", "one"):
        run("train", "--data", name, "-o", f"{name}.model")
    assert run("predict", "-l", "zero.model", "-f", "sparse").stdout.split("\t")[4] == "2"
    for model, text in (("zero.model", "one"), ("one.model", "zero")):
        assert "count from" in run("predict", "-l", model, "-f", text, code=1).stderr


def test_labels_have_no_blood_meaning(run):
    labels = [0, -1, 1, 30] * 6
    lines = [f"{label} 1:{label + n / 100} 2:{n % 2}" for n, label in enumerate(labels)]
    result = json.loads(
        run(
            "train",
            "--data",
            "-",
            "-f",
            2,
            "-p",
            0.001,
            "-o",
            "m",
            "--json",
            input="\n".join(lines),
        ).stdout
    )
    assert (result["cells"], result["classes"], result["error"]) == (24, [-1, 0, 1, 30], 0)
    Path("new").write_text("5 1:0.1\n5 1:30 2:1 7:3\n")
    assert [
        line.split("\t")[2] for line in run("predict", "-l", "m", "-f", "new").stdout.splitlines()
    ] == ["0", "30"]


def test_the_export_is_exact_named_and_independent_of_order(run, synthetic):
    images = sorted((synthetic / "images").iterdir())[:9]
    run("cellfeatures", *images, "--preset", "thesis", "-j", 1)
    run(
        "cellfeatures",
        *images[::-1],
        "--preset",
        "thesis",
        "-o",
        "reversed",
        "--augment",
        1,
        "-j",
        1,
    )
    text = run("tolibsvm", "--unlabelled", "--cells", "cells", "--names", "names").stdout
    assert text == run("tolibsvm", "--unlabelled", "--data", "reversed").stdout
    names = Path("names").read_text().splitlines()
    assert (len(names), names[512]) == (602, "513\tcolor_layout.y0")
    x, _ = load_svmlight_file(io.BytesIO(text.encode()), n_features=602, zero_based=False)
    with FeatureFile("cellfeatures.data") as file:
        by_image = {cell.image: cell for cell in file.cells}
        cells = [by_image[line.split("\t")[0]] for line in Path("cells").read_text().splitlines()]
        assert (x.toarray().astype(np.float32) == matrix(file.blocks(cells))).all()


@pytest.mark.skipif(not shutil.which("svm-train"), reason="LIBSVM's tools are not installed")
def test_libsvm_accepts_the_export_and_train_accepts_its_scaling(run, synthetic):
    run("cellfeatures", synthetic, "--preset", "thesis", "-j", 1)
    Path("raw").write_text(run("tolibsvm").stdout)
    Path("scaled").write_bytes(subprocess.check_output(["svm-scale", "raw"]))
    assert b"Accuracy = 100%" in subprocess.check_output(
        ["svm-train", "-c", "10", "-v", "3", "scaled"]
    )
    assert json.loads(run("train", "--data", "scaled", "-f", 3, "--json").stdout)["error"] == 0
