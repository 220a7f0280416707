"""Networks, abstention and adaptation, on clouds of points."""

from dataclasses import replace

import numpy as np
import pytest

from cellmorph_cli.learn.adaptation.continuation import Continued, is_own, joined
from cellmorph_cli.learn.adaptation.retained_rows import MOST_BYTES, RetainedRows, rows_to_retain
from cellmorph_cli.learn.classifiers.network import Network, activations, gradients
from cellmorph_cli.learn.confidence.abstention import Abstaining
from cellmorph_cli.learn.confidence.calibration import Calibrated
from cellmorph_cli.learn.examples import OTHER, Examples, guess
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.wrappers.labels import resolve_groups_by
from cellmorph_cli.learn.wrappers.scaling import Scaled

WIDTH = 12
SMALL = Network(width=32, members=2)


def clouds(count, centres, seed=0):
    """`centres` gives each label the place of its cloud along the first two axes."""
    labels = np.resize(list(centres), count)
    x = np.random.default_rng(seed).normal(size=(count, WIDTH))
    x[:, :2] += [centres[label] for label in labels]
    return Examples.of(x, labels)


def at(*place):
    return {"features": np.pad(np.float32([place]), ((0, 0), (0, WIDTH - len(place))))}


def predictor(examples, learner=None, group_of=None):
    return Abstaining(Calibrated(Scaled(learner or Svm(), "standard")), group_of or {}).fit(
        examples
    )


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape) for shape in ((4, 5), (6, 4), (5, 3))]
    x, targets = rng.normal(size=(7, 3)), rng.dirichlet(np.ones(3), 7)

    def loss():
        logits = activations(layers, x)[-1]
        return np.mean(np.log(np.exp(logits).sum(axis=1)) - (targets * logits).sum(axis=1))

    for layer, gradient in zip(layers, gradients(layers, x, targets), strict=True):
        for place in np.ndindex(layer.shape):
            before = loss()
            layer[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[place], abs=1e-4)


def test_networks_learn_what_no_line_parts_and_repeat_exactly():
    x = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    examples = Examples.of(x, (x.prod(axis=1) > 0).astype(int))
    first, second = (replace(SMALL, dropout=0).fit(examples) for _ in range(2))
    assert np.mean(guess(first, examples.blocks) == examples.labels) > 0.93
    assert (first.scores(examples.blocks) == second.scores(examples.blocks)).all()


@pytest.mark.parametrize("apart", [1, 4, 10])
def test_few_familiar_cells_are_refused_however_hard_the_problem(apart):
    centres = {1: (0, 0), 2: (apart, 0), 3: (0, apart)}
    fitted, new = predictor(clouds(900, centres)), clouds(2000, centres, seed=1)
    answers = fitted.answers(new.blocks)
    assert answers.trusted.mean() > 0.96
    assert (answers.guesses == guess(fitted.inner.inner, new.blocks)).all()


def test_ambiguous_and_distant_cells_are_refused():
    fitted = predictor(clouds(600, {1: (0, 0), 2: (8, 0)}))
    trusted = [fitted.answers(x).trusted[0] for x in (at(0), at(8), at(4), at(0, 0, 9, 9))]
    assert fitted.answers(at(0)).reasons == [None]
    assert fitted.answers(at(0, 0, 9, 9)).reasons == ["novel"]
    assert trusted == [True, True, False, False]


def test_doubt_within_a_group_is_no_reason_to_abstain():
    examples = clouds(600, {1: (0, 0), 6: (6, 0), 2: (0, 12)})
    assert not predictor(examples).answers(at(3)).trusted[0]
    assert predictor(examples, group_of={1: 30, 6: 30}).answers(at(3)).trusted[0]


def test_what_is_no_class_is_refused_and_never_guessed():
    fitted = predictor(clouds(600, {1: (0, 0), 2: (9, 0), OTHER: (0, 5)}), SMALL)
    answers = fitted.answers(at(0, 5))
    guesses, confidences, trusted = answers.guesses, answers.confidences, answers.trusted
    assert fitted.classes.tolist() == [1, 2]
    assert guesses[0] in (1, 2)
    assert confidences[0] < 0.2
    assert not trusted[0]


@pytest.mark.parametrize("x", [[[0], [1]], [[1], [1]], [[0, 1e30], [1, -1e30]]])
def test_two_cells_are_enough(x):
    examples = Examples.of(np.float32(x), np.array([1, 2]))
    assert np.isfinite(predictor(examples, SMALL).answers(examples.blocks).confidences).all()


def test_the_retained_rows_are_bounded_and_keep_each_class_and_its_share():
    labels = np.repeat([1, 2, 3], [2600, 399, 1])
    kept = rows_to_retain(
        Examples.of(np.random.default_rng(0).random((3000, 2500), np.float32), labels)
    )
    retained = RetainedRows.of(kept)
    assert retained.codes.nbytes <= MOST_BYTES
    assert np.abs(retained.rows() - kept.blocks["features"]).max() < 0.01
    assert set(retained.labels) == {1, 2, 3}
    shares = np.bincount(retained.labels, retained.weights)[1:] / len(kept)
    assert shares == pytest.approx([2600 / 3000, 399 / 3000, 0], abs=0.02)


def test_continued_networks_gain_a_class_and_forget_none():
    centres = {1: (0, 0), 5: (8, 0), 9: (0, 8)}
    parent = predictor(clouds(900, centres), SMALL)
    scaled = parent.inner.inner
    examples = joined(parent.retained, clouds(5, {3: (8, 8)}))
    adapted = Continued(scaled.scaling, scaled.inner).fit(examples)
    new = clouds(400, centres | {3: (8, 8)}, seed=1)
    assert np.mean(guess(adapted, new.blocks) == new.labels) > 0.95


def test_a_group_label_becomes_the_likeliest_member():
    parent = predictor(clouds(300, {1: (0, 0), 6: (8, 0), 2: (0, 8)}))
    own = Examples.of(np.vstack([at(8)["features"], at(1, 3)["features"]] * 2), [30, 30, 31, 2])
    assert resolve_groups_by(own, parent, {1: 30, 6: 30, 4: 31}).labels.tolist() == [6, 1, 31, 2]


def test_a_wild_value_does_not_coarsen_the_retained_rows():
    examples = clouds(2000, {1: (0, 0), 2: (5, 0)})
    x = examples.blocks["features"]
    x[0] = 500
    assert np.abs(RetainedRows.of(examples).rows() - x)[1:].mean() < 0.03


def test_classes_that_were_not_supplied_move_with_the_laboratory():
    centres = {1: (0, 0), 5: (8, 0), 9: (0, 8)}
    examples = joined(predictor(clouds(900, centres)).retained, clouds(10, {1: (3, 3)}))
    x = examples.blocks["features"]
    assert x[examples.labels == 5, :2].mean(axis=0) == pytest.approx([9.5, 1.5], abs=0.4)


def test_the_cells_that_may_be_tested_set_the_limits():
    """A second laboratory's cells are more varied than the many rows that came before."""
    centres = {1: (0, 0), 2: (12, 0)}
    own, new = clouds(150, centres), clouds(1000, centres, seed=1)
    for examples in (own, new):
        x = examples.blocks["features"]
        x[:, 2:] *= 1.6
    parent = predictor(clouds(3000, centres, seed=2))
    abstaining = Abstaining(Calibrated(Scaled(Svm())), {})
    examples = joined(parent.retained, own)
    adapted = abstaining.fit_and_test(examples, is_own(examples)).classifier
    assert parent.answers(new.blocks).trusted.mean() < 0.8
    assert adapted.answers(new.blocks).trusted.mean() > 0.93
