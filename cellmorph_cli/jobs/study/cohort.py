"""Learn patients' outcomes from their cells, and score new patients."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError, listed
from cellmorph_cli.jobs.sources import Sources
from cellmorph_cli.jobs.study.description import cell_model, vector_blocks
from cellmorph_cli.jobs.study.outcomes import Outcomes, outcome_key
from cellmorph_cli.jobs.study.patients import Pooled, pool_patients
from cellmorph_cli.jobs.study.pools import cell_blocks, pools_of
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.learn.cohort.pooled import PooledRidge
from cellmorph_cli.learn.examples import Examples
from cellmorph_cli.learn.validation.cross_validation import held_out_scores
from cellmorph_cli.learn.validation.folds import repeated_folds
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.storage.cohort_model import CohortModel
from cellmorph_cli.storage.model import Model, digests

log = logging.getLogger(__name__)

FEWEST = 4  # patients of an outcome: with two folds, an inner fold still has one to learn from
UNKNOWN = -1


class Plan(NamedTuple):
    folds: int = 5
    repeats: int = 10
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Study:
    model: CohortModel
    pooled: Pooled
    probabilities: Floats  # patients × outcomes; out of fold, if there is a plan
    labels: Integers  # each patient's place among the model's outcomes, or UNKNOWN
    seen: Flags  # whether the score comes from a model that learned from that patient's cells
    outcomes: Outcomes | None
    plan: Plan | None = None

    @property
    def tested(self) -> Flags:
        return (self.labels != UNKNOWN) & ~self.seen


def learn_cohort(
    sources: Sources, cells: list[Cell], outcomes: Outcomes, plan: Plan, workers: Workers,
    positive: str | None = None, cell_model_path: str | None = None, keep_cells: bool = False,
) -> Study:  # fmt: skip
    """Cross-validate by patient, then fit to all. No cell's label is read."""
    names = _outcome_names(outcomes, outcomes.of)  # refused before the long work
    place = _positive(outcomes, names, positive)
    guesser = cell_model(sources, cell_model_path, "a patient's cells make one pool")
    recipe, pools = _recipe(sources, guesser), pools_of(guesser) if guesser else {}
    cells = [cell for cell in cells if cell.patient in outcomes.of]
    if not sources.files:
        recipe = recipe.framed(cells)
    pooled = pool_patients(sources, cells, recipe, guesser, pools, workers, keep_cells)
    _outcome_names(outcomes, pooled.patients)
    labels = np.array([names.index(outcomes.of[patient]) for patient in pooled.patients])
    examples, learner = Examples.of(pooled.blocks, labels), PooledRidge(plan.seed)
    plan = plan._replace(folds=min(plan.folds, len(labels)))
    probabilities = np.zeros((len(labels), len(names)))
    for folds in repeated_folds(examples, plan.folds, plan.repeats, plan.seed):
        rows, scores = held_out_scores(learner, examples, folds.tests)
        probabilities[rows] += scores / plan.repeats
    fitted = learner.fit(examples)
    model = CohortModel(fitted, names, place, recipe, guesser, pools, digests(pooled.cells))
    return Study(model, pooled, probabilities, labels, np.zeros(len(labels), bool), outcomes, plan)


def score_cohort(
    sources: Sources, cells: list[Cell], model: CohortModel, outcomes: Outcomes | None,
    workers: Workers, keep_cells: bool = False,
) -> Study:  # fmt: skip
    known = _known_labels(outcomes, model) if outcomes else {}
    pooled = pool_patients(
        sources, cells, model.recipe, model.cell_model, model.pools, workers, keep_cells
    )
    learned = set(map(tuple, model.trained_on.tolist()))
    marks = zip(pooled.cells, digests(pooled.cells).tolist(), strict=True)
    familiar = {str(cell.patient) for cell, digest in marks if tuple(digest) in learned}
    if familiar:
        log.warning(
            "the model learned from these patients, so their scores test nothing: %s",
            listed(sorted(familiar)),
        )
    labels = np.array([known.get(patient, UNKNOWN) for patient in pooled.patients])
    seen = np.array([patient in familiar for patient in pooled.patients])
    return Study(model, pooled, model.classifier.scores(pooled.blocks), labels, seen, outcomes)


def _recipe(sources: Sources, guesser: Model | None) -> Recipe:
    """All that a feature file holds; for images, what the model of cells reads."""
    source = sources.files[0] if sources.files else guesser
    assert source and source.recipe
    recipe = vector_blocks(source.recipe)
    if not recipe.descriptors:
        raise CellmorphError("a cohort needs a descriptor that gives one vector a cell; add one")
    return recipe


def _outcome_names(outcomes: Outcomes, patients: Iterable[str]) -> list[str]:
    counts = Counter(dict.fromkeys(outcomes.of.values(), 0))
    counts.update(outcomes.of[patient] for patient in patients)
    names = sorted(counts, key=str.casefold)
    if len(names) < 2 or min(counts.values()) < FEWEST:
        found = listed([f"{counts[name]} with '{name}'" for name in names]) or "none"
        raise CellmorphError(
            f"{outcomes.path}: too few patients with cells: '{outcomes.column}' has {found}, but "
            f"each of two outcomes or more needs {FEWEST}; add patients, merge or blank the rare "
            "outcomes, or give another --column"
        )
    return names


def _positive(outcomes: Outcomes, names: list[str], asked: str | None) -> int:
    """By default the rarest; of equally rare ones the last, as `1` and `yes` are."""
    if asked is None:
        counts = Counter(outcomes.of.values())
        return names.index(min(reversed(names), key=counts.__getitem__))
    keys = list(map(outcome_key, names))
    if outcome_key(asked) not in keys:
        raise CellmorphError(
            f"{outcomes.path}: no outcome is '{asked}'; give --positive one of {listed(names)}"
        )
    return keys.index(outcome_key(asked))


def _known_labels(outcomes: Outcomes, model: CohortModel) -> Mapping[str, int]:
    places = {outcome_key(name): place for place, name in enumerate(model.outcomes)}
    if others := sorted({name for name in outcomes.of.values() if outcome_key(name) not in places}):
        raise CellmorphError(
            f"{outcomes.path}: '{outcomes.column}' has {listed(others)}, but the model knows "
            f"{listed(model.outcomes)}; rename or blank them, or give another --column"
        )
    return {patient: places[outcome_key(name)] for patient, name in outcomes.of.items()}


def telling_cells(study: Study, most: int, most_a_patient: int) -> list[list[tuple[Cell, str]]]:
    """For each outcome, the cells that alone would raise its odds most, each with its guess."""
    model, kept = study.model, study.pooled.kept
    cells = [cell for described in kept for cell in described.cells]
    names = model.cell_model.names if model.cell_model else {}
    guesses = [names[n] for each in kept if each.answers for n in each.answers.guesses.tolist()]
    evidence = np.concatenate(
        [model.classifier.evidence(cell_blocks(described, model.pools)) for described in kept]
    )
    galleries = []
    for column in evidence.T:
        gallery: list[tuple[Cell, str]] = []
        shown = Counter[str | None]()
        for row in np.argsort(-column, kind="stable").tolist():
            if len(gallery) == most or column[row] <= 0:
                break
            shown[cells[row].patient] += 1
            if shown[cells[row].patient] <= most_a_patient:
                gallery.append((cells[row], guesses[row] if guesses else ""))
        galleries.append(gallery)
    return galleries
