"""How well guesses match labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cellmorph_cli.arrays import Floats, Integers


def credit(labels: Integers, guesses: Integers, group_of: Mapping[int, int]) -> Integers:
    """The guesses, with one that lies inside its cell's group label changed to that label."""
    groups = np.array([group_of.get(guess, guess) for guess in guesses.tolist()], int)
    return np.where(groups == labels, labels, guesses)


@dataclass(frozen=True, eq=False)
class Confusion:
    classes: Integers
    counts: Integers  # label × guess

    @classmethod
    def of(cls, labels: Integers, guesses: Integers) -> "Confusion":
        classes, places = np.unique(np.concatenate([labels, guesses]), return_inverse=True)
        counts = np.zeros((len(classes), len(classes)), int)
        np.add.at(counts, tuple(places.reshape(2, -1)), 1)
        return cls(classes, counts)

    @property
    def error(self) -> float:
        return float((self.counts.sum() - self.counts.trace()) / self.counts.sum())

    @property
    def recall(self) -> Floats:
        """For each class; NaN if no cell has it."""
        with np.errstate(invalid="ignore"):
            return self.counts.diagonal() / self.counts.sum(axis=1)

    @property
    def precision(self) -> Floats:
        """For each class; NaN if it was never guessed."""
        with np.errstate(invalid="ignore"):
            return self.counts.diagonal() / self.counts.sum(axis=0)

    @property
    def balanced_accuracy(self) -> float:
        return float(np.nanmean(self.recall))
