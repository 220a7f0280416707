import json
import shutil

import numpy as np
import pytest
from draw_cells import draw_cell
from lxml import html
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from cellmorph_cli import api
from cellmorph_cli.learn.cohort.pooled import CELLS, PooledRidge, ridge
from cellmorph_cli.learn.cohort.roc import Roc, limits
from cellmorph_cli.learn.examples import Examples

# What each patient has beside a neutrophil: eosinophils, lymphocytes or monocytes.
CLASS_OF = {"<b>eos": 2, "lymph": 4, "mono": 5}
OUTCOMES = {f"Patient_{n:02}": list(CLASS_OF)[n % 3] for n in range(15)}
QUICK = "--repeats", 2, "-j", 1


def test_the_auc_is_scikit_learns_and_its_limits_cover_the_truth():
    rng, positive, covered = np.random.default_rng(0), np.arange(40) < 12, 0
    for _ in range(300):
        scores = rng.normal(size=40) + 1.812 * positive  # a true area of 0.9
        roc = Roc.of(scores, positive)
        covered += roc.low < 0.9 < roc.high
    assert 0.92 < covered / 300 < 0.995
    tied = scores.round()
    assert Roc.of(tied, positive).area == pytest.approx(roc_auc_score(positive, tied))
    assert limits(1.0, 5, 5)[0] < 0.8


def test_ridge_is_scikit_learns_with_balanced_weights():
    x, labels = np.random.default_rng(0).normal(size=(11, 30)), np.arange(11) % 4 % 3
    duals, biases = ridge(x @ x.T, labels, 7.0)
    theirs = Ridge(7.0).fit(x, np.eye(3)[labels], compute_sample_weight("balanced", labels))
    assert x @ x.T @ duals + biases == pytest.approx(theirs.predict(x))


def test_the_pool_that_tells_gets_the_vote():
    rng, labels = np.random.default_rng(0), np.arange(60) % 2
    blocks = {}
    for pool, cells in ("noise", 50), ("telling", 50), ("absent", 0):
        blocks[pool] = rng.normal(size=(60, 40)) + (pool == "telling") * labels[:, None] / 2
        blocks[pool + CELLS] = np.full(60, cells)
    members = PooledRidge().fit(Examples.of(blocks, labels)).members
    assert members.keys() == {"noise", "telling"}
    assert members["telling"].share > 0.95


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A folder with an export of unsigned cells, its features, and the outcomes."""
    folder, rng = tmp_path_factory.mktemp("cohort"), np.random.default_rng(0)
    for patient, outcome in OUTCOMES.items():
        (slide := folder / "export" / patient / "Unsigned slides").mkdir(parents=True)
        for number, label in enumerate([1, CLASS_OF[outcome], CLASS_OF[outcome]]):
            draw_cell(label, rng).save(slide / f"1_{number:03}.jpg")
    api.extract(folder / "export", output=folder / "data", jobs=1)
    write_outcomes(folder / "outcomes.csv", OUTCOMES)
    return folder


def write_outcomes(path, outcomes):
    path.write_text("patient,outcome\n" + "".join(f"{p},{o}\n" for p, o in outcomes.items()))
    return path


def record(run, *arguments):
    return json.loads(run("cohort", *arguments, "--json").stdout)


def scores(found):
    return np.array([list(each["probabilities"].values()) for each in found["scores"]])


def test_three_outcomes_are_told_apart_and_shown(run, archive, tmp_path):
    given = "--outcomes", archive / "outcomes.csv", *QUICK
    found = record(run, archive / "data", *given, "--report", "page.html")
    assert (found["patients"], found["cells"], found["auc"], found["auc_high"]) == (15, 45, 1, 1)
    assert 0.5 < found["auc_low"] < 0.9
    assert {each["patient"]: each["guess"] for each in found["scores"]} == OUTCOMES
    assert scores(record(run, archive / "export", *given)) == pytest.approx(scores(found), abs=1e-4)

    page = html.parse(tmp_path / "page.html")
    assert len(page.xpath("//polyline")) == 3
    assert not page.xpath("//b")
    for outcome, gallery in zip(CLASS_OF, page.xpath("//*[@class='gallery']"), strict=True):
        assert gallery[0].xpath("img/@src")[0].startswith("data:image/jpeg")
        assert gallery[0].xpath("figcaption/div/text()")[0].endswith(outcome)


def test_outcomes_that_the_cells_do_not_tell_give_chance(run, archive, tmp_path):
    """A model that saw its test patients would learn these 15 by heart."""
    rng, areas = np.random.default_rng(0), []
    for _ in range(6):
        shuffled = dict(zip(OUTCOMES, rng.permutation(15) % 2, strict=True))
        table = write_outcomes(tmp_path / "shuffled.csv", shuffled)
        areas.append(record(run, archive / "data", "--outcomes", table, *QUICK)["auc"])
    assert 0.25 < np.mean(areas) < 0.65


def test_a_saved_model_scores_new_patients_by_itself(run, archive, tmp_path, monkeypatch):
    two = {patient: outcome for patient, outcome in OUTCOMES.items() if outcome != "mono"}
    table = write_outcomes(tmp_path / "two.csv", two)
    held = "patient=Patient_0[01]"
    learned = run("cohort", archive / "data", "--outcomes", table, "--except", held, "-o", "m")
    assert "Patient_00, Patient_01" in learned.stderr and "Patient_02" in learned.stderr
    assert "AUC 1.000" in learned.stdout
    assert b"Patient_" not in (tmp_path / "m").read_bytes()

    monkeypatch.setattr("cellmorph_cli.storage.model.BUILTIN_PATH", "gone")
    new = record(run, archive / "export", "--only", held, "-l", "m", "--report", "new.html")
    assert [each["guess"] for each in new["scores"]] == ["<b>eos", "lymph"]
    assert (new["auc"], new["positive"]) == (None, "lymph")
    assert new["scores"][0]["score"] < 0.5 < new["scores"][1]["score"]
    tested = record(run, archive / "data", "-l", "m", "--outcomes", table)
    assert (tested["patients"], tested["tested"], tested["auc"]) == (15, 2, 1)
    assert scores(tested)[:2] == pytest.approx(scores(new), abs=1e-4)


def test_features_of_another_preset_make_one_pool(run, archive):
    run("cellfeatures", archive / "export", "--preset", "pixelmap", "-o", "other", "-j", 1)
    found = record(run, "other", "--outcomes", archive / "outcomes.csv", "-o", "m", *QUICK)
    assert found["pools"] == {"all cells": 1}
    from_images = scores(record(run, archive / "export", "-l", "m", "-j", 1))
    assert from_images == pytest.approx(scores(record(run, "other", "-l", "m")), abs=1e-4)
    assert "--preset pixelmap" in run("cohort", archive / "data", "-l", "m", code=1).stderr


def test_cells_that_two_patients_share_are_left_out(run, archive, tmp_path):
    shutil.copytree(archive / "export/Patient_00", tmp_path / "Patient_99")
    table = write_outcomes(tmp_path / "more.csv", OUTCOMES | {"Patient_99": "<b>eos"})
    done = run("cohort", archive / "data", "Patient_99", "--outcomes", table, "--json", *QUICK)
    assert "share them: Patient_00, Patient_99" in done.stderr
    assert json.loads(done.stdout)["patients"] == 14


def test_labels_are_not_read_even_where_copies_disagree(run, archive, tmp_path):
    for name in "Monocyte", "Basophil":
        (folder := tmp_path / "Patient_00/Signed slides" / name).mkdir(parents=True)
        shutil.copy(archive / "export/Patient_00/Unsigned slides/1_000.jpg", folder)
    given = archive / "data", "Patient_00", "--outcomes", archive / "outcomes.csv"
    assert "unlabelled" not in run("cohort", *given, *QUICK).stderr


def test_refusals(run, archive, synthetic, synthetic_model, tmp_path):
    def refusal(*arguments, code=1):
        return run("cohort", *arguments, code=code).stderr.splitlines()[-1]

    data, given = archive / "data", ("--outcomes", archive / "outcomes.csv")
    assert "too few patients" in refusal(data, *given, "--only", "patient=Patient_0*")
    assert "--patient REGEX" in refusal(synthetic, *given)
    assert "not a cohort model" in refusal(data, "-l", synthetic_model)
    shutil.copy(synthetic_model, tmp_path / "cells.model")
    assert "would be lost" in refusal(data, *given, "-o", "cells.model")
    assert "--outcomes" in refusal(data, code=2)
    run("cohort", data, *given, "-o", "m", *QUICK)
    (tmp_path / "m").write_bytes((tmp_path / "m").read_bytes()[:9000])
    assert "damaged model" in refusal(data, "-l", "m")
