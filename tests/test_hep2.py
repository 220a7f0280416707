"""The HEp-2 presets along the whole road, on drawn staining patterns."""

import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from cellmorph_cli.learn.confidence.answers import Answers, fused_answers
from cellmorph_cli.recipes.presets.catalogue import choose_recipe
from cellmorph_cli.storage.model import load_model

SIDE = 48


def draw(folder, seed, count=5):
    rng = np.random.default_rng(seed)
    radius = np.hypot(*np.indices((SIDE, SIDE)) - SIDE / 2)
    for number in range(count):
        patterns = {
            "homogeneous": radius < 17,
            "membrane": abs(radius - 16) < 2,
            "centromere": 6 * (radius < 17) * (rng.random(radius.shape) < 0.03),
        }
        for name, stain in patterns.items():
            green = 20 + rng.uniform(60, 200) * gaussian_filter(stain / 1.0, 1)
            rgb = (green + rng.normal(0, 3, green.shape)).clip(0, 255)[..., None] * [0, 1, 0]
            (folder / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(rgb.astype(np.uint8)).save(folder / name / f"{number}.png")
    return folder


def predicted(run, *arguments):
    lines = run("predict", "-l", "m.model", "--json", *arguments).stdout.splitlines()
    return [json.loads(line) for line in lines]


@pytest.mark.parametrize("preset", ["hep2", "hep2-paper", "erp"])
def test_a_preset_learns_patterns_that_it_has_not_seen(run, tmp_path, preset):
    run("cellfeatures", draw(tmp_path / "a", 0), "--preset", preset, "-j", 1)
    run("train", "--learner", "ensemble", "-o", "m.model")
    rows = predicted(run, draw(tmp_path / "b", 1, 2), "-j", 1)
    assert len(rows) == 6
    assert all(row["guess"] == row["label"] for row in rows)
    if preset == "erp":
        ensemble = load_model("m.model").classifier.inner.inner
        assert str(ensemble) == "0.50 whole*2 + 0.25 edges + 0.25 wavelets"
        assert [len(family.inner.members) for family in ensemble.members[1:]] == [2, 6]


def test_epp_is_the_whole_grid_of_ternary_lpq():
    recipe = choose_recipe("epp")
    assert Counter(len(block.columns) for block in recipe.layout()) == {512: 3 * 5 * 7}
    assert len({json.dumps(step.parameters) for step in recipe.descriptors}) == 105


def test_fused_poses_give_a_turned_cell_the_same_confidence(run, tmp_path):
    cells = draw(tmp_path / "a", 0)
    run("cellfeatures", cells, "--preset", "hep2", "--descriptors", "bsif", "--augment", 1, "-j", 1)
    run("train", "-o", "m.model")
    with Image.open(draw(tmp_path / "b", 1, 1) / "centromere/0.png") as image:
        image.save("upright.png")
        image.transpose(Image.Transpose.ROTATE_90).save("turned.png")
    single, fused = (
        [row["confidence"] for row in predicted(run, "upright.png", "turned.png", "-j", 1, *more)]
        for more in ([], ["--poses", 16])
    )
    assert single[0] != single[1]
    assert fused[0] == pytest.approx(fused[1], abs=abs(single[0] - single[1]) / 10)
    run("predict", "-l", "m.model", "-f", "cellfeatures.data", "--poses", 2, code=2)


def test_fusion_averages_probabilities_and_follows_the_majority_on_trust():
    def of_view(view):
        ambiguous = view["p"].max(axis=1) <= 0.7
        return Answers(predictor.classes, view["p"], ambiguous, np.zeros_like(ambiguous))

    predictor = SimpleNamespace(classes=np.array([4, 7]), answers=of_view)
    firsts = np.array([[0.6, 0.9], [0.6, 0.9], [0.0, 0.6]])
    answers = fused_answers(predictor, [{"p": np.column_stack([p, 1 - p])} for p in firsts])
    assert answers.guesses.tolist() == [7, 4]
    assert answers.confidences == pytest.approx([0.6, 0.8])
    assert answers.reasons == ["ambiguous", None]


@pytest.mark.parametrize("learner", ["ensemble", "bag"])
def test_the_learners_work_on_blood_features(run, synthetic, learner):
    names = "scalable_color,color_structure,dense_sift"
    run("cellfeatures", synthetic, "--preset", "thesis", "--descriptors", names, "-j", 1)
    result = run("train", "--learner", learner, "--set", "words=4", "-f", 2, "--json")
    assert json.loads(result.stdout)["error"] < 0.2
