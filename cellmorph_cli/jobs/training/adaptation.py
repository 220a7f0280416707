"""`train --adapt`: a model and a laboratory's labelled cells give a new model."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.training.assessment import Assessment
from cellmorph_cli.jobs.training.trainer import Trainer, TrainingSet
from cellmorph_cli.learn.adaptation.continuation import (
    Continued,
    count_own_cells,
    faded,
    is_own,
    joined,
)
from cellmorph_cli.learn.classifiers.network import Network, NetworkClassifier
from cellmorph_cli.learn.confidence.abstention import ENOUGH_CELLS, AbstainingClassifier, Tested
from cellmorph_cli.learn.examples import Examples, Learner
from cellmorph_cli.learn.learners import with_confidence
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.validation.folds import Folds
from cellmorph_cli.learn.wrappers.labels import Balanced, resolve_groups, resolve_groups_by
from cellmorph_cli.learn.wrappers.scaling import Scaled, ScaledClassifier
from cellmorph_cli.storage.features import Features, as_read_by
from cellmorph_cli.storage.model import Model

log = logging.getLogger(__name__)

# The settings that can still change once networks are fitted.
CONTINUED = "effort", "rate", "decay", "dropout", "smoothing"


@dataclass(frozen=True, eq=False)
class Parent:
    """A model that can be adapted."""

    model: Model
    predictor: AbstainingClassifier

    @classmethod
    def of(cls, model: Model, name: str) -> "Parent":
        predictor = model.classifier
        if not isinstance(predictor, AbstainingClassifier) or predictor.retained is None:
            raise CellmorphError(
                f"{name}: this model keeps no feature rows to adapt with; "
                "train on its cells and the new ones together"
            )
        return cls(model, predictor)


@dataclass(frozen=True)
class Adapter(Trainer):
    """Fits the learner anew, to the parent's retained rows and the laboratory's cells."""

    parent: Parent

    def read(self, features: Features, problem: Problem) -> TrainingSet:
        """The parent's merges apply. A class that it left out may now be added."""
        features = as_read_by(self.parent.model, features)
        inherited = self.parent.model.coarsened_problem()
        if fixed := [c for c in self.inherited() if problem.merged(c) != c]:
            raise CellmorphError(
                f"the model to adapt already knows class {fixed[0]}, so it cannot be merged away"
            )
        if kept := problem.drop & self.inherited().keys():
            log.warning("your cells of class %d are left out, but the model keeps it", min(kept))
        for label in sorted({c.label or 0 for c in features.cells} & inherited.merge.keys()):
            log.warning("class %d is trained as the model's %d", label, inherited.merge[label])
        problem = replace(problem, merge=problem.then_merge(inherited.merge).merge)
        cells = problem.view(features.cells, self.parent.model.preset.blood_labels)
        if not cells:
            raise CellmorphError(f"{features.path}: no labelled cell to adapt the model to")
        return TrainingSet.of(features, problem, cells)

    def inherited(self) -> Mapping[int, str]:
        return self.parent.model.names

    def cross_validate(
        self, data: TrainingSet, folds: Folds, confidences: bool = False
    ) -> Assessment:
        """A cell that the parent was trained on is not tested: no fold can hold it out."""
        seen = self.parent.model.has_seen(data.cells)
        if seen.all():
            raise CellmorphError(
                f"{data.features.path}: the model was trained on all these cells, "
                "so none can test it; leave -f out"
            )
        if seen.any():
            log.warning("%d cells that the model was trained on are not tested", seen.sum())
        tests = [test[~seen[data.examples.cells[test]]] for test in folds.tests]
        folds = folds._replace(tests=[test for test in tests if len(test)])
        return super().cross_validate(data, folds, confidences)

    def fit(self, data: TrainingSet) -> Model:
        model, parent = super().fit(data), self.parent.model
        seen = np.unique(np.concatenate([parent.trained_on, model.trained_on]), axis=0)
        keep = parent.problem.keep and parent.problem.keep.union(model.names)
        problem = replace(
            model.problem, keep=keep, drop=parent.problem.drop.difference(model.names)
        )
        unproven = model.unproven - parent.assessed
        return replace(
            model, problem=problem, recipe=parent.recipe, trained_on=seen, unproven=unproven,
            white=model.white | parent.white,
        )  # fmt: skip

    def predictor(self, examples: Examples, group_of: Mapping[int, int]) -> Tested:
        """The laboratory's own cells set the limits, where there are enough of them."""
        testable = is_own(examples) if count_own_cells(examples) >= ENOUGH_CELLS else None
        abstaining = with_confidence(self.learner(), self.specification, group_of)
        return abstaining.fit_and_test(examples, testable)

    def prepared(self, examples: Examples, data: TrainingSet) -> Examples:
        predictor = self.parent.predictor
        assert predictor.retained  # `Parent.of` refuses a model without them
        own = resolve_groups_by(examples, predictor, data.group_of)
        return joined(predictor.retained, resolve_groups(own, Scaled(Svm()), data.group_of))


@dataclass(frozen=True)
class NetworkAdapter(Adapter):
    """Trains the parent's networks further."""

    network: Network  # the settings of this training alone

    def learner(self) -> Learner:
        fitted = self.parent.predictor.inner.inner
        assert isinstance(fitted, ScaledClassifier) and isinstance(fitted.inner, NetworkClassifier)
        learner = Continued(fitted.scaling, fitted.inner, self.network)
        return Balanced(learner) if self.specification.balanced else learner

    def predictor(self, examples: Examples, group_of: Mapping[int, int]) -> Tested:
        """The networks have seen every retained row, so only the laboratory's can be held out.

        If those are too few to calibrate by, the parent's temperature and limits stay.
        """
        abstaining = with_confidence(self.learner(), self.specification, group_of)
        own, parent = is_own(examples), self.parent.predictor
        unproven = ~np.isin(examples.labels[own], list(self.parent.model.assessed))
        worth_testing = unproven.any() or count_own_cells(examples) >= ENOUGH_CELLS
        tested = abstaining.fit_and_test(examples, own & worth_testing)
        offsets = faded(parent.inner.offsets, count_own_cells(examples))
        calibrated = replace(tested.classifier.inner, offsets=offsets)
        if tested.held_out >= ENOUGH_CELLS:
            return tested._replace(classifier=replace(tested.classifier, inner=calibrated))
        classifier = replace(
            tested.classifier,
            inner=replace(calibrated, temperature=parent.inner.temperature),
            least_certainty=parent.least_certainty,
            most_strangeness=parent.most_strangeness,
            stricter=parent.stricter,
        )
        return tested._replace(classifier=classifier)
