"""Learners that settle the weights or the labels of the training cells before another fits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.learn.examples import Classifier, Examples, Learner, guess, take


@dataclass(frozen=True)
class Balanced:
    """Every class weighs the same in all, however few cells it has."""

    inner: Learner

    def fit(self, examples: Examples) -> Classifier:
        classes = np.unique(examples.labels, return_inverse=True)[1]
        totals = np.bincount(classes, examples.weights)
        weights = examples.weights * (totals.mean() / totals)[classes]
        return self.inner.fit(replace(examples, weights=weights))


def resolve_groups(examples: Examples, learner: Learner, group_of: Mapping[int, int]) -> Examples:
    """Give each cell that is labelled with a group the member that it most resembles.

    So a group never competes with its own members, and its cells still count against other
    classes. A group with no member among the examples stays a class.
    """
    labels = examples.labels.copy()
    for group in sorted(set(group_of.values())):
        vague = np.flatnonzero(labels == group)
        members = [member for member in group_of if group_of[member] == group]
        exact = np.flatnonzero(np.isin(labels, members))
        if len(vague) and len(exact):
            labels[vague] = guess(learner.fit(examples.take(exact)), take(examples.blocks, vague))
    return replace(examples, labels=labels)
