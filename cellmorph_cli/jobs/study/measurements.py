"""A row of measurements for each cell, beside its class."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.stored_classes import renumbered
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.prediction import predictions
from cellmorph_cli.jobs.sources import Sources
from cellmorph_cli.jobs.study.description import Described, cell_model, describe, vector_blocks
from cellmorph_cli.jobs.study.morphometry import BLOCKS, morphometry
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.learn.examples import matrix
from cellmorph_cli.recipes.presets.catalogue import choose_recipe
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.storage.feature_rows import vector_names
from cellmorph_cli.storage.model import Model

BY_LABEL, BY_MODEL = "label", "model"


class Measurements(NamedTuple):
    cells: list[Cell]  # where a model classed one, its label and name are the model's
    classed_by: list[str | None]  # BY_LABEL or BY_MODEL; None for a cell without a class
    columns: list[str]
    values: Floats  # cells × columns; NaN for what a cell lacks


def measure(
    sources: Sources, workers: Workers, model_path: str | None = None, labels: bool = False,
    everything: bool = False,
) -> Measurements:  # fmt: skip
    """A named model classes every cell. Else labels stand, and the built-in one classes the rest.

    With `labels` no model is used. `everything` adds each feature to the named measurements.
    """
    recipe = _recipe(sources, everything)
    model = cell_model(sources, model_path, "") if model_path else None
    if model:
        sources = sources.for_model(model)
    elif not labels and any(cell.label is None for cell in sources.cells):
        model = cell_model(sources, None, "cells without a label have no class; name one with -l")
    names = vector_names(recipe.layout())
    classed: list[tuple[Cell, str | None]] = []
    parts = []
    for described in describe(sources, sources.cells, recipe, model, workers):
        classed += _classed(described, model, overrule=bool(model_path))
        features = dict(zip(names, matrix(described.blocks).T, strict=True))
        columns = morphometry(features) if set(BLOCKS) <= described.blocks.keys() else {}
        columns |= features if everything else {}
        parts.append(np.stack(list(columns.values()), axis=1, dtype=np.float32))
    cells, classed_by = zip(*classed, strict=True)
    return Measurements(renumbered(cells), list(classed_by), list(columns), np.concatenate(parts))


def _recipe(sources: Sources, everything: bool) -> Recipe:
    if not sources.files:
        return choose_recipe(descriptors=() if everything else BLOCKS)
    first = sources.files[0]
    recipe = vector_blocks(first.recipe)
    if not recipe.descriptors:
        raise CellmorphError(f"{first.path}: it has only local vectors, which fit no table")
    if everything:
        return recipe
    if not set(BLOCKS) <= set(recipe.block_names()):
        raise CellmorphError(
            f"{first.path}: it lacks the descriptors of the blood preset; give --all for the "
            "features that it has, or give the images"
        )
    return recipe.with_blocks(BLOCKS)


def _classed(
    described: Described, model: Model | None, overrule: bool
) -> Iterator[tuple[Cell, str | None]]:
    cells, _, answers = described
    found = predictions(cells, answers, model.names) if model and answers else [None] * len(cells)
    for cell, prediction in zip(cells, found, strict=True):
        if prediction and (overrule or cell.label is None):
            yield cell._replace(label=prediction.verdict, name=prediction.name), BY_MODEL
        else:
            yield cell, None if cell.label is None else BY_LABEL
