"""Withhold trust from a guess that is ambiguous, or is about a cell unlike those trained on.

Abstaining never changes the guess. The limits are set by held-out training cells, so that only a
small share of cells like them is refused, whether the problem is easy or hard.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.learn.adaptation.retained_rows import RetainedRows, rows_to_retain
from cellmorph_cli.learn.confidence.answers import Answers
from cellmorph_cli.learn.confidence.calibration import (
    ByClass,
    Calibrated,
    CalibratedClassifier,
    for_each,
)
from cellmorph_cli.learn.confidence.novelty import FAMILIAR_SHARE, Novelty
from cellmorph_cli.learn.examples import OTHER, Blocks, Examples, is_local, take
from cellmorph_cli.learn.parallel import parallel_map
from cellmorph_cli.learn.settings import Configurable, setting

SURE_ENOUGH = 0.8  # a guess this probable is never ambiguous
ENOUGH_CELLS = 100  # held out, to set a limit that a few in a hundred should exceed
DOUBT = 0.1  # the power of the odds against a guess, in its strangeness
LEAST_RECALL = 0.25  # of a class's held-out cells, for the model to count as finding it


class Tested(NamedTuple):
    classifier: "AbstainingClassifier"
    held_out: int  # cells
    found: frozenset[int]  # the classes that it was seen to find among them


@dataclass(frozen=True)
class Abstaining(Configurable):
    inner: Calibrated
    group_of: Mapping[int, int]
    # The largest shares of held-out cells to refuse for doubt alone, and for their strangeness.
    ambiguous: float = setting(float, 0.015, least=0, below=1)
    strange: float = setting(float, 0.02, least=0, below=1)
    seed: int = 0

    def fit(self, examples: Examples) -> "AbstainingClassifier":
        return self.fit_and_test(examples).classifier

    def fit_and_test(self, examples: Examples, testable: Flags | None = None) -> Tested:
        """With `testable`, only those rows are held out, so that they set the limits."""
        # Like a varied copy, what is no class is trained on but never held out.
        examples = _as_copies(examples, examples.labels == OTHER)
        candidates = examples if testable is None else _as_copies(examples, ~testable)
        tests = self.inner.tests(candidates) if len(candidates.originals) else []
        calibrated, held_out = self.inner.fit_with_held_out(examples, tests)
        named = calibrated.classes != OTHER
        classes, held_out = calibrated.classes[named], held_out[:, named]
        groups = np.array([self.group_of.get(label, label) for label in classes.tolist()])
        guesses, certainties = classes[held_out.argmax(axis=1)], _certainty(held_out, groups)

        least = 0.0
        if len(held_out) and self.ambiguous:
            least = float(np.quantile(certainties, self.ambiguous, method="lower"))
        classifier = AbstainingClassifier(calibrated, groups, min(least, SURE_ENOUGH), None, None)
        if not all(map(is_local, examples.blocks.values())):
            kept = rows_to_retain(examples, self.seed)
            retained, kept = RetainedRows.of(kept), kept.take(np.flatnonzero(kept.labels != OTHER))
            classifier = replace(classifier, novelty=Novelty.fit(kept), retained=retained)
            if len(held_out) >= ENOUGH_CELLS:
                remoteness = _held_out_remoteness(kept, examples, tests, guesses)
                classifier = self._limited_by(classifier, remoteness, certainties)
        labels = examples.labels[np.concatenate([np.empty(0, int), *tests])]
        return Tested(classifier, len(labels), _found(labels, guesses))

    def _limited_by(
        self, classifier: "AbstainingClassifier", remoteness: Floats, certainties: Floats
    ) -> "AbstainingClassifier":
        """Other patients' cells lie farther out than those that a class was measured on."""
        novelty, usable = classifier.novelty, np.isfinite(remoteness)
        if novelty is None or not usable.any():
            return classifier
        widening = max(float(np.quantile(remoteness[usable], FAMILIAR_SHARE)), 1.0)
        strangeness = _strangeness(remoteness / widening, certainties)[usable]
        most = float(np.quantile(strangeness, 1 - self.strange, method="higher"))
        return replace(
            classifier,
            novelty=replace(novelty, limits=widening * novelty.limits),
            most_strangeness=most if self.strange else None,
        )


def _as_copies(examples: Examples, rows: Flags) -> Examples:
    return replace(examples, copy_numbers=examples.copy_numbers + rows)


def _held_out_remoteness(
    kept: Examples, examples: Examples, tests: Sequence[Integers], guesses: Integers
) -> Floats:
    """Of each tested row from its guessed class, as the `kept` rows of other cells show that."""

    def fold(tested: tuple[Integers, Integers]) -> Floats:
        rows, guessed = tested
        others = kept.take(np.flatnonzero(~np.isin(kept.cells, examples.cells[rows])))
        remoteness, known = np.full(len(rows), np.inf), np.isin(guessed, others.labels)
        if known.any():
            places = np.searchsorted(np.unique(others.labels), guessed[known])
            blocks = take(examples.blocks, rows[known])
            remoteness[known] = Novelty.fit(others).remoteness(blocks, places)
        return remoteness

    by_fold = np.split(guesses, np.cumsum([len(rows) for rows in tests])[:-1])
    return np.concatenate(parallel_map(fold, zip(tests, by_fold, strict=True)))


def _found(labels: Integers, guesses: Integers) -> frozenset[int]:
    classes, places, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    hits = np.bincount(places, labels == guesses, len(classes))
    return frozenset(classes[hits >= np.maximum(LEAST_RECALL * sizes, 2)].tolist())


@dataclass(frozen=True, eq=False)
class AbstainingClassifier:
    """OTHER is never a guess: its probability only lowers the rest."""

    inner: CalibratedClassifier
    groups: Integers  # of each class; itself if it has none
    least_certainty: float
    novelty: Novelty | None  # like the retained rows, it needs a block of vectors
    retained: RetainedRows | None
    most_strangeness: float | None = None
    stricter: ByClass = ()  # classes whose guess needs another certainty

    @property
    def classes(self) -> Integers:
        return self.inner.classes[self.inner.classes != OTHER]

    def scores(self, blocks: Blocks) -> Floats:
        return self.inner.scores(blocks)[:, self.inner.classes != OTHER]

    def answers(self, blocks: Blocks) -> Answers:
        probabilities = self.scores(blocks)
        certainties = _certainty(probabilities, self.groups)
        guesses = probabilities.argmax(axis=1)
        ambiguous = (
            certainties < for_each(self.classes, self.stricter, self.least_certainty)[guesses]
        )
        novel = np.zeros_like(ambiguous)
        if self.novelty:
            remoteness = self.novelty.remoteness(blocks, guesses)
            novel = remoteness > 1
            if self.most_strangeness is not None:
                novel |= ~ambiguous & (
                    _strangeness(remoteness, certainties) > self.most_strangeness
                )
        return Answers(self.classes, probabilities, ambiguous, novel)


def _certainty(probabilities: Floats, groups: Integers) -> Floats:
    """The probability of the guess's group: doubt between its members is no reason to abstain."""
    guessed = groups[probabilities.argmax(axis=1)]
    return probabilities.sum(axis=1, where=guessed[:, None] == groups)


def _strangeness(remoteness: Floats, certainties: Floats) -> Floats:
    """A cell of an unknown class is often a little remote and a little doubtful, but not very."""
    certainties = certainties.clip(0.02, 0.98)
    return remoteness * ((1 - certainties) / certainties) ** DOUBT
