import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cellmorph_cli import api

BOX = 100, 101, 160, 160


def test_the_manuals_examples_run(run, synthetic, tmp_path):
    (tmp_path / "synthetic").symlink_to(synthetic)
    run("cellfeatures", "synthetic", "--preset", "thesis", "-j", 1)
    page, names = (Path(__file__).parents[1] / "docs/python.md").read_text("utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["accuracy"] > 0.9
    assert 2500 < names["nuclear_pixels"] < 5500  # two discs of radius 25
    assert list(names["features"]) == names["names"]
    assert list(names["features"].values()) == names["values"][1].tolist()


def test_a_path_an_image_and_an_array_give_what_the_command_gives(run, synthetic, synthetic_model):
    model, path = api.load_model(synthetic_model), synthetic / "images/EO_2.jpg"
    printed = run("predict", "-l", synthetic_model, synthetic, "--json", "-j", 1).stdout
    expected = json.loads(printed.splitlines()[1])
    found = [api.predict(synthetic, model=model, jobs=1)[1]]
    for picture in path, Image.open(path).convert("RGBA"), np.asarray(Image.open(path)):
        found.append(api.classify(picture, BOX, model=model))
    for each in found:
        assert (each.verdict, each.guess) == (expected["class"], 2)
        assert each.confidence == pytest.approx(expected["confidence"], abs=1e-4)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: api.describe(np.zeros((50, 50, 3))), "uint8"),
        (lambda: api.describe(np.zeros((50, 50), np.uint8), BOX), "outside the image"),
        (lambda: api.segment(np.zeros((50, 50), np.uint8), resolution=0), "above 0"),
        (lambda: api.fit([[1], [np.nan]], [1, 2]), "finite"),
        (lambda: api.fit([[1], [2]], [1, None]), "one label"),
        (lambda: api.fit([[1], [2]], [1, 2], C=1), "no setting is called 'C'"),
        (lambda: api.fit([[1], [2]], [1, 2], cost="much"), "cost cannot be much"),
        (lambda: api.fit([[1], [2]], [1, 2], "elm", units=2.5), "units cannot be 2.5"),
        (lambda: api.fit([[1], [2]], [1, 2], seed=-1), "seed cannot be -1"),
        (lambda: api.fit([[1], [2]], [1, 2], parameter="wide"), "parameter cannot be wide"),
        (lambda: api.fit([[1], [2]], [1, 2], "elm", "linear"), "kernel does not apply"),
        (lambda: api.fit([[1], [2]], ["a", "b"], sought="c"), "one of the labels"),
        (lambda: api.read_cells(".", patient="("), "patient pattern"),
        (lambda: api.read_cells([3]), "expected a path, not int"),
        (lambda: api.classify(np.zeros((50, 50), np.uint8), model=3), "expected a path"),
        (lambda: api.fit([[1], [2]], [1, 2]).predict([[1, 2]]), "1 features, not 2"),
        (lambda: api.classify(np.zeros((9, 9), np.uint8), box=(1, 2, 3)), "a box is"),
        (lambda: api.classify(np.zeros((0, 0), np.uint8)), "height × width"),
        (lambda: api.classify(np.zeros(81, np.uint8)), "height × width"),
        (lambda: api.fit([["a"], ["b"]], [1, 2]), "finite numbers"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(api.CellmorphError, match=cause):
        call()


def test_a_model_may_be_a_path_and_databases_a_list(synthetic, synthetic_model):
    expected = api.predict(synthetic, model=api.load_model(synthetic_model), jobs=1)
    assert api.predict([synthetic / "cells.xml"], model=str(synthetic_model), jobs=1) == expected
    for each in expected:
        assert list(each.probabilities) == [1, 2, 3, 4, 5]
        assert sum(each.probabilities.values()) == pytest.approx(1)
        assert each.confidence == max(each.probabilities.values())
        assert (each.reason is None) == (each.verdict != 0)
    blank = api.classify(np.full((363, 360, 3), 255, np.uint8), BOX, model=synthetic_model)
    assert (blank.verdict, blank.reason) == (0, "novel")


def test_it_trains_saves_and_adapts_as_the_command_does(run, synthetic, tmp_path):
    def assert_same(model, path):
        model.save(tmp_path / "api.model")
        ours, theirs = np.load("api.model"), np.load(path)
        assert list(ours) == list(theirs)
        assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)

    api.extract(synthetic, output="cellfeatures.data", preset="thesis", jobs=1)
    assert "nothing to do" in run("cellfeatures", synthetic, "--preset", "thesis").stderr
    options = [
        "--drop",
        "5",
        "--merge",
        "1,2=100",
        "-k",
        "2",
        "-C",
        "7",
        "--set",
        "scaling=unit",
        "--seed",
        "3",
    ]
    keywords = {"drop": [5], "merge": "1,2=100", "kernel": "polynomial", "cost": 7}
    keywords |= {"scaling": "unit", "seed": 3}
    run("train", *options, "-o", "first.model")
    assert_same(first := api.train("cellfeatures.data", **keywords), "first.model")
    run("train", "--adapt", "first.model", "-o", "second.model")
    for parent in first, "first.model":
        assert_same(api.train("cellfeatures.data", adapt=parent), "second.model")
    printed = json.loads(run("train", *options, "-f", 3, "--json").stdout)
    assert api.cross_validate("cellfeatures.data", 3, **keywords) == printed
    with pytest.raises(api.CellmorphError, match="would be lost"):
        first.save("cellfeatures.data")
