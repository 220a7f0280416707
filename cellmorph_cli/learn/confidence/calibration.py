"""Turn scores into probabilities, with one temperature fitted on held-out cells.

A temperature never reorders the classes. Only stated offsets, as in the built-in model, can.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Classifier, Examples, Learner
from cellmorph_cli.learn.parallel import parallel_map
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.softmax import softmax
from cellmorph_cli.learn.validation.cross_validation import (
    held_out_scores,
    inner_tests,
    side_by_side,
)
from cellmorph_cli.learn.wrappers.sampling import Sampled

SMALL_SAMPLE = 0.25  # of the rows; its fit ends before the whole one needs its most memory

ByClass = tuple[tuple[int, float], ...]


def for_each(classes: Integers, stated: ByClass, otherwise: float) -> Floats:
    values = dict(stated)
    return np.array([values.get(label, otherwise) for label in classes.tolist()])


def probabilities(scores: Floats, temperature: float) -> Floats:
    return softmax(scores.astype(float) / temperature)


def fit_temperature(scores: Floats, truth: Integers) -> float:
    """The temperature of greatest likelihood, where `truth` gives each row's right column.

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
    # The likelihood peaks where the expected score, which falls with temperature, meets the target.
    low, high = 1e-3, 1e3
    for _ in range(20):
        middle = (low * high) ** 0.5
        if (probabilities(scores, middle) * finite).sum() < target:
            high = middle
        else:
            low = middle
    return float(middle)


@dataclass(frozen=True)
class Calibrated(Configurable):
    inner: Learner
    calibration_folds: int = setting(int, 3, least=2)
    seed: int = 0
    most_rows: int | None = None  # that a fit without the held-out cells is given

    def tests(self, examples: Examples) -> list[Integers]:
        return inner_tests(examples, self.calibration_folds, self.seed)

    def fit_with_held_out(
        self, examples: Examples, tests: Sequence[Integers]
    ) -> tuple["CalibratedClassifier", Floats]:
        """Also the probabilities of the rows of `tests`, each from a fit without them."""
        stand_in = Sampled(self.inner, self.most_rows, self.seed) if self.most_rows else self.inner
        fits: list[Callable[[], Any]] = [
            partial(held_out_scores, stand_in, examples, tests),
            partial(self.inner.fit, examples),
        ]
        if self.most_rows and self.most_rows < SMALL_SAMPLE * len(examples):
            (rows, scores), fitted = parallel_map(call, fits)
        else:
            (rows, scores), fitted = side_by_side(call, fits, examples)
        truth = np.searchsorted(np.unique(examples.labels), examples.labels[rows])
        temperature = fit_temperature(scores, truth)
        classifier = CalibratedClassifier(fitted, temperature)
        return classifier, probabilities(scores, temperature)


@dataclass(frozen=True, eq=False)
class CalibratedClassifier:
    inner: Classifier
    temperature: float
    # Classes with log odds to add, where they are commoner in use than among the training cells.
    offsets: ByClass = ()

    @property
    def classes(self) -> Integers:
        return self.inner.classes

    def scores(self, blocks: Blocks) -> Floats:
        shift = self.temperature * for_each(self.classes, self.offsets, 0.0)
        return probabilities(self.inner.scores(blocks) + shift, self.temperature)
