"""The thesis preset on PBC, with default settings."""

import json

import numpy as np
import pytest
from sklearn.svm import SVC

from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.jobs.training.trainer import TrainingSet
from cellmorph_cli.learn.examples import guess, matrix
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.wrappers.scaling import Scaled
from cellmorph_cli.storage.feature_file import FeatureFile

# Tables 4.2 and 4.4.
THESIS_SETTINGS = ["-k 3 -p 20", "-k 3 -p 22", *(f"-k 2 -p {degree}" for degree in range(2, 7))]
THESIS_SETTINGS += ["-C 512 -p 4096", "-d 2 -C 128 -p 16", "-d 2 -C 512 -p 128", "-d 2 -C 8 -p 64"]
THESIS_SETTINGS += ["-d 2 -k 2 -p 3 -C 8", "-d 2 -k 2 -p 5 -C 8"]


def test_accuracy_and_agreement_with_libsvm(data, shell, run):
    for part in ("train", "test"):
        shell("cellfeatures", data / f"pbc/{part}-xml", "--preset", "thesis", "-o", part)

    def error(*options):
        assert "converge" not in run("train", "--data", "train", "-o", "m", *options).stderr
        return json.loads(run("train", "-l", "m", "--data", "test", "--json").stdout)["error"]

    assert (primary := error()) <= 0.105
    assert error("-d", 2) <= 0.008
    assert error("--solver", "ascent") == pytest.approx(primary, abs=0.01)

    with FeatureFile("train") as train_file, FeatureFile("test") as test_file:
        training, test = (TrainingSet.read(f, Problem()).examples for f in (train_file, test_file))
    ours = Scaled(Svm()).fit(training)
    x, unseen = (ours.scaling(matrix(examples.blocks)) for examples in (training, test))
    oracle = SVC(C=ours.inner.cost, gamma=0.5 / ours.inner.kernel.parameter)
    assert (
        np.mean(oracle.fit(x, training.labels).predict(unseen) == guess(ours, test.blocks)) >= 0.995
    )
    pair = np.isin(training.labels, ours.classes[:2])
    beta, vectors = (
        oracle.fit(x[pair], training.labels[pair]).dual_coef_[0],
        np.float32(oracle.support_vectors_),
    )
    dual = abs(beta).sum() - beta @ ours.inner.kernel(vectors, vectors) @ beta / 2
    assert ours.inner.objectives[0] == pytest.approx(dual, rel=1e-3)


def test_each_setting_of_the_thesis_converges(data, run):
    """On as many cells as the thesis had."""
    run(
        "cellfeatures",
        *sorted((data / "pbc/train-xml").iterdir())[:4],
        "--preset",
        "thesis",
        "-j",
        1,
    )
    for options in THESIS_SETTINGS:
        for solver in ("smo", "ascent"):
            result = run("train", "-f", 2, "--json", "--solver", solver, *options.split())
            assert "converge" not in result.stderr, (options, solver)
            assert json.loads(result.stdout)["error"] < 0.25, (options, solver)
