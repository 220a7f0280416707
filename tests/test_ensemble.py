"""Bag of features and the ensemble learner."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.examples import Examples, guess, matrix, take
from cellmorph_cli.learn.specification import BlockRoles
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.validation.cross_validation import held_out_scores
from cellmorph_cli.learn.wrappers.bag_of_features import Vocabulary
from cellmorph_cli.learn.wrappers.ensemble import Ensemble
from cellmorph_cli.learn.wrappers.scaling import Scaled
from cellmorph_cli.storage import classifiers as storage

SVM = Scaled(Svm())
LABELS = np.tile([3, 5, 9], 40)


def vectors(signal, seed):
    noise = np.random.default_rng(seed).normal(size=(len(LABELS), 3))
    return (noise + signal * (LABELS[:, None] == [3, 5, 9])).astype(np.float32)


def local_vectors(signal, seed, count=40):
    rng, block = np.random.default_rng(seed), np.empty(len(LABELS), object)
    for row, label in enumerate(LABELS):
        block[row] = rng.integers(100, size=(count, 12), dtype=np.uint8)
        block[row][:, :2] = rng.integers(256, size=(count, 2))
        block[row][::2, label] += signal
    return block


@dataclass(frozen=True)
class Echo:
    """A learner whose scores are its features."""

    classes = np.unique(LABELS)

    def fit(self, examples):
        return self

    def scores(self, blocks):
        return matrix(blocks)


def normalised(scores):
    return (scores - scores.mean()) / scores.std()


def test_the_sum_rule_normalises_families_and_honours_stated_weights():
    a, b, c = vectors(1, 0), 100 * vectors(1, 1) + 7, vectors(1, 2)
    blocks = {"whole": a, "in": b, "out": c}
    roles = BlockRoles({"edge": ["in", "out"]}, {"whole": 2})
    fitted = Ensemble(Echo(), "sum", roles=roles).fit(Examples.of(blocks, LABELS))
    expected = (2 * normalised(a) + normalised(normalised(b) + normalised(c))) / 3
    assert fitted.scores(blocks) == pytest.approx(expected, abs=1e-5)
    assert fitted.scores(take(blocks, [4])) == pytest.approx(expected[[4]], abs=1e-5)


def test_weights_come_from_held_out_cells_so_memorised_noise_gets_little():
    def blocks(seed):
        noise = np.random.default_rng(seed).normal(size=(4, len(LABELS), 50)).astype(np.float32)
        return {"signal": vectors(4, seed + 9)} | {f"noise{k}": x for k, x in enumerate(noise)}

    weighted, plain = (
        Ensemble(SVM, rule).fit(Examples.of(blocks(0), LABELS)) for rule in ("weighted", "sum")
    )
    assert weighted.weights[0] > 0.6
    assert weighted.weights.sum() == pytest.approx(1)
    accuracy = [np.mean(guess(fitted, blocks(1)) == LABELS) for fitted in (weighted, plain)]
    assert accuracy[0] > max(0.95, accuracy[1])


@pytest.mark.parametrize("labels", [[1], [1, 1, 1], [1, 2], [1, 1, 1, 1, 2]])
def test_a_handful_of_cells_and_a_constant_block_still_fit(labels):
    blocks = {"a": vectors(1, 0), "flat": np.ones((9, 2), np.float32), "b": local_vectors(0, 0, 2)}
    blocks = take(blocks, slice(len(labels)))
    scores = Ensemble(SVM).fit(Examples.of(blocks, np.array(labels))).scores(blocks)
    assert scores.shape == (len(labels), len(set(labels)))
    assert np.isfinite(scores).all()


def test_each_window_counts_its_nearest_words():
    block = local_vectors(100, 0)
    block[7] = block[7][:0]
    codebooks = Vocabulary(words=4, subgroup=15, subgroups=2).fit(block, LABELS)
    assert [book.words.shape for book in codebooks] == [(3 * 2 * 4, 10)] * 5
    upper_right = codebooks[1]
    counts = upper_right(block)
    assert not counts[7].any()
    for row in (0, 100):
        inside = block[row][(block[row][:, 0] >= 128) & (block[row][:, 1] < 128), 2:]
        nearest = cdist(inside, upper_right.words).argmin(axis=1)
        assert counts[row] ** 2 == pytest.approx(np.bincount(nearest, minlength=24) / len(inside))


def test_every_class_gives_its_own_words():
    (book,) = Vocabulary(words=2, subgroups=1, windows=1).fit(local_vectors(150, 0), LABELS)
    brightest = book.words.reshape(3, 2, -1).max(axis=1).argmax(axis=1)
    assert (brightest + 2).tolist() == [3, 5, 9]


@pytest.mark.parametrize(("signal", "low", "high"), [(100, 0.95, 1), (0, 0.15, 0.5)])
def test_codebooks_fitted_in_the_fold_find_signal_and_only_signal(signal, low, high):
    examples = Examples.of({"local": local_vectors(signal, 0)}, LABELS)
    learner = Ensemble(SVM, vocabulary=Vocabulary(words=6))
    rows, scores = held_out_scores(learner, examples, np.split(np.arange(len(LABELS)), 2))
    assert low <= np.mean(np.unique(LABELS)[scores.argmax(axis=1)] == LABELS[rows]) <= high


def test_codebooks_and_weights_survive_storage():
    blocks = {"local": local_vectors(30, 0), "a/b": vectors(1, 0), "a/c": vectors(1, 1)}
    roles = BlockRoles({"a": ["a/b", "a/c"]})
    fitted = Ensemble(SVM, vocabulary=Vocabulary(words=3), roles=roles).fit(
        Examples.of(blocks, LABELS)
    )
    arrays = {}
    stored = json.dumps(storage.flatten(fitted, arrays, "model"))
    rebuilt = storage.rebuild(json.loads(stored), arrays)
    assert np.array_equal(rebuilt.scores(blocks), fitted.scores(blocks))


def test_impossible_settings_are_refused():
    for settings in ({"rule": "vote"}, {"weight_folds": 1}):
        with pytest.raises(CellmorphError):
            Ensemble(SVM, **settings)
    for settings in ({"words": 0}, {"windows": 3}):
        with pytest.raises(CellmorphError):
            Vocabulary(**settings)
