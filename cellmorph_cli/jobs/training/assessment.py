"""Predictions beside labels, summed up as figures."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cellmorph_cli.arrays import Integers
from cellmorph_cli.cells.cell import class_names
from cellmorph_cli.cells.classes import class_numbered
from cellmorph_cli.cells.problems import PROBLEMS, Problem
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.prediction import Prediction, predict_features
from cellmorph_cli.learn.validation.metrics import Confusion, credit
from cellmorph_cli.storage.classifiers import kind_of, walk
from cellmorph_cli.storage.features import Features, as_read_by
from cellmorph_cli.storage.model import Model

log = logging.getLogger(__name__)

DESCRIBED = ("svm", "rvm", "elm", "two_stage", "threshold")  # steps that have `figures()`


@dataclass(frozen=True, eq=False)
class Assessment:
    predictions: Sequence[Prediction]  # each cell has a label
    names: Mapping[int, str]
    group_of: Mapping[int, int]
    folds: Integers | None = None  # of each prediction
    grouped_by: str | None = None

    @cached_property
    def labels(self) -> Integers:
        return np.array([prediction.cell.label for prediction in self.predictions], int)

    @cached_property
    def guesses(self) -> Integers:
        """A guess inside a cell's group label counts as that label."""
        guesses = np.array([prediction.guess for prediction in self.predictions], int)
        return credit(self.labels, guesses, self.group_of)

    def figures(self) -> dict[str, Any]:
        """What `train --json` prints. A figure that nothing was tested for is None."""
        confusion = Confusion.of(self.labels, self.guesses)
        wrong, tested = self.labels != self.guesses, len(self.predictions)
        folds = self.folds
        by_fold: Any = [] if folds is None else np.bincount(folds, wrong) / np.bincount(folds)
        refused = np.array([each.reason is not None for each in self.predictions], bool)
        judged = tested and not math.isnan(self.predictions[0].confidence)
        counted = np.where(refused, 0, self.labels == self.guesses)
        columns = confusion.counts.sum(axis=1), confusion.recall, confusion.precision
        return {
            "cells": tested,
            "error": confusion.error if tested else None,
            "balanced_accuracy": confusion.balanced_accuracy if tested else None,
            "unidentified": float(refused.mean()) if judged else None,
            "fold_errors": list(map(float, by_fold)),
            "grouped_by": self.grouped_by,
            "classes": confusion.classes.tolist(),
            "confusion": confusion.counts.tolist(),
            "per_class": [
                {
                    "class": label,
                    "name": self.names[label],
                    "cells": int(count),
                    "recall": None if np.isnan(recall) else float(recall),
                    "precision": None if np.isnan(precision) else float(precision),
                    "counted": float(counted[self.labels == label].mean())
                    if judged and count
                    else None,
                }
                for label, count, recall, precision in zip(
                    confusion.classes.tolist(), *columns, strict=True
                )
            ],
        }


def fitted_figures(model: Model) -> dict[str, Any]:
    """What the fit settled on, for each kind of step that the model has once. Also logged."""
    steps, figures = list(walk(model.classifier)), dict[str, Any]()
    for kind in DESCRIBED:
        found = [step for step in steps if kind_of(step) == kind]
        if len(found) == 1:
            log.info("%s", found[0])
            figures[kind] = found[0].figures()
    for step in steps:
        if kind_of(step) == "selected":
            figures["selected"] = [
                f"{block.name}.{block.columns[column]}"
                for block in model.layout
                for column in step.columns.get(block.name, ())
            ]
    return figures


def assess_model(
    model: Model, features: Features, narrowing: Problem = PROBLEMS["primary"]
) -> tuple[Assessment, Assessment]:
    """On cells new to the model, and on those that it was trained on.

    The model's own class mapping applies, and then `narrowing`, to labels and guesses alike.
    """
    features, group_of = as_read_by(model, features), model.preset.group_of
    own, blood = model.coarsened_problem(), model.preset.blood_labels
    # A class is dropped by its stored label, which the model's mapping may merge into another.
    cells = narrowing.view(
        replace(own, drop=own.drop | narrowing.drop).view(features.cells, blood), blood
    )
    if not cells:
        raise CellmorphError(f"{features.path}: no labelled cell to test the model on")
    predicted, seen = list(predict_features(model, features, cells)), model.has_seen(cells)
    made = {n: class_numbered(n).name if blood else str(n) for n in narrowing.merge.values()}
    names = {**made, **narrowing.names, **class_names(cells), **model.names}
    if narrowing.merge:
        predicted = [_merged(prediction, narrowing, names) for prediction in predicted]
    new, trained_on = (
        Assessment([predicted[place] for place in np.flatnonzero(part)], names, group_of)
        for part in (~seen, seen)
    )
    return new, trained_on


def _merged(prediction: Prediction, problem: Problem, names: Mapping[int, str]) -> Prediction:
    """The model's own guess, under its merged name and with the probability of all its parts."""
    probabilities = dict.fromkeys(map(problem.merged, prediction.probabilities), 0.0)
    for number, probability in prediction.probabilities.items():
        probabilities[problem.merged(number)] += probability
    guess = problem.merged(prediction.guess)
    if not prediction.reason:
        prediction = prediction._replace(verdict=guess, name=names[guess])
    return prediction._replace(
        guess=guess, confidence=probabilities[guess], probabilities=probabilities
    )
