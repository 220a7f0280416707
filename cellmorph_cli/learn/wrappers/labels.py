"""Learners that settle the weights or the labels of the training cells before another fits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.arrays import Integers
from cellmorph_cli.learn.examples import Classifier, Examples, Learner, take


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

    def fitted_to(members: Integers) -> Classifier:
        return learner.fit(examples.take(np.flatnonzero(np.isin(examples.labels, members))))

    return _with_members(examples, np.unique(examples.labels), fitted_to, group_of)


def resolve_groups_by(
    examples: Examples, classifier: Classifier, group_of: Mapping[int, int]
) -> Examples:
    """Likewise, with the member that a fitted classifier finds likeliest."""
    return _with_members(examples, classifier.classes, lambda _: classifier, group_of)


def _with_members(
    examples: Examples, classes: Integers, classifier_of: Callable[[Integers], Classifier],
    group_of: Mapping[int, int],
) -> Examples:  # fmt: skip
    labels = examples.labels.copy()
    for group in sorted(set(group_of.values())):
        vague = np.flatnonzero(labels == group)
        members = np.array([label for label in classes.tolist() if group_of.get(label) == group])
        if len(vague) and len(members):
            classifier = classifier_of(members)
            scores = classifier.scores(take(examples.blocks, vague))
            labels[vague] = members[scores[:, np.isin(classifier.classes, members)].argmax(axis=1)]
    return replace(examples, labels=labels)
