"""The two-stage SVM of Qiu, Xu and Tian (2006), for classes of very unequal size.

With d₁ ≥ d₂ ≥ d₃ the first stage's best scores, a cell is doubtful if its guess is a bad class,
d₁ − d₂ ≤ th₁ and d₂ − d₃ ≤ th₂. It goes to experts that weigh all classes alike. Each class
listens to one expert, and claims the cell if that expert names it. The most reliable claim wins.
An inner cross-validation finds the bad classes, the thresholds and each class's expert.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Examples, Learner, is_local, take
from cellmorph_cli.learn.settings import Configurable, setting
from cellmorph_cli.learn.specification import BlockRoles
from cellmorph_cli.learn.two_stage.discriminant import Discriminant
from cellmorph_cli.learn.two_stage.neighbours import Neighbours
from cellmorph_cli.learn.two_stage.referral import NOBODY, Referral
from cellmorph_cli.learn.two_stage.subspaces import Subspaces
from cellmorph_cli.learn.validation.cross_validation import cross_validate, inner_tests
from cellmorph_cli.learn.validation.folds import even_draw
from cellmorph_cli.learn.wrappers.labels import Balanced
from cellmorph_cli.learn.wrappers.part import Part
from cellmorph_cli.learn.wrappers.scaling import Scaled


@dataclass(frozen=True)
class TwoStage(Configurable):
    base: Learner
    stages: int = setting(int, 2, least=1, most=2)  # 1 gives the first alone, to compare with
    per_class: int = setting(int, 30, least=1)  # cells of a class that the experts are fitted on
    # What the choices maximise: 0 accuracy, 1 balanced accuracy.
    balance: float = setting(float, 0.8, least=0, most=1)
    stage_folds: int = setting(int, 5, least=2)
    subspaces: Subspaces = field(default_factory=Subspaces)
    roles: BlockRoles = field(default_factory=BlockRoles)
    seed: int = 0

    def fit(self, examples: Examples) -> "TwoStageClassifier":
        first = self._first(examples)
        tests = inner_tests(examples, self.stage_folds, self.seed)
        if self.stages == 1 or len(first.classes) == 1 or not tests:
            return TwoStageClassifier(first, {}, None)

        def trial(training: Examples, test: Examples) -> tuple[Integers, Floats, Integers]:
            stage = self._first(training)
            scores = stage.scores(test.blocks)
            guesses = np.searchsorted(first.classes, stage.classes[scores.argmax(axis=1)])
            voted = votes(self._experts(training), test.blocks, first.classes)
            return guesses, margins(scores), voted

        trials = cross_validate(trial, examples, tests)
        guesses, gaps, voted = map(np.concatenate, zip(*trials, strict=True))
        rows = np.concatenate(tests)
        truth = np.searchsorted(first.classes, examples.labels[rows])
        weights = examples.weights[rows]
        totals = np.bincount(truth, weights)
        even = weights / totals[truth] / np.count_nonzero(totals)
        worth = self.balance * even + (1 - self.balance) * weights / weights.sum()
        referral = Referral.fit(guesses, gaps, voted, truth, worth, len(first.classes))
        return TwoStageClassifier(first, self._experts(examples) if referral else {}, referral)

    def _first(self, examples: Examples) -> Part:
        return Part.fit(self.base, examples, self._read_by("first", examples))

    def _experts(self, examples: Examples) -> dict[str, Part]:
        order = even_draw(examples, self.seed)
        sizes = np.unique(examples.labels, return_counts=True)[1]
        few = examples.take(order[: np.minimum(sizes, self.per_class).sum()])
        experts = {
            "svm": Part.fit(Balanced(self.base), few, self._read_by("svm", few)),
            "pca": Part.fit(Scaled(self.subspaces), few, self._read_by("pca", few)),
            "lda": Part.fit(Scaled(Discriminant()), examples, self._read_by("pca", few)),
        }
        if local := [name for name, block in few.blocks.items() if is_local(block)]:
            experts["neighbours"] = Part.fit(Neighbours(), few, (local[0],))
        return experts

    def _read_by(self, part: str, examples: Examples) -> list[str]:
        """The block that the preset gives this part, or else every vector."""
        if (own := self.roles.stages.get(part, "")) in examples.blocks:
            return [own]
        return [name for name, block in examples.blocks.items() if not is_local(block)]


def margins(scores: Floats) -> Floats:
    """Rows × (d₁ − d₂, d₂ − d₃); 0 where there is no such class."""
    best = np.sort(scores, axis=1)[:, :-4:-1].astype(float)
    return -np.diff(np.pad(best, ((0, 0), (0, 3 - best.shape[1])), mode="edge"), axis=1)


def votes(experts: Mapping[str, Part], blocks: Blocks, classes: Integers) -> Integers:
    """Rows × experts: each guess as a place in `classes`, or NOBODY if the expert cannot tell."""
    columns = []
    for expert in experts.values():
        scores = expert.scores(blocks)
        places = np.searchsorted(classes, expert.classes[scores.argmax(axis=1)])
        columns.append(np.where(margins(scores)[:, 0] > 0, places, NOBODY))
    return np.column_stack(columns)


@dataclass(frozen=True, eq=False)
class TwoStageClassifier:
    first: Part
    experts: Mapping[str, Part]
    referral: Referral | None

    def __str__(self) -> str:
        if self.referral is None:
            return "the first stage decides alone"
        bad = ", ".join(map(str, self.classes[self.referral.bad]))
        return "second stage for guesses of {} with margins up to {:.3g} and {:.3g}".format(
            bad, *self.referral.thresholds
        )

    def figures(self) -> dict[str, object]:
        if self.referral is None:
            return {"bad_classes": [], "thresholds": None, "experts": {}}
        chosen = np.array(list(self.experts))[self.referral.expert_of]
        return {
            "bad_classes": self.classes[self.referral.bad].tolist(),
            "thresholds": self.referral.thresholds.tolist(),
            "experts": dict(zip(self.classes.tolist(), chosen.tolist(), strict=True)),
        }

    @property
    def classes(self) -> Integers:
        return self.first.classes

    def scores(self, blocks: Blocks) -> Floats:
        """The first stage's. A class that overturns its guess only just leads, as doubt should."""
        scores = self.first.scores(blocks).astype(float)
        if self.referral is not None:
            guesses = scores.argmax(axis=1)
            if len(rows := np.flatnonzero(self.referral.doubtful(guesses, margins(scores)))):
                voted = votes(self.experts, take(blocks, rows), self.classes)
                decided = self.referral.decisions(guesses[rows], voted)
                scores[rows, decided] = scores[rows].max(axis=1) + 1e-3
        return scores
