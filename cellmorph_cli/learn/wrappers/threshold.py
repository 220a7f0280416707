"""Find a rare class: weigh it up, and move the decision to where F-measure is greatest."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Classifier, Examples, Learner
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.validation.cross_validation import held_out_scores
from cellmorph_cli.learn.validation.folds import make_folds

log = logging.getLogger(__name__)

NEAR_BEST = 0.99


@dataclass(frozen=True)
class Thresholded(Configurable):
    inner: Learner
    sought: int | None = setting(int, None)  # the class's number; None: the rarest
    sought_weight: float = setting(float, 3.0, above=0, below=1e6)
    threshold_folds: int = setting(int, 4, least=2)
    seed: int = 0

    def fit(self, examples: Examples) -> Classifier:
        classes = np.unique(examples.labels)
        label = rarest(examples.labels) if self.sought is None else self.sought
        if label not in classes:
            log.warning("no training cell has the sought class %d, so no threshold is set", label)
        if label not in classes or len(classes) == 1:
            return self.inner.fit(examples)
        column, sought = int(np.searchsorted(classes, label)), examples.labels == label
        weights = examples.weights * np.where(sought, self.sought_weight, 1)
        examples = replace(examples, weights=weights)
        tests = make_folds(examples, self.threshold_folds, self.seed).tests
        rows, scores = held_out_scores(self.inner, examples, tests if len(tests) > 1 else [])
        margins = scores[:, column] - np.delete(scores, column, axis=1).max(axis=1)
        threshold = best_threshold(margins, sought[rows])
        return ThresholdedClassifier(self.inner.fit(examples), column, threshold)


def rarest(labels: Integers) -> int:
    classes, counts = np.unique(labels, return_counts=True)
    return int(classes[counts.argmin()])


def best_threshold(margins: Floats, sought: Flags) -> float:
    """The cut of greatest F = 2 · hits / (rows above it + rows sought); 0 without evidence.

    F is flat and noisy near its peak, so this takes the median of the cuts that come NEAR_BEST.
    """
    known = np.isfinite(margins)
    order = np.argsort(-margins[known], kind="stable")
    margins, hits = margins[known][order], np.cumsum(sought[known][order])
    cuts = np.flatnonzero(margins[:-1] > margins[1:])
    if not len(cuts) or not 0 < hits[-1] < len(hits):
        return 0.0
    f_measure = 2 * hits[cuts] / (cuts + 1 + hits[-1])
    good = cuts[f_measure >= NEAR_BEST * f_measure.max()]
    cut = good[len(good) // 2]
    return float(margins[cut] + margins[cut + 1]) / 2


@dataclass(frozen=True, eq=False)
class ThresholdedClassifier:
    inner: Classifier
    column: int  # of the sought class
    threshold: float  # by which its score must lead all others

    def __str__(self) -> str:
        return f"threshold {self.threshold:.3f} for class {self.classes[self.column]}"

    def figures(self) -> dict[str, object]:
        return {"class": int(self.classes[self.column]), "margin": self.threshold}

    @property
    def classes(self) -> Integers:
        return self.inner.classes

    def scores(self, blocks: Blocks) -> Floats:
        return self.inner.scores(blocks) - self.threshold * (
            np.arange(len(self.classes)) == self.column
        )
