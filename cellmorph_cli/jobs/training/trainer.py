"""From labelled features to a model, and to its predictions out of fold."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellmorph_cli.arrays import Integers
from cellmorph_cli.cells.cell import Cell, by_content, class_names
from cellmorph_cli.cells.classes import GROUP_OF, belongs
from cellmorph_cli.cells.problems import Problem, outnumbered_members
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.prediction import predictions
from cellmorph_cli.jobs.training.assessment import Assessment
from cellmorph_cli.learn.confidence.abstention import Abstaining
from cellmorph_cli.learn.confidence.calibration import Calibrated, Judge, Verdicts
from cellmorph_cli.learn.examples import Examples, Learner, guess
from cellmorph_cli.learn.learners import configure, settings_of
from cellmorph_cli.learn.parallel import slices
from cellmorph_cli.learn.validation.cross_validation import cross_validate
from cellmorph_cli.learn.validation.folds import Folds
from cellmorph_cli.learn.wrappers.labels import resolve_groups
from cellmorph_cli.progress import with_progress
from cellmorph_cli.storage.features import Features
from cellmorph_cli.storage.model import Model, digests

log = logging.getLogger(__name__)

FOLDS_AT_ONCE = 64  # between updates of the progress bar


@dataclass(frozen=True, eq=False)
class TrainingSet:
    features: Features
    problem: Problem
    cells: Sequence[Cell]  # relabelled, in the file's order
    examples: Examples  # in order of content; `examples.cells` counts along `cells`
    group_of: Mapping[int, int]

    @classmethod
    def read(cls, features: Features, problem: Problem) -> "TrainingSet":
        blood = features.recipe is not None
        if blood and (
            lone := outnumbered_members(problem.relabel(c.label) for c in features.cells)
        ):
            merged = ", ".join(f"{member} as {group}" for member, group in lone.items())
            log.warning("most cells of a group name no member, so class %s is trained", merged)
            problem = problem.then_merge(lone)
        cells = problem.view(features.cells, blood)
        if (found := len({cell.label for cell in cells})) < 2:
            raise CellmorphError(
                f"{features.path}: training needs labelled cells of two classes, not of {found}"
            )
        return cls.of(features, problem, cells)

    @classmethod
    def of(cls, features: Features, problem: Problem, cells: Sequence[Cell]) -> "TrainingSet":
        examples = examples_of(features, cells)
        return cls(features, problem, cells, examples, GROUP_OF if features.recipe else {})


def examples_of(features: Features, cells: Sequence[Cell]) -> Examples:
    """Sorted by content, so that a model does not depend on file names or on earlier runs."""
    order = sorted(range(len(cells)), key=lambda place: by_content(cells[place]))
    cells = [cells[place] for place in order]
    variants = 1 + (features.recipe.augment if features.recipe else 0)
    images = _numbered([cell.content for cell in cells])
    groups = {
        "patient": _shared_by_image(_numbered([cell.patient for cell in cells]), images),
        "slide": _shared_by_image(_numbered([cell.slide for cell in cells]), images),
        "cell": images,
    }
    return Examples(
        features.blocks(cells, variants),
        np.repeat([cell.label or 0 for cell in cells], variants),
        np.ones(len(cells) * variants),
        np.repeat(order, variants),
        np.tile(np.arange(variants), len(cells)),
        {name: members.repeat(variants) for name, members in groups.items()},
    )


def _numbered(names: Sequence[str | None]) -> Integers:
    numbers: dict[str | None, int] = {None: -1}
    return np.array([numbers.setdefault(name, len(numbers) - 1) for name in names])


def _shared_by_image(members: Integers, images: Integers) -> Integers:
    """One image, filed twice with different boxes, must not end on both sides of a fold."""
    of_image = np.full(images.max() + 1, -1)
    np.maximum.at(of_image, images, members)
    return of_image[images]


@dataclass(frozen=True)
class Trainer:
    learner: Learner
    settings: Mapping[str, Any]  # for any learner in the tree, by field name

    def read(self, features: Features, problem: Problem) -> TrainingSet:
        return TrainingSet.read(features, problem)

    def inherited(self) -> Mapping[int, str]:
        """The classes that are known before any cell is read."""
        return {}

    def judge(self, group_of: Mapping[int, int] | None = None) -> Any:
        """The whole tree: the learner inside what gives its guesses a confidence, and abstains."""
        return configure(Abstaining(Calibrated(self.learner), group_of or {}), self.settings)

    def setting_types(self) -> dict[str, type]:
        return settings_of(self.judge())

    def fit(self, data: TrainingSet) -> Model:
        classifier: Judge = self.judge(data.group_of).fit(self.prepared(data.examples, data))
        names, features = {**class_names(data.cells), **self.inherited()}, data.features
        known = {label: names[label] for label in classifier.classes.tolist()}
        seen = np.unique(digests(data.cells), axis=0)
        return Model(classifier, known, data.problem, features.recipe, features.layout, seen)

    def cross_validate(
        self, data: TrainingSet, folds: Folds, confidences: bool = False
    ) -> Assessment:
        """Without `confidences`, which cost an inner loop and change no guess, they are NaN."""
        examples, names = data.examples, {**class_names(data.cells), **self.inherited()}
        tests, grouped_by = folds

        def trial(training: Examples, test: Examples) -> Verdicts:
            lacking = np.setdiff1d(test.labels, training.labels).tolist()
            for label in lacking:
                if not any(belongs(known, label) for known in self.inherited()):
                    log.warning("a training fold lacks class %d, %s", label, names[label])
            training = self.prepared(training, data)
            if confidences:
                return self.judge(data.group_of).fit(training).verdicts(test.blocks)
            guesses = guess(configure(self.learner, self.settings).fit(training), test.blocks)
            return Verdicts(guesses, np.full(len(test), np.nan), np.ones(len(test), bool))

        batches = (tests[some] for some in slices(len(tests), FOLDS_AT_ONCE))
        done = (result for batch in batches for result in cross_validate(trial, examples, batch))
        results = list(with_progress(done, len(tests)))
        places = examples.cells[np.concatenate(tests)]
        order = np.argsort(places, kind="stable")
        verdicts = Verdicts(*(np.concatenate(part)[order] for part in zip(*results, strict=True)))
        fold = np.repeat(np.arange(len(tests)), [len(test) for test in tests])[order]
        cells = [data.cells[place] for place in places[order]]
        predicted = list(predictions(cells, verdicts, names))
        return Assessment(predicted, names, data.group_of, fold, grouped_by)

    def prepared(self, examples: Examples, data: TrainingSet) -> Examples:
        return resolve_groups(examples, configure(self.learner, self.settings), data.group_of)
