"""The built-in model on real cells, and `train --adapt`."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cellmorph_cli.cells.classes import GROUP_OF
from cellmorph_cli.recipes.presets.catalogue import choose_recipe
from cellmorph_cli.storage.model import BUILTIN_PATH, load_model


def predicted(run, *arguments):
    lines = run("predict", "--json", "-j", 1, *arguments).stdout.splitlines()
    return [json.loads(line) for line in lines]


def group(label):
    return GROUP_OF.get(label, label)


def accuracy(rows):
    return np.mean([group(row["guess"]) == group(row["label"]) for row in rows])


def some(folder, part):
    return [path for each in sorted(folder.iterdir()) for path in sorted(each.glob("*.*"))[part]]


def test_it_is_small_and_reads_the_default_recipe():
    package = Path(BUILTIN_PATH).parents[1]
    weights = [path for ending in ("model", "onnx", "npz") for path in package.rglob(f"*.{ending}")]
    assert sum(map(os.path.getsize, weights)) < 20_000_000
    assert load_model().recipe.mismatch(choose_recipe()) is None


def test_it_knows_cells_of_two_laboratories(run, data):
    home = predicted(run, *some(data / "pbc/test", slice(10)))
    assert accuracy(home) >= 0.95
    assert np.mean([row["class"] == 0 for row in home]) <= 0.05
    assert accuracy(predicted(run, *some(data / "raabin", slice(None, None, 3)))) >= 0.8


def test_turning_and_mirroring_keep_the_class(run, data, tmp_path):
    for number, path in enumerate(some(data / "pbc/test", slice(1))):
        with Image.open(path) as image:
            for move in Image.Transpose:
                image.transpose(move).save(tmp_path / f"{number}-{move.value}.bmp")
    rows = predicted(run, *sorted(tmp_path.glob("*.bmp")))
    classes = np.reshape([row["class"] for row in rows], (-1, len(Image.Transpose)))
    assert (classes == classes[:, :1]).all()


def test_blanks_and_noise_are_unidentified(run, tmp_path):
    for colour in ("white", "black", "grey", "pink", "purple"):
        Image.new("RGB", (360, 363), colour).save(tmp_path / f"{colour}.bmp")
    noise = np.random.default_rng(0).integers(256, size=(363, 360, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.bmp")
    assert [row["class"] for row in predicted(run, tmp_path)] == [0] * 6


def test_radiographs_are_unidentified(run, data):
    assert {row["class"] for row in predicted(run, *some(data / "mednist", slice(10)))} == {0}


def test_adapting_adds_a_class_twice_and_forgets_none(run, data, tmp_path):
    """Neutrophils come with their group's label, and then a single new class.

    Its cells are basophils in a redder stain, or they would rightly be called basophils.
    """
    for place, path in enumerate(sorted((data / "raabin/basophil").iterdir())[:28]):
        folder = tmp_path / ("new/mast cell" if place < 8 else "others")
        folder.mkdir(parents=True, exist_ok=True)
        with Image.open(path) as image:
            Image.merge("RGB", image.split()[::-1]).save(folder / f"{place}.png")
    run("cellfeatures", *sorted((data / "raabin/neutrophil").iterdir())[:3], "-j", 1)
    run("train", "--adapt", "builtin", "-o", "first.model", "--set", "effort=1")
    run("cellfeatures", "new", "-o", "new.data", "-j", 1)
    run("train", "--data", "new.data", "--adapt", "first.model", "-o", "second.model")

    names = load_model(str(tmp_path / "second.model")).names
    assert set(names.values()) == {*load_model().names.values(), "mast cell"}
    rows = predicted(run, "-l", "second.model", "others")
    assert np.mean([row["name"] == "mast cell" for row in rows]) >= 0.7
    assert accuracy(predicted(run, "-l", "second.model", *some(data / "pbc/test", slice(5)))) > 0.92


def test_a_hundred_cells_hardly_change_the_class_proportions(run, data):
    run("cellfeatures", *some(data / "pbc/test", slice(14)), "-j", 1)
    run("train", "--adapt", "builtin", "-o", "adapted.model", "--set", "effort=1")
    before, after = (load_model(name).classifier for name in ("builtin", "adapted.model"))
    assert after.least_certainty != before.least_certainty  # enough cells to set limits by
    assert dict(after.inner.offsets) == pytest.approx(dict(before.inner.offsets), rel=0.03)


def test_another_model_is_adapted_and_tested_on_new_cells_only(run, synthetic):
    run("cellfeatures", synthetic, "--preset", "thesis", "-j", 1)
    run("train", "--drop", "4,5", "-o", "three.model")
    result = run("train", "--adapt", "three.model", "-f", 3, "-o", "five.model", "--json")
    assert "36 cells that the model was trained on are not tested" in result.stderr
    figures = json.loads(result.stdout)
    assert figures["cells"] == 24
    assert figures["error"] < 0.1
    assert "none can test it" in run("train", "--adapt", "five.model", "-f", 3, code=1).stderr
    assert "merged" in run("train", "--adapt", "five.model", "--merge", "1=2", code=1).stderr
    assert "do not fit the model" in run("train", "--adapt", "builtin", code=1).stderr


@pytest.mark.parametrize(
    ("options", "svm"),
    [((), False), (("-C", 3), True), (("-k", 1), True), (("--set", "cost=3"), True)],
)
def test_an_option_of_the_svm_chooses_it(run, synthetic, options, svm):
    run("cellfeatures", synthetic, "--augment", 1, "-j", 1)
    assert ("svm" in json.loads(run("train", "--json", *options).stdout)) == svm


def test_without_varied_copies_the_svm_is_the_default(run, synthetic):
    run("cellfeatures", synthetic, "-j", 1)
    assert "svm" in json.loads(run("train", "--json").stdout)
