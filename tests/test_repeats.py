import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from test_svm import TRAINING, X

from cellmorph_cli.learn.validation.folds import leave_one_out, make_folds, repeated_folds
from cellmorph_cli.learn.validation.intervals import Estimate
from cellmorph_cli.storage.libsvm_writing import libsvm_text

ROWS = np.arange(len(TRAINING))


@pytest.fixture
def train(run):
    def train(*options, x=X[:40], labels=TRAINING.labels[:40], code=0):
        Path("cells").write_text(libsvm_text(labels, np.float32(x)))
        return run("train", "--data", "cells", *options, code=code).stdout

    return train


def test_leaving_one_out_is_a_fold_for_each_cell(train):
    figures, same = (json.loads(train("-f", folds, "--json")) for folds in ("loo", 40))
    assert (len(figures["fold_errors"]), figures["confusion"]) == (40, same["confusion"])
    wilson = binomtest(round(40 * figures["error"]), 40).proportion_ci(0.9, "wilson")
    assert figures["leave_one_out"]["interval"] == pytest.approx(list(wilson))
    assert "90% interval" in train("-f", "loo")


@pytest.mark.parametrize(("patients", "folds", "by"), [(8, 8, "patient"), (2, 400, "cell")])
def test_a_whole_patient_is_left_out_where_there_are_enough(patients, folds, by):
    tests, grouped_by = leave_one_out(replace(TRAINING, groups={"patient": ROWS % patients}))
    assert (len(tests), grouped_by) == (folds, by)
    assert all(len(set(test % patients)) == 1 for test in tests)
    assert sorted(np.concatenate(tests)) == ROWS.tolist()


def test_patients_who_fail_as_one_count_as_one():
    alone = Estimate.of_left_out(np.arange(10) < 2, np.arange(10))
    together = Estimate.of_left_out(np.arange(100) < 20, np.arange(100) // 10)
    assert together.interval == pytest.approx(alone.interval)
    assert Estimate.of_left_out(np.zeros(10, bool), np.arange(10)).interval[1] > 0.2


def test_repeats_give_their_mean_spread_and_interval(train):
    figures = json.loads(train("--repeats", 9, "--json"))
    estimate = figures.pop("repeats")["error"]
    errors = estimate["values"]
    assert figures == json.loads(train("-f", 2, "--json"))
    assert (len(errors), errors[0]) == (9, figures["error"])
    assert estimate["mean"] == pytest.approx(np.mean(errors))
    assert estimate["deviation"] == pytest.approx(np.std(errors, ddof=1))
    assert min(errors) <= estimate["interval"][0] < estimate["mean"] < estimate["interval"][1]
    assert f"mean {estimate['mean']:.2%}" in train("--repeats", 9)


def test_repeats_split_patients_of_unequal_size_anew_and_whole():
    patients = np.sqrt(ROWS).astype(int)
    examples = replace(TRAINING, groups={"patient": patients})
    splits = repeated_folds(examples, 2, 6)
    assert splits[0].tests[0].tolist() == make_folds(examples, 2).tests[0].tolist()
    assert len({frozenset(test.tobytes() for test in tests) for tests, _ in splits}) == 6
    assert not any(set(patients[one]) & set(patients[other]) for (one, other), _ in splits)


def test_selection_never_sees_the_tested_cells(train):
    """Chosen on all 60 cells, the best 20 of 2,000 noises would classify them almost perfectly."""
    noise = {"x": np.random.default_rng(0).normal(size=(60, 2000)), "labels": np.arange(60) % 2}
    assert json.loads(train("--select", 20, "-f", 5, "--json", **noise))["error"] > 0.3


@pytest.mark.parametrize(
    "options", ["-f 0", "-f lo", "--repeats 0", "-f loo --repeats 3", "-l m --repeats 3"]
)
def test_wrong_usage(train, options):
    train(*options.split(), code=2)
