"""Withhold trust from a guess that is ambiguous, or is about a cell unlike those trained on.

Abstaining never changes the guess. Both limits are set by the training cells, so that only a small
share of cells like them is refused, whether the problem is easy or hard.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.adaptation.retained_rows import RetainedRows, rows_to_retain
from cellmorph_cli.learn.confidence.answers import Answers
from cellmorph_cli.learn.confidence.calibration import Calibrated, CalibratedClassifier
from cellmorph_cli.learn.confidence.novelty import Novelty
from cellmorph_cli.learn.examples import OTHER, Blocks, Examples, is_local
from cellmorph_cli.learn.settings import Configurable, setting

SURE_ENOUGH = 0.8  # a guess this probable is never ambiguous


@dataclass(frozen=True)
class Abstaining(Configurable):
    inner: Calibrated
    group_of: Mapping[int, int]
    # The largest share of held-out cells to refuse as ambiguous.
    ambiguous: float = setting(float, 0.015, least=0, below=1)
    seed: int = 0

    def fit(self, examples: Examples) -> "AbstainingClassifier":
        # Like a varied copy, what is no class is trained on but never held out.
        copy_numbers = examples.copy_numbers + (examples.labels == OTHER)
        examples = replace(examples, copy_numbers=copy_numbers)
        classifier, held_out = self.inner.fit_with_held_out(examples)
        least = 0.0
        if len(held_out) and self.ambiguous:
            groups = _groups(classifier.classes, self.group_of)
            certainties = _certainty(held_out[:, classifier.classes != OTHER], groups)
            least = float(np.quantile(certainties, self.ambiguous, method="lower"))
        return self.guard(classifier, min(least, SURE_ENOUGH), examples)

    def guard(
        self, classifier: CalibratedClassifier, least: float, examples: Examples
    ) -> "AbstainingClassifier":
        """`classifier`, which was fitted to `examples`, trusted from a certainty of `least`."""
        groups = _groups(classifier.classes, self.group_of)
        if all(map(is_local, examples.blocks.values())):
            return AbstainingClassifier(classifier, groups, least, None, None)
        kept = rows_to_retain(examples, self.seed)
        novelty = Novelty.fit(kept.take(np.flatnonzero(kept.labels != OTHER)))
        return AbstainingClassifier(classifier, groups, least, novelty, RetainedRows.of(kept))


@dataclass(frozen=True, eq=False)
class AbstainingClassifier:
    """OTHER is never a guess: its probability only lowers the rest."""

    inner: CalibratedClassifier
    groups: Integers  # of each class; itself if it has none
    least_certainty: float
    novelty: Novelty | None  # like the retained rows, it needs a block of vectors
    retained: RetainedRows | None

    @property
    def classes(self) -> Integers:
        return self.inner.classes[self.inner.classes != OTHER]

    def scores(self, blocks: Blocks) -> Floats:
        return self.inner.scores(blocks)[:, self.inner.classes != OTHER]

    def answers(self, blocks: Blocks) -> Answers:
        probabilities = self.scores(blocks)
        ambiguous = _certainty(probabilities, self.groups) < self.least_certainty
        novel = np.zeros_like(ambiguous)
        if self.novelty:
            novel = ~self.novelty.familiar(blocks, probabilities.argmax(axis=1))
        return Answers(self.classes, probabilities, ambiguous, novel)


def _groups(classes: Integers, group_of: Mapping[int, int]) -> Integers:
    return np.array([group_of.get(label, label) for label in classes.tolist() if label != OTHER])


def _certainty(probabilities: Floats, groups: Integers) -> Floats:
    """The probability of the guess's group: doubt between its members is no reason to abstain."""
    guessed = groups[probabilities.argmax(axis=1)]
    return probabilities.sum(axis=1, where=guessed[:, None] == groups)
