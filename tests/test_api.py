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
        (lambda: api.fit([[1], [2]], [1, 2]).predict([[1, 2]]), "1 features, not 2"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(api.CellmorphError, match=cause):
        call()
