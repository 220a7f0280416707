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
from cellmorph_cli.recipes.steps import VARIATIONS
from cellmorph_cli.storage.feature_rows import VECTORS, Description

Outcome = list[Description] | CellmorphError  # one description a variant, or why there is none


class Extractor:
    """A recipe with its steps loaded."""

    def __init__(self, recipe: Recipe) -> None:
        self.variants = range(recipe.augment + 1)
        self.cut = partial(recipe.region.module().cut, **recipe.region.parameters)
        self.preparation = [(step, step.module()) for step in recipe.preparation]
        self.descriptors = [
            (name, step.module(), step.parameters)
            for name, step in zip(recipe.block_names(), recipe.descriptors, strict=True)
        ]

    def __call__(self, image: Image.Image, cell: Cell) -> list[Description]:
        return self.describe(self.cut(image, cell.box, cell.resolution), cell)

    def describe(self, patch: Patch, cell: Cell) -> list[Description]:
        """Every variant of a patch that is already cut."""
        return [self._describe(self._prepare(patch, cell, variant)) for variant in self.variants]

    def _prepare(self, patch: Patch, cell: Cell, variant: int) -> Patch:
        if variant:
            rng = np.random.default_rng([int(cell.content or "0", 16), variant, *(cell.box or ())])
        for step, module in self.preparation:
            if step.name not in VARIATIONS:
                patch = module.prepare(patch, **step.parameters)
            elif variant:
                patch = module.vary(patch, rng, variant, **step.parameters)
        return patch

    def _describe(self, patch: Patch) -> Description:
        description, vectors = {}, [np.empty(0)]
        for name, module, parameters in self.descriptors:
            values = module.describe(patch, **parameters)
            if getattr(module, "LOCAL", False):
                description[name] = values
            else:
                vectors.append(values)
        description[VECTORS] = np.concatenate(vectors, dtype=np.float32)
        if not np.isfinite(description[VECTORS]).all():
            raise CellmorphError("a descriptor gave a value that is not finite")
        return description


def describe_cells(recipe: Recipe, cells: Sequence[Cell]) -> list[Outcome]:
    return on_images(Extractor(recipe), cells)
