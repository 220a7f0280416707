from dataclasses import dataclass

import numpy as np
import pytest

from cellmorph_cli.learn.examples import Examples, guess
from cellmorph_cli.learn.wrappers.threshold import Thresholded, best_threshold


def f_measure(found, sought):
    return 2 * (found & sought).sum() / (found.sum() + sought.sum())


@dataclass(frozen=True)
class Timid:
    """Ranks class 7 rightly by the first feature, and never guesses it."""

    classes: np.ndarray | None = None

    def fit(self, examples):
        return Timid(np.unique(examples.labels))

    def scores(self, blocks):
        return (blocks["features"][:, :1] - 50) * (self.classes == 7)


def test_the_cut_is_within_a_hundredth_of_the_best():
    rng = np.random.default_rng(0)
    sought = rng.random(500) < 0.1
    margins = (rng.normal(size=500) + 2 * sought).round(1)
    best = max(f_measure(margins > cut, sought) for cut in margins)
    assert f_measure(margins > best_threshold(margins, sought), sought) >= 0.99 * best


@pytest.mark.parametrize(
    ("margins", "sought"),
    [([], []), ([1, 1], [True, False]), ([1, 2], [False, False]), ([-np.inf, 2], [True, False])],
)
def test_without_evidence_the_decision_stays(margins, sought):
    assert best_threshold(np.array(margins, float), np.array(sought, bool)) == 0


@pytest.mark.parametrize("others", [[1], [9], [1, 9]])
def test_the_rarest_class_is_found(others):
    labels = np.array([7] * 10 + others * 90)
    x = np.random.default_rng(0).normal(8.0 * (labels == 7))[:, None]
    examples = Examples.of(x, labels)
    assert 7 not in guess(Timid().fit(examples), examples.blocks)
    found = guess(Thresholded(Timid()).fit(examples), examples.blocks) == 7
    assert f_measure(found, labels == 7) == 1
