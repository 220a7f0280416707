"""What `train` refuses, and what an adapted model keeps of its parent."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from exports import write_slide
from PIL import Image, ImageColor

from cellmorph_cli.cells.classes import own_number
from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.learn.learners import LEARNERS, parts_of
from cellmorph_cli.learn.settings import declared
from cellmorph_cli.learn.specification import Specification
from cellmorph_cli.storage.classifiers import kind_of, walk
from cellmorph_cli.storage.model import load_model


@pytest.fixture
def features(run, synthetic):
    run("cellfeatures", synthetic, "--preset", "thesis", "-j", 1)


@pytest.mark.parametrize(
    "setting", ["calibration_folds=1", "tuning_folds=0", "seed=-1", "cache_mb=nan"]
)
def test_an_impossible_setting_is_wrong_usage(run, setting):
    assert "cannot be" in run("train", "--tune", "--set", setting, code=2).stderr


@pytest.mark.parametrize(
    "options", ["-k 2 -p 4 -C 7 --multiclass ovr", "--learner ensemble", "--learner rvm --select 9"]
)
def test_an_adapted_model_keeps_its_learner(run, features, options):
    run("train", *options.split(), "-o", "old")
    run("train", "--adapt", "old", "-o", "new")
    old, new = (list(walk(load_model(name).classifier)) for name in ("old", "new"))
    assert list(map(kind_of, new)) == list(map(kind_of, old))
    if "-C" in options:
        [svm] = [step for step in new if kind_of(step) == "svm"]
        assert (svm.kernel.parameter, svm.cost, svm.multiclass) == (4, 7, "ovr")


@pytest.mark.parametrize(
    "options",
    [
        "--set scaling=unit --class-weight balanced --seed 4",
        "--set sought=3 --set sought_weight=2",
        "--learner elm --set units=50 --set gain=2",
        "--learner network --set width=8 --set members=1 --set effort=1 --set dropout=0",
    ],
)
def test_adapting_starts_from_the_stored_specification(run, features, options):
    run("train", *options.split(), "-o", "old")
    run("train", "--adapt", "old", "-o", "new")
    old, new = load_model("old"), load_model("new")
    assert new.specification == old.specification
    for name, value in re.findall(r"--set (\w+)=(\w+)", options):
        assert str(new.specification.settings[name]).removesuffix(".0") == value
    steps = {kind_of(step): step for step in walk(new.classifier)}
    assert steps.keys() == set(map(kind_of, walk(old.classifier)))
    if "unit" in options.replace("units", ""):
        assert steps["svm"].support_vectors.min() == 0
    if "elm" in options:
        assert len(steps["elm"].weights) == 50


def test_a_stated_width_is_kept_only_while_it_means_the_same(run, features):
    def adapted(*options):
        figures = json.loads(run("train", "--adapt", "old", "--json", *options).stdout)["svm"]
        return figures["parameter"], figures["cost"]

    run("train", "-p", 77, "-C", 3, "-o", "old")
    assert adapted("-C", 5) == (77, 5)
    assert adapted("--set", "scaling=standard")[0] > 300
    assert adapted("-k", 2) == (3, 50)


def test_an_own_class_that_has_joined_the_table_is_not_learned_twice(run, synthetic, tmp_path):
    for folder, prefix in ("RBC", "EO"), ("lymphocyte", "LY"):
        (tmp_path / "tree" / folder).mkdir(parents=True)
        for path in synthetic.glob(f"images/{prefix}_*"):
            shutil.copy(path, tmp_path / "tree" / folder)
    run("cellfeatures", "tree", "--preset", "thesis", "-j", 1)
    own = own_number("RBC")
    run("train", "--merge", f"RBC={own}", "-o", "old")
    replace(load_model("old"), names={4: "lymphocyte", own: "RBC"}, problem=Problem()).save("old")
    assert json.loads(run("train", "-l", "old", "--json").stdout)["trained_on"]["error"] == 0
    run("train", "--adapt", "old", "-o", "new")
    assert load_model("new").names == {4: "lymphocyte", own: "RBC"}


def test_the_rarest_class_is_stored_as_the_sought_one(run, features):
    run("train", "--merge", "1,2=1", "--drop", "4,5", "--set", "sought_weight=2", "-o", "old")
    assert load_model("old").specification.settings["sought"] == 3


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_name_of_a_setting_is_declared_once(learner):
    parts = parts_of(Specification(learner, {"select": 1, "sought": 1}, tune=True))
    names = [name for part in parts for name in declared(part)]
    assert len(set(names)) == len(names) > 9


def test_adapting_networks_refuses_what_it_could_not_change(run, synthetic, tmp_path):
    run("cellfeatures", write_slide(tmp_path / "one.xml", synthetic, {1: 1}), "-j", 1)
    run("train", "--adapt", "builtin", "--set", "width=8", code=2)
    assert "needs two cells" in run("train", "--adapt", "builtin", "-f", "loo", code=1).stderr


@pytest.mark.parametrize("folds", [5, "loo"])
def test_too_few_images_give_fewer_folds_and_no_leak(run, synthetic, tmp_path, folds):
    cells = "".join(
        f'<cell class="{label}" image="{synthetic}/images/{name}.jpg">'
        f'<box left="{left}" top="100" width="160" height="160"/></cell>'
        for label, name in ((1, "EO_2"), (2, "EO_7"), (1, "LY_4"), (2, "LY_9"))
        for left in (100, 101, 102)
    )
    (tmp_path / "db.xml").write_text(f"<cells>{cells}</cells>")
    run("cellfeatures", "db.xml", "--preset", "thesis", "-j", 1)
    figures = json.loads(run("train", "-f", folds, "--json").stdout)
    assert (len(figures["fold_errors"]), figures["error"]) == (4, 1)


@pytest.mark.parametrize("cells, step", [("pbc/train", 18), ("raabin", 4)])
def test_a_small_thesis_model_takes_no_blank_for_a_cell(run, data, cells, step):
    run("cellfeatures", *sorted(data.glob(f"{cells}/*/*"))[::step], "--preset", "thesis", "-j", 1)
    run("train", "-o", "m")
    noise, blanks = np.random.default_rng(0).normal(size=(363, 360, 1)), []
    for colour in ("white", "black", "grey", "silver", "pink", "purple", "bisque", "linen"):
        for grain in (0, 2):
            blanks.append(f"{colour}{grain}.jpg")
            pixels = np.clip(ImageColor.getrgb(colour) + grain * noise, 0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(blanks[-1], quality=90)
    lines = run("predict", "-l", "m", *blanks, "--json", "-j", 1).stdout.splitlines()
    assert [json.loads(line)["class"] for line in lines] == [0] * len(blanks)


def test_oblique_poses_do_not_make_a_blood_cell_strange(run, data):
    cells = sorted(data.glob("pbc/test/*/*"))[::45]
    lines = run("predict", *cells, "--poses", 2, "--json", "-j", 1).stdout.splitlines()
    assert sum(json.loads(line)["class"] == 0 for line in lines) <= len(cells) / 10
