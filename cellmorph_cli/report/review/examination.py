"""The features of cells, a model's findings, and pictures, all from one look at each image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

from PIL import Image

from cellmorph_cli.cells.cell import Cell, Identity
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.extraction import Extractor
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.jobs.prediction import CELLS_AT_ONCE, predictions
from cellmorph_cli.jobs.sources import Sources
from cellmorph_cli.jobs.study.description import describe
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.learn.examples import Blocks
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.report.counting.slides import Finding, in_table
from cellmorph_cli.report.pictures import Picture, leukocyte_picture, outlined_picture
from cellmorph_cli.segmentation import leukocyte
from cellmorph_cli.storage.feature_rows import FeatureRow, stack
from cellmorph_cli.storage.features import as_read_by
from cellmorph_cli.storage.model import Model


class Examined(NamedTuple):
    findings: list[Finding]
    blocks: Blocks  # a row for each


def examine(
    sources: Sources, cells: Sequence[Cell], recipe: Recipe, model: Model | None, workers: Workers
) -> Iterator[Examined]:
    """Some cells at a time, in the blocks of `recipe`. Those that fail are named and left out."""
    for some, blocks, answers in describe(sources, cells, recipe, model, workers):
        if model is None or answers is None:
            yield Examined([Finding(cell, None) for cell in some], blocks)
            continue
        found = in_table(predictions(some, answers, model.names), model)
        yield Examined([Finding(each.cell, each) for each in found], blocks)


def recipe_of(model: Model, sources: Sources) -> Recipe:
    """A model that cannot read these cells is refused."""
    for file in sources.files:
        as_read_by(model, file)
    if model.recipe is None:
        raise CellmorphError("the model was trained on libSVM text, so it cannot read images")
    return model.recipe.resolved()


def pictures_of(cells: Sequence[Cell], workers: Workers) -> dict[Identity, Picture]:
    """An image that has gone or changed since its features were stored is named, and has none."""
    distinct = list({cell.identity: cell for cell in cells}.values())
    made: Iterator[tuple[Cell, Picture]]
    made = workers.map(partial(on_images, outlined_picture), distinct)
    return {cell.identity: picture for cell, picture in made}


@dataclass(frozen=True)
class PicturingSources(Sources):
    """Keeps a picture of each cell that it has to segment, for that is most of a picture's cost."""

    pictures: dict[Identity, Picture] = field(default_factory=dict)

    def blocks(
        self, recipe: Recipe, workers: Workers | None = None, cells: Sequence[Cell] | None = None
    ) -> Iterator[tuple[list[Cell], Blocks]]:
        for stored, some in groupby(self.cells if cells is None else cells, self.is_stored):
            if stored or recipe.region.module() is not leukocyte:
                yield from super().blocks(recipe, workers, list(some))
                continue
            work = partial(_describe_and_picture, recipe.posed(1))
            results = (workers or Workers()).map(work, list(some))
            while done := dict(islice(results, CELLS_AT_ONCE)):
                self.pictures.update((cell.identity, each[1]) for cell, each in done.items())
                yield list(done), stack(recipe.layout(), [row for row, _ in done.values()])


def _describe_and_picture(
    recipe: Recipe, cells: Sequence[Cell]
) -> list[tuple[FeatureRow, Picture] | CellmorphError]:
    extractor = Extractor(recipe)

    def both(image: Image.Image, cell: Cell) -> tuple[FeatureRow, Picture]:
        found = leukocyte.segment(image, cell.box, cell.resolution)
        [row] = extractor.describe(leukocyte.patch_of(found, **recipe.region.parameters), cell)
        return row, leukocyte_picture(image, found)

    return on_images(both, cells)
