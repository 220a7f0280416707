"""`train --adapt`: a model and a laboratory's labelled cells give a new model."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.prediction import check_features
from cellmorph_cli.jobs.training.assessment import Assessment
from cellmorph_cli.jobs.training.trainer import Trainer, TrainingSet
from cellmorph_cli.learn.adaptation.continuation import (
    AsCalibrated,
    Continued,
    joined,
    with_members,
)
from cellmorph_cli.learn.adaptation.retained_rows import Memory
from cellmorph_cli.learn.classifiers.network import NetworkClassifier
from cellmorph_cli.learn.confidence.abstention import AbstainingClassifier
from cellmorph_cli.learn.examples import Examples, Learner
from cellmorph_cli.learn.learners import LEARNERS, Options
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.validation.folds import Folds
from cellmorph_cli.learn.wrappers.labels import Balanced, resolve_groups
from cellmorph_cli.learn.wrappers.scaling import Scaled, ScaledClassifier
from cellmorph_cli.storage.classifiers import kind_of, walk
from cellmorph_cli.storage.features import Features
from cellmorph_cli.storage.model import Model, load_model

log = logging.getLogger(__name__)

CONTINUED = ("effort", "rate", "decay", "dropout", "smoothing", "seed")  # the rest are the parent's


@dataclass(frozen=True, eq=False)
class Parent:
    """A model that can be adapted."""

    model: Model
    judge: AbstainingClassifier
    memory: Memory

    @classmethod
    def load(cls, path: str, features: Features) -> "Parent":
        model = load_model(path)
        check_features(model, features)
        judge = model.classifier
        if not isinstance(judge, AbstainingClassifier) or judge.memory is None:
            raise CellmorphError(
                f"{path}: this model keeps no feature rows to adapt with; "
                "train on its cells and the new ones together"
            )
        return cls(model, judge, judge.memory)

    def options(self, defaults: Options) -> Options:
        """Those that gave the model its learner, kernel and cost, for fitting it anew."""
        steps: dict[str, Any] = {}
        for step in walk(self.judge):
            steps.setdefault(kind_of(step).replace("_", "-"), step)
        first = next(kind for kind in steps if kind in LEARNERS)
        options = replace(defaults, learner=first)
        if first == "svm":
            svm = steps["svm"]
            stated = {"cost": svm.cost, "multiclass": svm.multiclass}
            options = replace(options, kernel=svm.kernel, svm=stated)
        if "selected" in steps:
            options = replace(options, select=sum(map(len, steps["selected"].columns.values())))
        return options

    def continued(self, balanced: bool) -> Learner | None:
        """The learner that trains its networks further, if it has any."""
        scaled = self.judge.inner.inner
        if isinstance(scaled, ScaledClassifier) and isinstance(scaled.inner, NetworkClassifier):
            learner = Continued(scaled.scaling, scaled.inner)
            return Balanced(learner) if balanced else learner
        return None


@dataclass(frozen=True)
class Adapter(Trainer):
    parent: Parent
    continues: bool  # the learner is `parent.continued()`

    def read(self, features: Features, problem: Problem) -> TrainingSet:
        """The parent's merges apply. A class that it left out may now be added."""
        inherited = self.parent.model.coarsened_problem()
        if fixed := [c for c in self.inherited() if problem.merge.get(c, c) != c]:
            raise CellmorphError(
                f"the model to adapt already knows class {fixed[0]}, so it cannot be merged away"
            )
        if kept := problem.drop & self.inherited().keys():
            log.warning("your cells of class %d are left out, but the model keeps it", min(kept))
        for label in sorted({c.label or 0 for c in features.cells} & inherited.merge.keys()):
            log.warning("class %d is trained as the model's %d", label, inherited.merge[label])
        problem = replace(problem, merge=problem.then_merge(inherited.merge).merge)
        cells = problem.view(features.cells, features.recipe is not None)
        if not cells:
            raise CellmorphError(f"{features.path}: no labelled cell to adapt the model to")
        return TrainingSet.of(features, problem, cells)

    def inherited(self) -> Mapping[int, str]:
        return self.parent.model.names

    def judge(self, group_of: Mapping[int, int] | None = None) -> Any:
        judge = super().judge(group_of)
        return AsCalibrated(judge, self.parent.judge) if self.continues else judge

    def setting_types(self) -> dict[str, type]:
        types = super().setting_types()
        return {name: types[name] for name in CONTINUED} if self.continues else types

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
        return replace(model, problem=problem, recipe=parent.recipe, trained_on=seen)

    def prepared(self, examples: Examples, data: TrainingSet) -> Examples:
        own = with_members(examples, self.parent.judge, data.group_of)
        return joined(self.parent.memory, resolve_groups(own, Scaled(Svm()), data.group_of))
