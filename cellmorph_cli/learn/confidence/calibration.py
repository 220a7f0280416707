"""Turn scores into probabilities, with one temperature fitted on held-out cells.

A temperature never reorders the classes, so the most probable class is always the guess.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Classifier, Examples, Learner
from cellmorph_cli.learn.validation.cross_validation import held_out_scores, inner_tests


class Verdicts(NamedTuple):
    guesses: Integers
    confidences: Floats
    trusted: Flags


class Judge(Classifier, Protocol):
    """The root of a model: a classifier whose scores are probabilities."""

    def verdicts(self, blocks: Blocks) -> Verdicts: ...


def softmax(scores: Floats, sharpness: float) -> Floats:
    # SciPy has one, but prediction must not wait for SciPy to load.
    odds = np.exp(sharpness * (scores - scores.max(axis=1, keepdims=True)).astype(float))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_sharpness(scores: Floats, truth: Integers) -> float:
    """The 1 / temperature of greatest likelihood, where `truth` gives each row's right column.

    As in Platt (1999) the targets stop short of certainty, so that a few cells, all of them
    right, do not give probabilities of 1.
    """
    usable = np.isfinite(scores[np.arange(len(truth)), truth])
    scores, truth = scores[usable], truth[usable]
    if not len(truth):
        return 1.0
    known = np.isfinite(scores)
    finite = np.where(known, scores, 0)
    doubt = 2 / (len(truth) + 2)
    right, average = finite[np.arange(len(truth)), truth], finite.sum(axis=1) / known.sum(axis=1)
    target = ((1 - doubt) * right + doubt * average).sum()
    # The likelihood peaks where the expected score, which rises with sharpness, meets the target.
    low, high = 1e-3, 1e3
    for _ in range(20):
        middle = (low * high) ** 0.5
        if (softmax(scores, middle) * finite).sum() < target:
            low = middle
        else:
            high = middle
    return float(middle)


@dataclass(frozen=True)
class Calibrated:
    inner: Learner
    calibration_folds: int = 3
    seed: int = 0

    def fit(self, examples: Examples) -> "CalibratedClassifier":
        return self.fit_with_held_out(examples)[0]

    def fit_with_held_out(self, examples: Examples) -> tuple["CalibratedClassifier", Floats]:
        """Also the probabilities of the cells that the inner folds held out."""
        tests = inner_tests(examples, self.calibration_folds, self.seed)
        rows, scores = held_out_scores(self.inner, examples, tests)
        truth = np.searchsorted(np.unique(examples.labels), examples.labels[rows])
        sharpness = fit_sharpness(scores, truth)
        return CalibratedClassifier(self.inner.fit(examples), sharpness), softmax(scores, sharpness)


@dataclass(frozen=True, eq=False)
class CalibratedClassifier:
    inner: Classifier
    sharpness: float

    @property
    def classes(self) -> Integers:
        return self.inner.classes

    def scores(self, blocks: Blocks) -> Floats:
        return softmax(self.inner.scores(blocks), self.sharpness)

    def verdicts(self, blocks: Blocks) -> Verdicts:
        probabilities = self.scores(blocks)
        guesses = self.classes[probabilities.argmax(axis=1)]
        return Verdicts(guesses, probabilities.max(axis=1), np.ones(len(guesses), bool))
