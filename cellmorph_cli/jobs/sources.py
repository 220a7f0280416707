"""Cells from any mix of databases and feature files. What a file holds is not extracted again."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby, islice
from typing import TYPE_CHECKING

from cellmorph_cli.cells.cell import Cell, Identity
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.folders import IMAGE_ENDINGS
from cellmorph_cli.cells.identity import identify, merge_copies
from cellmorph_cli.cells.stored_classes import renumbered
from cellmorph_cli.errors import CellmorphError, NoCellsError
from cellmorph_cli.files import FEATURES, kind_of
from cellmorph_cli.jobs.prediction import CELLS_AT_ONCE, Prediction, predict_cells, predict_features
from cellmorph_cli.learn.examples import Blocks
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.feature_rows import stack
from cellmorph_cli.storage.features import as_read_by, model_for
from cellmorph_cli.storage.model import Model

if TYPE_CHECKING:
    from cellmorph_cli.jobs.workers import Workers


@dataclass(frozen=True)
class Sources:
    databases: Databases  # without the feature files
    files: Sequence[FeatureFile]

    def model(self, path: str | None) -> Model:
        """The model to use on these cells. No path is the same as `builtin`."""
        return model_for(path, self.files[0] if self.files else None)

    def for_model(self, model: Model | None) -> "Sources":
        """As a count reads them: a folder that is no class of the table or model is a slide."""
        expected = model.names if model else None
        return replace(self, databases=self.databases._replace(expected=expected))

    @cached_property
    def listed(self) -> list[Cell]:
        """Every chosen mention of a cell. Those from a feature file are already identified."""
        stored = [cell for file in self.files for cell in renumbered(file.cells)]
        return self.databases.mentions(stored)

    @cached_property
    def mentions(self) -> list[Cell]:
        """Those of `listed` that are stored or can be read, identified."""
        return identify(self.listed)

    @cached_property
    def cells(self) -> list[Cell]:
        """Each cell once, in order of first mention. Feature files come first."""
        return merge_copies(self.mentions)

    def is_stored(self, cell: Cell) -> bool:
        return cell.identity in self._holders

    def predictions(
        self, model: Model, workers: "Workers | None" = None, cells: Sequence[Cell] | None = None
    ) -> Iterator[Prediction]:
        """Of `cells`, or of all. A cell that cannot be described is named and left out."""
        for held in self.files:
            as_read_by(model, held)  # a misfit is refused before anything is printed
        for file, some in self._by_holder(cells):
            if file:
                yield from predict_features(model, file, some)
                continue
            try:
                yield from predict_cells(model, some, workers)
            except NoCellsError:
                if not self.files:
                    raise

    def blocks(
        self, recipe: Recipe, workers: "Workers | None" = None, cells: Sequence[Cell] | None = None
    ) -> Iterator[tuple[list[Cell], Blocks]]:
        """Some cells at a time, with a row for each in the blocks of `recipe`, which is resolved.

        A feature file must hold those blocks, and may hold others.
        """
        recipe = recipe.posed(1)
        layout = recipe.layout()
        for held in self.files:
            if reason := replace(recipe, framing=held.recipe.framing).mismatch(held.recipe):
                raise CellmorphError(
                    f"{held.path}: its features have {reason}; extract with --preset "
                    f"{recipe.preset}, or give the images"
                )
        for file, some in self._by_holder(cells):
            if file:
                view = file.narrowed(recipe, layout)
                for start in range(0, len(some), CELLS_AT_ONCE):
                    batch = some[start : start + CELLS_AT_ONCE]
                    yield batch, view.blocks(batch)
                continue
            from cellmorph_cli.jobs.extraction import describe_cells
            from cellmorph_cli.jobs.workers import Workers

            described = (workers or Workers()).map(partial(describe_cells, recipe), some)
            while done := list(islice(described, CELLS_AT_ONCE)):
                yield [cell for cell, _ in done], stack(layout, [rows[0] for _, rows in done])

    @cached_property
    def _holders(self) -> dict[Identity, tuple[FeatureFile, float | None]]:
        """The first file that holds each cell, and the resolution that it was described at."""
        return {
            cell.identity: (file, cell.resolution)
            for file in reversed(self.files)
            for cell in file.cells
        }

    def _by_holder(
        self, cells: Sequence[Cell] | None
    ) -> Iterator[tuple[FeatureFile | None, list[Cell]]]:
        def holder(cell: Cell) -> FeatureFile | None:
            file, resolution = self._holders.get(cell.identity, (None, cell.resolution))
            if file and resolution != cell.resolution:
                raise CellmorphError(
                    f"{file.path}: {cell} was described without the resolution {cell.resolution}; "
                    "give that to cellfeatures, or name the images alone"
                )
            return file

        runs = groupby(self.cells if cells is None else cells, holder)
        return iter([(file, list(some)) for file, some in runs])


@contextmanager
def open_sources(databases: Databases) -> Iterator[Sources]:
    paths = databases.paths()
    stored = dict.fromkeys(filter(_is_feature_file, paths))
    others = databases._replace(sources=[path for path in paths if path not in stored])
    with ExitStack() as opened:
        yield Sources(others, [opened.enter_context(FeatureFile(path)) for path in stored])


def _is_feature_file(path: str) -> bool:
    if path.lower().endswith(IMAGE_ENDINGS) or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return kind_of(file.read(100)) == FEATURES
    except OSError:  # the reader of databases says so
        return False
