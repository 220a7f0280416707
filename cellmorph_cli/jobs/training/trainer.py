"""From labelled features to a model, and to its predictions out of fold."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cellmorph_cli.arrays import Array, Integers
from cellmorph_cli.cells.cell import Cell, by_content, class_names
from cellmorph_cli.cells.classes import belongs
from cellmorph_cli.cells.problems import Problem, outnumbered_members
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.prediction import Prediction, predictions
from cellmorph_cli.jobs.training.assessment import Assessment
from cellmorph_cli.learn.confidence.abstention import Tested
from cellmorph_cli.learn.examples import Blocks, Examples, Learner, guess
from cellmorph_cli.learn.learners import assemble, completed, parts_of, with_confidence
from cellmorph_cli.learn.parallel import slices
from cellmorph_cli.learn.specification import Specification
from cellmorph_cli.learn.validation.cross_validation import cross_validate
from cellmorph_cli.learn.validation.folds import Folds
from cellmorph_cli.learn.wrappers.labels import resolve_groups
from cellmorph_cli.learn.wrappers.threshold import Thresholded, rarest
from cellmorph_cli.progress import with_progress
from cellmorph_cli.recipes.presets.catalogue import preset_of
from cellmorph_cli.storage.features import Features
from cellmorph_cli.storage.libsvm_text import LibsvmText
from cellmorph_cli.storage.model import Model, digests

log = logging.getLogger(__name__)

FOLDS_AT_ONCE = 64  # between updates of the progress bar
ROWS_AT_ONCE = 512  # from a feature file


@dataclass(frozen=True, eq=False)
class TrainingSet:
    features: Features
    problem: Problem
    cells: Sequence[Cell]  # relabelled, in the file's order
    examples: Examples  # in order of content; `examples.cells` counts along `cells`
    group_of: Mapping[int, int]

    @classmethod
    def read(cls, features: Features, problem: Problem) -> "TrainingSet":
        blood = preset_of(features.recipe).blood_labels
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
        if isinstance(features, LibsvmText) and len(left_out := features.indices_left_out()):
            log.warning(
                "%s: %d of its indices, the first being %d, are ignored because the model was "
                "trained without them; to use them, train on the old and new lines together",
                *(features.path, len(left_out), left_out[0]),
            )
        return cls(features, problem, cells, examples, preset_of(features.recipe).group_of)

    def own_white(self) -> frozenset[int]:
        """The classes outside the table that are white cells."""
        if isinstance(self.features, LibsvmText):
            return frozenset()
        labels = (cell.label for cell in self.features.cells)
        return self.problem.own_white(labels, self.features.contents.remarks.white)


def examples_of(features: Features, cells: Sequence[Cell]) -> Examples:
    """Sorted by content, so that a model does not depend on file names or on earlier runs."""
    order = sorted(range(len(cells)), key=lambda place: by_content(cells[place]))
    cells = [cells[place] for place in order]
    rows_a_cell = 1 + (features.recipe.copies if features.recipe else 0)
    images = _numbered([cell.content for cell in cells])
    groups = {
        "patient": _shared_by_image(_numbered([cell.patient for cell in cells]), images),
        "slide": _shared_by_image(_numbered([cell.slide for cell in cells]), images),
        "cell": images,
    }
    return Examples(
        _read_blocks(features, cells, rows_a_cell),
        np.repeat([cell.label or 0 for cell in cells], rows_a_cell),
        np.ones(len(cells) * rows_a_cell),
        np.repeat(order, rows_a_cell),
        np.tile(np.arange(rows_a_cell), len(cells)),
        {name: members.repeat(rows_a_cell) for name, members in groups.items()},
    )


def _read_blocks(features: Features, cells: Sequence[Cell], rows_a_cell: int) -> Blocks:
    """A feature file is read in parts, or its stored bytes would double the memory in use."""
    if isinstance(features, LibsvmText):
        return features.blocks(cells, rows_a_cell)
    blocks: dict[str, Array] = {}
    for some in slices(len(cells), max(ROWS_AT_ONCE // rows_a_cell, 1)):
        for name, part in features.blocks(cells[some], rows_a_cell).items():
            if name not in blocks:
                blocks[name] = np.empty((len(cells) * rows_a_cell, *part.shape[1:]), part.dtype)
            blocks[name][some.start * rows_a_cell : some.stop * rows_a_cell] = part
    return blocks


def _numbered(names: Sequence[str | None]) -> Integers:
    numbers: dict[str | None, int] = {None: -1}
    return np.array([numbers.setdefault(name, len(numbers) - 1) for name in names])


def _shared_by_image(members: Integers, images: Integers) -> Integers:
    """One image, filed twice with different boxes, must not end on both sides of a fold."""
    of_image = np.full(images.max() + 1, -1)
    np.maximum.at(of_image, images, members)
    return of_image[images]


def _note_cells_known_to_descriptors(data: TrainingSet) -> None:
    """No fold can hold a cell out of a descriptor that was fitted to it beforehand."""
    for step in data.features.recipe.descriptors if data.features.recipe else ():
        if (known := step.trained_on()) is not None and (
            count := np.isin(digests(data.cells)[:, 0], known).sum()
        ):
            log.warning(
                "%d of these %d cells were among the training cells of the network in the "
                "descriptor '%s', so the error will be higher on new cells",
                *(count, len(data.cells), step),
            )


@dataclass(frozen=True)
class Trainer:
    specification: Specification

    def read(self, features: Features, problem: Problem) -> TrainingSet:
        return TrainingSet.read(features, problem)

    def inherited(self) -> Mapping[int, str]:
        """The classes that are known before any cell is read."""
        return {}

    def learner(self) -> Learner:
        return assemble(self.specification)

    def predictor(self, examples: Examples, group_of: Mapping[int, int]) -> Tested:
        """The learner, fitted with what gives its guesses a confidence, and abstains."""
        return with_confidence(self.learner(), self.specification, group_of).fit_and_test(examples)

    def fit(self, data: TrainingSet) -> Model:
        examples = self.prepared(data.examples, data)
        predictor, _, found = self.predictor(examples, data.group_of)
        specification = self.specification
        if Thresholded in parts_of(specification):  # later, another class may be the rarest
            settings = {"sought": rarest(examples.labels), **specification.settings}
            specification = replace(specification, settings=settings)
        names, features = {**class_names(data.cells), **self.inherited()}, data.features
        return Model(
            predictor,
            {label: names[label] for label in predictor.classes.tolist()},
            data.problem,
            features.recipe,
            features.layout,
            np.unique(digests(data.cells), axis=0),
            completed(specification),
            frozenset(predictor.classes.tolist()) - found,
            data.own_white(),
        )

    def cross_validate(
        self, data: TrainingSet, folds: Folds, confidences: bool = False
    ) -> Assessment:
        """Without `confidences`, which cost an inner loop and change no guess, they are NaN."""
        examples, names = data.examples, {**class_names(data.cells), **self.inherited()}
        tests, grouped_by = folds
        _note_cells_known_to_descriptors(data)

        def trial(training: Examples, test: Examples) -> list[Prediction]:
            lacking = np.setdiff1d(test.labels, training.labels).tolist()
            for label in lacking:
                if not any(belongs(known, label) for known in self.inherited()):
                    named = "" if names[label] == str(label) else f", {names[label]}"
                    log.warning("a training fold lacks class %d%s", label, named)
            training = self.prepared(training, data)
            cells = [data.cells[place] for place in test.cells]
            if confidences:
                answers = self.predictor(training, data.group_of).classifier.answers(test.blocks)
                return list(predictions(cells, answers, names))
            guesses = guess(self.learner().fit(training), test.blocks).tolist()
            pairs = zip(cells, guesses, strict=True)
            return [Prediction(cell, each, names[each], each, math.nan) for cell, each in pairs]

        batches = (tests[some] for some in slices(len(tests), FOLDS_AT_ONCE))
        done = (result for batch in batches for result in cross_validate(trial, examples, batch))
        by_fold = [each for result in with_progress(done, len(tests)) for each in result]
        order = np.argsort(examples.cells[np.concatenate(tests)], kind="stable")
        fold = np.repeat(np.arange(len(tests)), [len(test) for test in tests])[order]
        predicted = [by_fold[place] for place in order]
        return Assessment(predicted, names, data.group_of, fold, grouped_by)

    def prepared(self, examples: Examples, data: TrainingSet) -> Examples:
        return resolve_groups(examples, self.learner(), data.group_of)
