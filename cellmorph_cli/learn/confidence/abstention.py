"""Withhold trust from a guess that is ambiguous, or is about a cell unlike those trained on.

Abstaining never changes the guess. Both limits are set by the training cells, so that only a small
share of cells like them is refused, whether the problem is easy or hard.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.adaptation.retained_rows import Memory, sample
from cellmorph_cli.learn.confidence.calibration import Calibrated, CalibratedClassifier, Verdicts
from cellmorph_cli.learn.confidence.novelty import Novelty
from cellmorph_cli.learn.examples import OTHER, Blocks, Examples, is_local

SURE_ENOUGH = 0.8  # a guess this probable is never ambiguous


@dataclass(frozen=True)
class Abstaining:
    inner: Calibrated
    group_of: Mapping[int, int]
    ambiguous: float = 0.015  # the largest share of held-out cells to refuse as ambiguous
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.ambiguous < 1:
            raise CellmorphError("ambiguous is a share: at least 0 and below 1")

    def fit(self, examples: Examples) -> "AbstainingClassifier":
        # Like a varied copy, what is no class is trained on but never held out.
        examples = replace(examples, variants=examples.variants + (examples.labels == OTHER))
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
        kept = sample(examples, self.seed)
        novelty = Novelty.fit(kept.take(np.flatnonzero(kept.labels != OTHER)))
        return AbstainingClassifier(classifier, groups, least, novelty, Memory.of(kept))


@dataclass(frozen=True, eq=False)
class AbstainingClassifier:
    """OTHER is never a guess: its probability only lowers the rest."""

    inner: CalibratedClassifier
    groups: Integers  # of each class; itself if it has none
    least: float
    novelty: Novelty | None  # like the memory, it needs a block of vectors
    memory: Memory | None

    @property
    def classes(self) -> Integers:
        return self.inner.classes[self.inner.classes != OTHER]

    def scores(self, blocks: Blocks) -> Floats:
        return self.inner.scores(blocks)[:, self.inner.classes != OTHER]

    def verdicts(self, blocks: Blocks) -> Verdicts:
        probabilities = self.scores(blocks)
        trusted = _certainty(probabilities, self.groups) >= self.least
        columns = probabilities.argmax(axis=1)
        if self.novelty:
            trusted &= self.novelty.familiar(blocks, columns)
        return Verdicts(self.classes[columns], probabilities.max(axis=1), trusted)


def _groups(classes: Integers, group_of: Mapping[int, int]) -> Integers:
    return np.array([group_of.get(label, label) for label in classes.tolist() if label != OTHER])


def _certainty(probabilities: Floats, groups: Integers) -> Floats:
    """The probability of the guess's group: doubt between its members is no reason to abstain."""
    guessed = groups[probabilities.argmax(axis=1)]
    return probabilities.sum(axis=1, where=guessed[:, None] == groups)
