from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from test_svm import TEST, TRAINING, clouds, error

from cellmorph_cli.learn.confidence.calibration import Calibrated
from cellmorph_cli.learn.examples import Examples, guess
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.svm.tuning import Tuned
from cellmorph_cli.learn.validation.cross_validation import cross_validate
from cellmorph_cli.learn.validation.folds import make_folds
from cellmorph_cli.learn.validation.metrics import Confusion, credit
from cellmorph_cli.learn.wrappers.labels import Balanced, resolve_groups
from cellmorph_cli.learn.wrappers.sampling import Sampled
from cellmorph_cli.learn.wrappers.scaling import Scaled, Scaling

ROWS = np.arange(len(TRAINING))


def test_midrange_scaling_comes_from_the_training_cells_alone():
    scaling = Scaling.fit(np.float32([[2, 7, -1], [6, 7, 0]]))
    assert scaling(np.float32([[2, 7, 0], [10, 9, -0.5]])).tolist() == [[-1, 1], [3, 0]]


def test_folds_are_stratified_and_test_each_cell_once():
    tests, grouped_by = make_folds(TRAINING, 7)
    assert grouped_by == "cell"
    assert sorted(np.concatenate(tests)) == ROWS.tolist()
    counts = np.array([np.unique(TRAINING.labels[test], return_counts=True)[1] for test in tests])
    assert np.ptp(counts, axis=0).max() <= 1
    assert set(make_folds(TRAINING, 7, seed=1).tests[0]) != set(tests[0])


@pytest.mark.parametrize(("count", "expected"), [(3, "patient"), (5, "slide"), (30, "cell")])
def test_folds_keep_the_widest_group_of_which_there_are_enough(count, expected):
    slides = ROWS // 20
    patients = np.where(slides < 16, slides // 4, -1)
    examples = replace(TRAINING, groups={"patient": patients, "slide": slides})
    tests, grouped_by = make_folds(examples, count)
    assert (grouped_by, len(tests)) == (expected, count)
    whole = {"patient": np.where(patients < 0, slides, patients), "slide": slides, "cell": ROWS}
    groups = [set(whole[expected][test]) for test in tests]
    assert sum(map(len, groups)) == len(set.union(*groups))


def test_varied_copies_are_trained_on_but_never_tested_nor_split_from_their_cell():
    examples = replace(TRAINING, cells=ROWS // 4, copy_numbers=ROWS % 4)
    for training, test in cross_validate(lambda *p: p, examples, make_folds(examples, 5).tests):
        assert not test.copy_numbers.any()
        assert not set(training.cells) & set(test.cells)
        assert len(training) + 4 * len(test) == len(examples)


def calibrated(examples, most_rows=None):
    learner = Calibrated(Scaled(Svm()), most_rows=most_rows)
    return learner.fit_with_held_out(examples, learner.tests(examples))[0]


@pytest.mark.parametrize(("rows", "most_rows"), [(1500, None), (6000, 1000)])
def test_confidence_is_calibrated_and_never_changes_the_guess(rows, most_rows):
    test = clouds(4000, seed=2)
    fitted = calibrated(clouds(rows), most_rows)
    guesses, confidences = guess(fitted, test.blocks), fitted.scores(test.blocks).max(axis=1)
    assert (guesses == guess(fitted.inner, test.blocks)).all()
    excess = (confidences - (guesses == test.labels))[np.argsort(confidences)]
    assert abs(excess.reshape(4, -1).mean(axis=1)).mean() < 0.04


def test_a_few_cells_that_are_all_right_give_no_certainty():
    few = Examples.of(np.array([[0.0], [0.1], [0.2], [5], [5.1], [5.2]]), [1, 1, 1, 2, 2, 2])
    assert 0.7 < calibrated(few).scores(few.blocks).max() < 0.95


def test_a_sample_keeps_rare_classes_and_weights_and_prefers_cells_to_copies():
    labels = np.repeat([1, 2, 3], [6000, 3000, 50])
    examples = Examples.of(np.zeros((len(labels), 1)), labels)
    examples = replace(examples, copy_numbers=np.arange(len(labels)) % 5, weights=labels * 1.0)
    sample = Sampled(SimpleNamespace(fit=lambda given: given), 905).fit(examples)
    assert np.bincount(sample.labels).tolist() == [0, 600, 300, 50]
    assert np.bincount(sample.labels, sample.weights) == pytest.approx([0, 6000, 6000, 150])
    assert not sample.copy_numbers[sample.labels < 3].any()


def test_tuning_finds_the_narrow_kernel_that_a_chequerboard_needs():
    x = np.random.default_rng(0).uniform(0, 5, (1600, 2))
    board = Examples.of(x, x.astype(int).sum(axis=1) % 2)
    training, test = board.take(np.arange(800)), board.take(np.arange(800, 1600))
    errors = [
        np.mean(guess(learner.fit(training), test.blocks) != test.labels)
        for learner in (Scaled(Svm()), Tuned(Svm()))
    ]
    assert errors[1] < 0.2 < 0.3 < errors[0]


def test_tuning_keeps_what_the_user_stated():
    fitted = Tuned(Svm(Kernel("gaussian", 3), cost=7)).fit(TRAINING)
    assert (fitted.inner.cost, fitted.inner.kernel.parameter) == (7, 3)
    assert error(fitted) < 0.25


def test_balanced_weights_raise_the_recall_of_a_rare_class():
    skewed = TRAINING.take(np.flatnonzero((TRAINING.labels != 2) | (ROWS < 25)))
    plain = Scaled(Svm(cost=1))
    recalls = [
        np.mean(guess(learner.fit(skewed), TEST.blocks)[TEST.labels == 2] == 2)
        for learner in (plain, Balanced(plain))
    ]
    assert recalls[1] > recalls[0] + 0.15


def test_a_group_label_becomes_the_member_that_it_resembles():
    x = np.array([[0.0], [1], [9], [0.1], [0.9], [7]])
    examples = Examples.of(x, [1, 6, 2, 30, 30, 132])
    resolved = resolve_groups(examples, Scaled(Svm()), {1: 30, 6: 30, 9: 132})
    assert resolved.labels.tolist() == [1, 6, 2, 1, 6, 132]


def test_figures_of_a_small_confusion():
    labels = np.array([30, 30, 1, 2, 2, 2])
    confusion = Confusion.of(labels, credit(labels, np.array([1, 2, 30, 2, 2, 1]), {1: 30}))
    assert confusion.counts.tolist() == [[0, 0, 1], [1, 2, 0], [0, 1, 1]]
    assert confusion.error == 0.5
    assert confusion.balanced_accuracy == pytest.approx((0 + 2 / 3 + 1 / 2) / 3)
    assert confusion.precision.tolist() == pytest.approx([0, 2 / 3, 1 / 2])
