"""Stratified folds that keep related cells together."""

from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Integers
from cellmorph_cli.learn.examples import Examples


class Folds(NamedTuple):
    tests: list[Integers]  # the rows that each fold tests; never a varied copy
    grouped_by: str


def make_folds(examples: Examples, count: int, seed: int = 0) -> Folds:
    """Up to `count` folds, by the widest grouping that has as many groups."""
    rows = examples.originals
    groups, grouped_by = _grouping(examples, rows, count)
    labels = np.unique(examples.labels[rows], return_inverse=True)[1]
    fold = _assign(groups, labels, count, np.random.default_rng(seed))[groups]
    return Folds([rows[fold == number] for number in np.unique(fold)], grouped_by)


def _grouping(examples: Examples, rows: Integers, count: int) -> tuple[Integers, str]:
    """Groups numbered from 0. A cell whose patient is unknown stays with its slide, and so on."""
    groups, grouped_by = np.arange(len(rows)), "cell"
    for name, members in reversed(list(examples.groups.items())):
        known = members[rows]
        if np.count_nonzero(np.bincount(known[known >= 0])) >= count:
            groups, grouped_by = np.where(known >= 0, known + groups.max() + 1, groups), name
    return np.unique(groups, return_inverse=True)[1], grouped_by


def _assign(groups: Integers, labels: Integers, count: int, rng: np.random.Generator) -> Integers:
    """The fold of each group. Large groups go first, each where its classes are scarcest."""
    sizes, totals = np.bincount(groups), np.bincount(labels)
    makeup = np.zeros((len(sizes), len(totals)))
    np.add.at(makeup, (groups, labels), 1)
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    fold, filled = np.empty(len(sizes), int), np.zeros((count, len(totals)))
    for place, group in enumerate(order[sizes[order] > 1]):
        crowding = filled @ (makeup[group] / totals**2)
        fold[group] = place if place < count else np.lexsort((filled.sum(axis=1), crowding))[0]
        filled[fold[group]] += makeup[group]
    # Lone cells are dealt out like cards, class by class, from the emptiest fold on.
    lone = order[sizes[order] == 1]
    lone = lone[np.argsort(makeup[lone].argmax(axis=1), kind="stable")]
    fold[lone] = np.argsort(filled.sum(axis=1), kind="stable")[np.arange(len(lone)) % count]
    return fold
