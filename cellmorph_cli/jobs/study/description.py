"""The features of cells together with a model's answers, from one look at each image."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError, NoCellsError
from cellmorph_cli.jobs.sources import Sources
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.learn.confidence.answers import Answers, fused_answers
from cellmorph_cli.learn.examples import Blocks
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.storage.features import as_read_by, misfit
from cellmorph_cli.storage.model import Model

log = logging.getLogger(__name__)


class Described(NamedTuple):
    cells: list[Cell]
    blocks: Blocks
    answers: Answers | None  # None without a model


def cell_model(sources: Sources, path: str | None, otherwise: str) -> Model | None:
    """The named model, or else the built-in one if it can read the stored features.

    `otherwise` says what it means to go on without one.
    """
    model = sources.model(path)
    for file in sources.files:
        if path is None and misfit(model, file):
            log.warning("the built-in model cannot read %s, so %s", file.path, otherwise)
            return None
        as_read_by(model, file)
    if model.recipe is None:
        raise CellmorphError(f"{path}: it was trained on libSVM text, so it cannot read images")
    return model


def vector_blocks(recipe: Recipe) -> Recipe:
    """Without the sets of local vectors, which are no one row a cell."""
    return recipe.with_blocks(block.name for block in recipe.layout() if not block.local).resolved()


def describe(
    sources: Sources, cells: Sequence[Cell], recipe: Recipe, model: Model | None, workers: Workers
) -> Iterator[Described]:
    """Some cells at a time, in the blocks of `recipe`. Those that fail are named and left out."""
    joint, read = recipe, {}
    if model and model.recipe:
        wanted = model.recipe.resolved()
        if reason := recipe.patch_difference(wanted):
            raise CellmorphError(
                f"the model of cells has {reason}; give one of the preset {recipe.preset}"
            )
        held = wanted.blocks_in(recipe)
        lacking = wanted.with_blocks(name for name in wanted.block_names() if name not in held)
        joint = replace(recipe, descriptors=(*recipe.descriptors, *lacking.descriptors))
        read = wanted.blocks_in(joint)
    if (imaged := [cell for cell in cells if not sources.is_stored(cell)]) and (
        reason := joint.mismatch(joint.framed(imaged)) if joint.framing else None
    ):
        raise CellmorphError(f"{imaged[0]}: it would need {reason}; give the cells as in training")
    blocks = None
    for some, blocks in sources.blocks(joint, workers, cells):
        view = {name: blocks[source] for name, source in read.items()}
        answers = fused_answers(model.classifier, [view]) if model else None
        yield Described(some, {name: blocks[name] for name in recipe.block_names()}, answers)
    if blocks is None:
        raise NoCellsError("no cell could be described")
