"""One classifier for each block of features, fused by the sum rule (Nanni et al.).

The blocks of a family are summed first and count as one member, as do the windows of a local block.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples, Learner, is_local, take
from cellmorph_cli.learn.parallel import parallel_map
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.softmax import softmax
from cellmorph_cli.learn.specification import BlockRoles
from cellmorph_cli.learn.validation.cross_validation import (
    MOST_ROWS_SIDE_BY_SIDE,
    cross_validate,
    inner_tests,
)
from cellmorph_cli.learn.wrappers.bag_of_features import BagOfFeatures, Vocabulary
from cellmorph_cli.learn.wrappers.part import Part

RULES = ("sum", "weighted")
ROWS_TO_NORMALISE = 1000
PRIOR = 1.0  # the pull of the weights towards each other, which matters when cells are few


@dataclass(frozen=True)
class Ensemble(Configurable):
    base: Learner
    rule: str = setting(str, "weighted", among=RULES)
    weight_folds: int = setting(int, 5, least=2)
    seed: int = 0
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    roles: BlockRoles = field(default_factory=BlockRoles)

    def fit(self, examples: Examples) -> "EnsembleClassifier":
        plain = self._fit_members(examples)
        if self.rule == "sum" or len(plain.members) == 1:
            return plain
        tests = inner_tests(examples, self.weight_folds, self.seed)
        trials = [trial for trial in cross_validate(self._trial, examples, tests) if trial]
        return replace(plain, weights=fit_weights(trials, plain.weights)) if trials else plain

    def _fit_members(self, examples: Examples) -> "EnsembleClassifier":
        rows = slice(None, None, -(-len(examples) // ROWS_TO_NORMALISE))

        def fit(names: list[str]) -> tuple[Part, float, float]:
            member = Part.fit(self._learner(names, examples.blocks), examples, names)
            # From training cells, so that a cell's answer does not depend on its batch.
            scores = member.scores(take(examples.blocks, rows))
            return member, float(scores.mean()), float(scores.std()) or 1.0

        parts = self._members(examples.blocks)
        run = map if len(examples) > MOST_ROWS_SIDE_BY_SIDE else parallel_map
        members, means, deviations = zip(*run(fit, parts.values()), strict=True)
        weights = np.array([self.roles.weights.get(name, 1.0) for name in parts])
        return EnsembleClassifier(
            tuple(parts), members, np.array(means), np.array(deviations), weights / weights.sum()
        )

    def _members(self, blocks: Blocks) -> dict[str, list[str]]:
        """The blocks of each member, under its family's name or its only block's."""
        families = self.roles.families
        family_of = {name: family for family in families for name in families[family]}
        members: dict[str, list[str]] = {}
        for name in blocks:
            members.setdefault(family_of.get(name, name), []).append(name)
        return members

    def _learner(self, names: list[str], blocks: Blocks) -> Learner:
        plain = replace(self, rule="sum", roles=BlockRoles())
        if len(names) > 1:
            return plain
        return BagOfFeatures(plain, self.vocabulary) if is_local(blocks[names[0]]) else self.base

    def _trial(self, training: Examples, test: Examples) -> "Trial | None":
        fitted = self._fit_members(training)
        known = test.take(np.flatnonzero(np.isin(test.labels, fitted.classes)))
        if not len(known):
            return None
        truth = np.searchsorted(fitted.classes, known.labels)
        return fitted.member_scores(known.blocks), truth, known.weights


# Held-out cells: their scores (cells × classes × members), right columns and weights.
Trial = tuple[Floats, Integers, Floats]


def fit_weights(trials: list[Trial], plain: Floats) -> Floats:
    """The weights w ≥ 0, scaled to sum to 1, under which softmax(Σ w s) is likeliest.

    The likelihood stands in for accuracy, being smooth and having one peak.
    """
    from scipy.optimize import minimize

    def loss(weights: Floats) -> tuple[float, Floats]:
        uneven = weights - plain * (weights @ plain) / (plain @ plain)
        value, gradient = PRIOR * uneven @ uneven, 2 * PRIOR * uneven
        for scores, truth, counts in trials:
            cells = np.arange(len(truth))
            chances = softmax(scores @ weights)
            value -= counts @ np.log(chances[cells, truth] + 1e-300)
            chances[cells, truth] -= 1
            gradient += np.einsum("c,ck,ckm->m", counts, chances, scores)
        return float(value), gradient

    weights = minimize(loss, plain, jac=True, bounds=[(0, None)] * len(plain)).x
    return weights / weights.sum() if weights.any() else plain


@dataclass(frozen=True, eq=False)
class EnsembleClassifier:
    names: tuple[str, ...]
    members: tuple[Part, ...]
    means: Floats
    deviations: Floats
    weights: Floats

    def __str__(self) -> str:
        terms = zip(self.weights, self.names, strict=True)
        return " + ".join(f"{weight:.2f} {name}" for weight, name in terms)

    @property
    def classes(self) -> Integers:
        return self.members[0].classes

    def member_scores(self, blocks: Blocks) -> Floats:
        """Rows × classes × members, at mean 0 and deviation 1 for the training cells."""
        scores = np.stack([member.scores(blocks) for member in self.members], axis=2)
        return (scores - self.means) / self.deviations

    def scores(self, blocks: Blocks) -> Floats:
        return self.member_scores(blocks) @ self.weights
