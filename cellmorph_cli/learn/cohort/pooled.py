"""A classifier of patients: a ridge regression for each pool of cells, and their weighted sum.

A row is a patient. A pool has two blocks: the mean of its cells' values, and how many cells
that was. Patients are few and values many, so each regression is strongly regularised and linear,
and an inner cross-validation weighs the pools.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples, count_rows
from cellmorph_cli.learn.softmax import softmax
from cellmorph_cli.learn.validation.folds import make_folds

CELLS = ":cells"  # ends the name of a pool's block of counts

PRIOR_CELLS = 2.0  # a mean of so many cells is trusted by half
LEAST_TRUST = 0.2  # on average over the patients; a scarcer pool is passed over
FARTHEST = 5.0  # deviations; one wild value does not decide a patient
PENALTIES = 0.1, 1.0  # for each value of a pool, where values have deviation 1
SLOPES = np.geomspace(0.25, 32, 22)  # from a regression's scores to log odds
INNER_FOLDS = 5


def trust(cells: Floats) -> Floats:
    return cells / (cells + PRIOR_CELLS)


class Standard(NamedTuple):
    """Measures a pool's means against the training patients'. Few cells give values near 0."""

    centre: Floats
    unit: Floats  # infinite for a value that did not vary

    @classmethod
    def fit(cls, means: Floats, cells: Floats) -> "Standard":
        centre = np.average(means, axis=0, weights=trust(cells))
        unit = np.sqrt(np.average((means - centre) ** 2, axis=0, weights=trust(cells)))
        return cls(centre, np.where(unit > 1e-6 * (np.abs(centre) + 1e-3), unit, np.inf))

    def __call__(self, means: Floats, cells: Floats) -> Floats:
        values: Floats = ((means - self.centre) / self.unit).clip(-FARTHEST, FARTHEST)
        return trust(cells)[:, None] * values


class Member(NamedTuple):
    standard: Standard
    weights: Floats  # values × outcomes
    share: float  # of the vote


@dataclass(frozen=True, eq=False)
class PooledClassifier:
    classes: Integers
    members: Mapping[str, Member]  # by pool
    biases: Floats

    def evidence(self, blocks: Blocks) -> Floats:
        """What the cells add to the log odds of each outcome."""
        total = np.zeros((count_rows(blocks), len(self.classes)))
        for pool, (standard, weights, _) in self.members.items():
            total += standard(blocks[pool], blocks[pool + CELLS]) @ weights
        return total

    def scores(self, blocks: Blocks) -> Floats:
        """Probabilities, were all outcomes equally common."""
        return softmax(self.evidence(blocks) + self.biases)


class Candidate(NamedTuple):
    pool: str
    weights: Floats
    biases: Floats
    likelihood: float  # its logarithm, of the patients that the inner folds held out


@dataclass(frozen=True)
class PooledRidge:
    seed: int = 0

    def fit(self, examples: Examples) -> PooledClassifier:
        """Each outcome needs two patients."""
        blocks = examples.blocks
        classes, labels = np.unique(examples.labels, return_inverse=True)
        tests = make_folds(examples, INNER_FOLDS, self.seed).tests
        standards, candidates = {}, []
        for pool in (name for name in blocks if not name.endswith(CELLS)):
            means, cells = blocks[pool], blocks[pool + CELLS]
            if trust(cells).mean() >= LEAST_TRUST:
                standards[pool] = Standard.fit(means, cells)
                values = standards[pool](means, cells)
                candidates += _candidates(pool, values, labels, tests)

        shares = softmax(np.array([[each.likelihood for each in candidates]]))[0]
        members = {}
        for pool, standard in standards.items():
            own = [place for place, each in enumerate(candidates) if each.pool == pool]
            weights = np.tensordot(shares[own], [candidates[place].weights for place in own], 1)
            members[pool] = Member(standard, weights, float(shares[own].sum()))
        return PooledClassifier(classes, members, shares @ [each.biases for each in candidates])


def _candidates(
    pool: str, values: Floats, labels: Integers, tests: list[Integers]
) -> list[Candidate]:
    kernel, candidates = values @ values.T / values.shape[1], []
    for penalty in PENALTIES:
        held_out = np.empty((len(labels), labels.max() + 1))
        for test in tests:
            rest = np.delete(np.arange(len(labels)), test)
            duals, biases = ridge(kernel[np.ix_(rest, rest)], labels[rest], penalty)
            held_out[test] = kernel[np.ix_(test, rest)] @ duals + biases
        slope, likelihood = _calibration(held_out, labels)
        duals, biases = ridge(kernel, labels, penalty)
        weights = values.T @ duals / values.shape[1]
        candidates.append(Candidate(pool, slope * weights, slope * biases, likelihood))
    return candidates


def _balance(labels: Integers) -> Floats:
    """Weights of mean 1, with the same sum for each outcome."""
    sizes = np.bincount(labels)
    return len(labels) / (len(sizes) * sizes[labels])


def ridge(kernel: Floats, labels: Integers, penalty: float) -> tuple[Floats, Floats]:
    """The α and b of f = Kα + b that minimise Σ wᵢ |f(xᵢ) − yᵢ|² + penalty · αᵀKα.

    Each y is 1 for the patient's outcome and 0 for the others, and w balances the outcomes.
    """
    system = np.ones((len(labels) + 1,) * 2)
    system[:-1, :-1], system[-1, -1] = kernel + np.diag(penalty / _balance(labels)), 0
    targets = np.zeros((len(system), labels.max() + 1))
    targets[np.arange(len(labels)), labels] = 1
    solution = np.linalg.solve(system, targets)
    return solution[:-1], solution[-1]


def _calibration(scores: Floats, labels: Integers) -> tuple[float, float]:
    """The likeliest of SLOPES, and its log likelihood.

    As in Platt (1999), the targets stop short of certainty, the more so the fewer the patients.
    """
    count = scores.shape[1]
    sizes = np.bincount(labels)[labels, None]
    targets = _balance(labels)[:, None] * (sizes * np.eye(count)[labels] + 1) / (sizes + count)
    logits = SLOPES[:, None, None] * scores
    logits -= np.logaddexp.reduce(logits, axis=2, keepdims=True)
    likelihoods = (targets * logits).sum(axis=(1, 2))
    return float(SLOPES[likelihoods.argmax()]), float(likelihoods.max())
