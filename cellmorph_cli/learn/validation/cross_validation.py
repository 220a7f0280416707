"""Cross-validation: the one loop behind folds, tuning and calibration."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Examples, Learner
from cellmorph_cli.learn.parallel import parallel_map
from cellmorph_cli.learn.validation.folds import make_folds

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_ROWS_SIDE_BY_SIDE = 20_000  # larger folds run in turn, for each fills a kernel cache
MOST_VALUES_SIDE_BY_SIDE = 2**25  # and so do wider ones, for each makes copies of its rows
ENOUGH_HELD_OUT = 2000  # an inner loop stops at the fold that brings it this many cells


def cross_validate(
    trial: Callable[[Examples, Examples], Result], examples: Examples, tests: Sequence[Integers]
) -> list[Result]:
    """`trial(training, test)` for each set of test rows. No copy of a test cell is trained on."""

    def run(test: Integers) -> Result:
        training = np.flatnonzero(~np.isin(examples.cells, examples.cells[test]))
        return trial(examples.take(training), examples.take(test))

    return side_by_side(run, tests, examples)


def side_by_side(
    fit: Callable[[Item], Result], items: Sequence[Item], examples: Examples
) -> list[Result]:
    """Several fits to these examples: at once, or in turn if they would take too much memory."""
    values = sum(block.size for block in examples.blocks.values())
    if len(examples) > MOST_ROWS_SIDE_BY_SIDE or values > MOST_VALUES_SIDE_BY_SIDE:
        return list(map(fit, items))
    return parallel_map(fit, items)


def inner_tests(examples: Examples, folds: int, seed: int = 0) -> list[Integers]:
    """Test rows for a learner's own use; none if there is a single cell."""
    tests = make_folds(examples, folds, seed).tests
    held_before = np.cumsum([0, *map(len, tests[:-1])])
    return tests[: np.count_nonzero(held_before < ENOUGH_HELD_OUT)] if len(tests) > 1 else []


def held_out_scores(
    learner: Learner, examples: Examples, tests: Sequence[Integers]
) -> tuple[Integers, Floats]:
    """The tested rows, and their scores for every class: −∞ where the fold lacked the class."""
    classes = np.unique(examples.labels)

    def trial(training: Examples, test: Examples) -> Floats:
        classifier = learner.fit(training)
        scores = np.full((len(test), len(classes)), -np.inf)
        scores[:, np.searchsorted(classes, classifier.classes)] = classifier.scores(test.blocks)
        return scores

    parts = [np.empty((0, len(classes))), *cross_validate(trial, examples, tests)]
    return np.concatenate([np.empty(0, int), *tests]), np.concatenate(parts)
