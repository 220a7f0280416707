"""Cells from any mix of databases and feature files. What a file holds is not extracted again."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby, islice
from operator import itemgetter
from typing import TYPE_CHECKING, TypeVar

from cellmorph_cli.cells.cell import Cell, Identity
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.folders import kind_of_file
from cellmorph_cli.cells.formats.listing import Listing, Remarks
from cellmorph_cli.cells.identity import identify, merge_copies
from cellmorph_cli.cells.selection import Selection
from cellmorph_cli.cells.stored_classes import renumbered
from cellmorph_cli.errors import CellmorphError, NoCellsError
from cellmorph_cli.files import FEATURES
from cellmorph_cli.jobs.prediction import CELLS_AT_ONCE, Prediction, predict_cells, predict_features
from cellmorph_cli.learn.examples import Blocks
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.feature_rows import stack
from cellmorph_cli.storage.features import Features, as_read_by, model_for
from cellmorph_cli.storage.model import Model

if TYPE_CHECKING:
    from cellmorph_cli.jobs.workers import Workers

AnyFeatures = TypeVar("AnyFeatures", bound=Features)


@dataclass(frozen=True)
class Sources:
    databases: Databases  # without the feature files
    files: Sequence[FeatureFile]

    @property
    def named(self) -> list[str]:
        return [*(file.path for file in self.files), *self.databases.paths()]

    def model(self, path: str | None) -> Model:
        """The model to use on these cells. No path is the same as `builtin`."""
        return model_for(path, *self.files)

    def for_model(self, model: Model | None) -> "Sources":
        """As a count reads them: a folder that is no class of the table or model is a slide."""
        expected = model.names if model else None
        return replace(self, databases=self.databases._replace(expected=expected))

    @cached_property
    def listing(self) -> Listing:
        """Every chosen mention of a cell. Those from a feature file are already identified."""
        stored = [cell for file in self.files for cell in _stored_mentions(file)]
        remarks = Remarks.joined(file.contents.remarks for file in self.files)
        return self.databases.listing(Listing(stored, remarks=remarks))

    @cached_property
    def mentions(self) -> list[Cell]:
        """Those of `listing` that have stored features or a file that can be read, identified."""
        return identify(c for c in self.listing.cells if not c.content or self.is_stored(c))

    @cached_property
    def lost(self) -> list[Cell]:
        """The other mentions. Where an image could not be read, its path stands for its content."""
        usable = {(cell.image, cell.box) for cell in self.mentions}
        lost = (cell for cell in self.listing.cells if (cell.image, cell.box) not in usable)
        return [cell._replace(content=cell.content or cell.image) for cell in lost]

    @cached_property
    def cells(self) -> list[Cell]:
        """Each cell once, in order of first mention. Feature files come first."""
        return merge_copies(self.mentions)

    def is_stored(self, cell: Cell) -> bool:
        return cell.identity in self._holders

    def predictions(
        self, model: Model, workers: "Workers | None" = None, cells: Sequence[Cell] | None = None,
        poses: int = 1,
    ) -> Iterator[Prediction]:  # fmt: skip
        """Of `cells`, or of all, as `predict_cells` gives them. One that fails is left out."""
        if self.files and poses > 1:
            raise CellmorphError(f"{self.files[0].path}: --poses needs the images; name those")
        for held in self.files:
            as_read_by(model, held)  # a misfit is refused before anything is printed
        for file, some in self._by_holder(cells):
            if file:
                yield from predict_features(model, file, some)
                continue
            try:
                yield from predict_cells(model, some, workers, poses)
            except NoCellsError:
                if not self.files:
                    raise

    def blocks(
        self, recipe: Recipe, workers: "Workers | None" = None, cells: Sequence[Cell] | None = None
    ) -> Iterator[tuple[list[Cell], Blocks]]:
        """Some cells at a time, with a row for each in the blocks of `recipe`, which is resolved.

        A feature file must hold those blocks, and may hold others.
        """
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

            describe = partial(describe_cells, recipe.posed(1))
            described = (workers or Workers()).map(describe, some)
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
    ) -> list[tuple[FeatureFile | None, list[Cell]]]:
        """Runs of cells that one file holds, or that none does."""
        held = map(self._with_holder, self.cells if cells is None else cells)
        return [(file, [cell for _, cell in run]) for file, run in groupby(held, itemgetter(0))]

    def _with_holder(self, cell: Cell) -> tuple[FeatureFile | None, Cell]:
        file, resolution = self._holders.get(cell.identity, (None, cell.resolution))
        if file is None or resolution == cell.resolution:
            return file, cell
        if cell.resolution:
            raise CellmorphError(
                f"{file.path}: {cell} was not described at {cell.resolution:g} µm per pixel; "
                "give that resolution to cellfeatures, or name the images alone"
            )
        return file, cell._replace(resolution=resolution)


@contextmanager
def open_sources(databases: Databases) -> Iterator[Sources]:
    paths = databases.paths()
    stored = dict.fromkeys(path for path in paths if kind_of_file(path) == FEATURES)
    others = databases._replace(sources=[path for path in paths if path not in stored])
    with ExitStack() as opened:
        yield Sources(others, [opened.enter_context(FeatureFile(path)) for path in stored])


def chosen(features: AnyFeatures, selection: Selection) -> AnyFeatures:
    """The same open file, as if it held only these cells."""
    if not selection:
        return features
    view = copy.copy(features)
    mentions = _stored_mentions(features) if isinstance(features, FeatureFile) else features.cells
    kept = {cell.identity for cell in selection.chosen(mentions)}
    view.cells = [cell for cell in features.cells if cell.identity in kept]
    if not view.cells:
        raise NoCellsError(f"{features.path}: it holds no features of the chosen cells")
    return view


def _stored_mentions(file: FeatureFile) -> list[Cell]:
    """With those that were skipped. Each has a `content`, so that its image is not read."""
    skipped = [cell._replace(content=cell.content or cell.image) for cell in file.skipped]
    return renumbered([*file.mentions, *skipped])
