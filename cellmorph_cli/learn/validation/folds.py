"""Stratified folds that keep related cells together."""

from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Integers
from cellmorph_cli.learn.examples import Examples

FEWEST_TO_LEAVE_OUT = 5  # with fewer patients, leaving one out would take too much of the data


class Folds(NamedTuple):
    tests: list[Integers]  # the rows that each fold tests; never a varied copy
    grouped_by: str


def make_folds(examples: Examples, count: int, seed: int = 0) -> Folds:
    """Up to `count` folds, by the widest grouping that has as many groups."""
    return repeated_folds(examples, count, 1, seed)[0]


def repeated_folds(examples: Examples, count: int, repeats: int, seed: int = 0) -> list[Folds]:
    """The first split deals large groups first, which balances best but leaves little to chance.

    So the others deal the groups in a random order.
    """
    rows, rng, splits = examples.originals, np.random.default_rng(seed), []
    groups, grouped_by = _grouping(examples, rows, count)
    labels = np.unique(examples.labels[rows], return_inverse=True)[1]
    sizes = np.bincount(groups)
    for repeat in range(repeats):
        order = rng.permutation(len(sizes))
        if repeat == 0:
            order = order[np.argsort(-sizes[order], kind="stable")]
        fold = _assign(groups, labels, count, order)[groups]
        splits.append(Folds([rows[fold == number] for number in np.unique(fold)], grouped_by))
    return splits


def leave_one_out(examples: Examples) -> Folds:
    """A fold for each patient, else slide, else cell."""
    rows = examples.originals
    groups, grouped_by = _grouping(examples, rows, FEWEST_TO_LEAVE_OUT)
    return Folds([rows[groups == group] for group in range(groups.max() + 1)], grouped_by)


def _grouping(examples: Examples, rows: Integers, count: int) -> tuple[Integers, str]:
    """Groups numbered from 0. A cell whose patient is unknown stays with its slide, and so on.

    Boxes in one image may show one cell twice, so they are parted only if there is no other image.
    """
    groups, grouped_by = np.arange(len(rows)), "cell"
    for name, members in reversed(list(examples.groups.items())):
        known = members[rows]
        if np.count_nonzero(np.bincount(known[known >= 0])) >= (2 if name == "cell" else count):
            groups, grouped_by = np.where(known >= 0, known + groups.max() + 1, groups), name
    return np.unique(groups, return_inverse=True)[1], grouped_by


def _assign(groups: Integers, labels: Integers, count: int, order: Integers) -> Integers:
    """The fold of each group. They go in `order`, each where its classes are scarcest."""
    sizes, totals = np.bincount(groups), np.bincount(labels)
    makeup = np.zeros((len(sizes), len(totals)))
    np.add.at(makeup, (groups, labels), 1)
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


def even_draw(examples: Examples, seed: int = 0) -> Integers:
    """All rows in a random order whose every beginning has the classes as even as they can be.

    Within a class, cells come before their varied copies.
    """
    rows = np.random.default_rng(seed).permutation(len(examples))
    rows = rows[np.lexsort((examples.copy_numbers[rows], examples.labels[rows]))]
    labels = examples.labels[rows]
    return rows[np.argsort(np.arange(len(rows)) - np.searchsorted(labels, labels), kind="stable")]
