"""Features as a pure function of recipe, image and cell."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jobs.images import on_images
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.recipes.steps import VARYING
from cellmorph_cli.storage.feature_rows import VECTORS, FeatureRow

Outcome = list[FeatureRow] | CellmorphError  # a row for the cell and each varied copy, or why not


class Extractor:
    """A recipe with its steps loaded."""

    def __init__(self, recipe: Recipe) -> None:
        self.copies = recipe.copies
        self.cut = partial(recipe.region.module().cut, **recipe.region.parameters)
        self.preparation = [(step, step.module()) for step in recipe.preparation]
        self.descriptors = [
            (name, step.module(), step.parameters)
            for name, step in zip(recipe.block_names(), recipe.descriptors, strict=True)
        ]

    def __call__(self, image: Image.Image, cell: Cell) -> list[FeatureRow]:
        return self.describe(self.cut(image, cell.box, cell.resolution), cell)

    def describe(self, patch: Patch, cell: Cell) -> list[FeatureRow]:
        """A row for a patch that is already cut, and one for each varied copy of it."""
        return [self._describe(self._prepare(patch, cell, n)) for n in range(self.copies + 1)]

    def _prepare(self, patch: Patch, cell: Cell, copy_number: int) -> Patch:
        if copy_number:
            seed = int(cell.content or "0", 16), copy_number, *(cell.box or ())
            rng = np.random.default_rng(seed)
        for step, module in self.preparation:
            if step.name not in VARYING:
                patch = module.prepare(patch, **step.parameters)
            elif copy_number:
                patch = module.vary(patch, rng, copy_number, **step.parameters)
        return patch

    def _describe(self, patch: Patch) -> FeatureRow:
        row, vectors = {}, [np.empty(0)]
        for name, module, parameters in self.descriptors:
            values = module.describe(patch, **parameters)
            if getattr(module, "LOCAL", False):
                row[name] = values
            else:
                vectors.append(values)
        row[VECTORS] = np.concatenate(vectors, dtype=np.float32)
        if not np.isfinite(row[VECTORS]).all():
            raise CellmorphError("a descriptor gave a value that is not finite")
        return row


def describe_cells(recipe: Recipe, cells: Sequence[Cell]) -> list[Outcome]:
    return on_images(Extractor(recipe), cells)
