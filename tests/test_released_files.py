"""What the release wrote (see stored/freeze.py) gives the answers that it gave."""

import hashlib
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from cellmorph_cli import api
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.storage.classifiers import kind_of, walk
from cellmorph_cli.storage.model import load_model

ARCHIVE = Path(__file__).parent / "stored/release-0.1.0.tar.xz"

# What each model was trained with, as far as the migration must find it out.
STANDARD, MIDRANGE = {"scaling": "standard"}, {"scaling": "midrange"}
TRAINED_WITH = {
    "blood": ("svm", STANDARD | {"cost": 20}),
    "blood-network": ("network", STANDARD | {"width": 16, "members": 2}),
    "blood-adapted": ("network", STANDARD | {"width": 16, "members": 2}),
    "blood-svm-adapted": ("svm", STANDARD),
    "blood-unit": ("svm", {"scaling": "unit"}),
    "blood-sought": ("svm", STANDARD | {"sought": 3}),
    "blood-elm": ("elm", STANDARD | {"units": 40}),
    "blood-elm-unit": ("elm", {"scaling": "unit", "units": 10, "select": 30}),
    "blood-rvm": ("rvm", STANDARD | {"select": 9, "multiclass": "dag"}),
    "blood-ensemble": ("ensemble", MIDRANGE | {"rule": "weighted", "cost": 0.5}),
    "blood-two-stage": ("two-stage", STANDARD),
    "thesis": ("svm", MIDRANGE | {"cost": 7, "multiclass": "ovr"}),
    "mitosis": ("svm", STANDARD | {"cost": 3, "sought": 476393434}),
    "hep2": ("svm", MIDRANGE),
    "hep2-paper": ("bag", MIDRANGE),
    "epp": ("ensemble", MIDRANGE | {"rule": "sum"}),
    "erp": ("ensemble", MIDRANGE | {"rule": "sum"}),
    "pixelmap": ("two-stage", MIDRANGE),
    "local": ("ensemble", MIDRANGE | {"select": 5}),
    "text": ("svm", MIDRANGE),
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def answers(released):
    return json.loads((released / "answers.json").read_text())


def assert_answers(output, expected, tolerance):
    rows = [json.loads(line) for line in output.stdout.splitlines()]
    assert [[row["guess"], row["class"]] for row in rows] == [each[:2] for each in expected]
    confidences = [each[2] for each in expected]
    assert [row["confidence"] for row in rows] == pytest.approx(confidences, abs=tolerance)


def test_every_model_is_tested(answers):
    assert answers.keys() == TRAINED_WITH.keys()


def test_feature_files_give_the_same_libsvm_text(run, released):
    for name, digest in json.loads((released / "exports.json").read_text()).items():
        text = run("tolibsvm", "--data", released / f"{name}.data").stdout
        assert hashlib.sha256(text.encode()).hexdigest() == digest, name


@pytest.mark.parametrize("name", TRAINED_WITH)
def test_a_model_gives_its_answers_also_once_it_is_saved_again(run, released, answers, name):
    path, expected = released / f"{name}.model", answers[name]
    load_model(path).save("again.model")
    for model in path, "again.model":
        output = run("predict", "-l", model, "-f", released / expected["data"], "--json")
        assert_answers(output, expected["features"], 2e-4)
    if "images" in expected:
        output = run("predict", "-l", path, released / "images.xml", "--json", "-j", 1)
        assert_answers(output, expected["images"], 0.01)


@pytest.mark.parametrize("name", TRAINED_WITH)
def test_a_model_is_adapted_as_it_was_trained(released, answers, name):
    parent = load_model(released / f"{name}.model")
    learner, settings = TRAINED_WITH[name]
    adapted = api.train(released / answers[name]["data"], adapt=parent)
    for model in parent, adapted:
        assert model.specification.learner == learner
        assert {key: model.specification.settings[key] for key in settings} == settings
    assert adapted.names == parent.names


def test_kernels_and_families_are_found_too(released):
    assert load_model(released / "thesis.model").specification.kernel == Kernel("polynomial", 4)
    adapted = api.train(released / "erp.data", adapt=released / "erp.model")
    ensemble = next(step for step in walk(adapted.classifier) if kind_of(step) == "ensemble")
    assert ensemble.names == ("whole*2", "edges", "wavelets")
    assert np.allclose(ensemble.weights, [0.5, 0.25, 0.25])


@pytest.mark.parametrize(
    ("name", "options"), [("blood", "--preset blood"), ("blood-copies", "--augment 2")]
)
def test_a_rerun_computes_nothing_and_keeps_the_columns(run, released, name, options):
    shutil.copy(released / f"{name}.data", "cellfeatures.data")
    before = run("tolibsvm").stdout
    assert "(0 computed" in run("cellfeatures", released / "cells.xml", *options.split()).stderr
    assert run("tolibsvm").stdout == before
