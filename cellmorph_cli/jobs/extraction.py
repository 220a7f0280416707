"""Features as a pure function of recipe, image and cell."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import cast

import numpy as np
from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jobs.images import failure, on_each_image
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.recipes.steps import VARYING
from cellmorph_cli.storage.feature_rows import VECTORS, FeatureRow

Outcome = list[FeatureRow] | CellmorphError  # a row for the cell and each varied copy, or why not

CELLS_TOGETHER = 16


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
        return self.describe(self.patch_of(image, cell), cell)

    def patch_of(self, image: Image.Image, cell: Cell) -> Patch:
        return cast(Patch, self.cut(image, cell.box, cell.resolution))

    def describe(self, patch: Patch, cell: Cell) -> list[FeatureRow]:
        """A row for a patch that is already cut, and one for each varied copy of it."""
        return self.describe_together([(patch, cell)])[0]

    def describe_together(self, cut: Sequence[tuple[Patch, Cell]]) -> list[list[FeatureRow]]:
        """Each descriptor runs over all the patches while its code and tables are in the cache."""
        copies = (
            self._describe([self._prepare(patch, cell, number) for patch, cell in cut])
            for number in range(self.copies + 1)
        )
        return [list(rows) for rows in zip(*copies, strict=True)]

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

    def _describe(self, patches: Sequence[Patch]) -> list[FeatureRow]:
        local, blocks = {}, [np.empty((len(patches), 0))]
        for name, module, parameters in self.descriptors:
            values = [module.describe(patch, **parameters) for patch in patches]
            if getattr(module, "LOCAL", False):
                local[name] = values
            else:
                blocks.append(np.array(values))
        vectors = np.concatenate(blocks, axis=1, dtype=np.float32)
        if not np.isfinite(vectors).all():
            raise CellmorphError("a descriptor gave a value that is not finite")
        return [
            {name: sets[place] for name, sets in local.items()} | {VECTORS: row}
            for place, row in enumerate(vectors)
        ]


def describe_cells(recipe: Recipe, cells: Sequence[Cell]) -> list[Outcome]:
    extractor, outcomes = Extractor(recipe), list[Outcome]()
    cut = zip(on_each_image(extractor.patch_of, cells), cells, strict=True)
    while some := list(islice(cut, CELLS_TOGETHER)):
        sound = [(patch, cell) for patch, cell in some if isinstance(patch, Patch)]
        described = iter(_outcomes(extractor, sound) if sound else ())
        outcomes += [next(described) if isinstance(patch, Patch) else patch for patch, _ in some]
    return outcomes


def _outcomes(extractor: Extractor, cut: Sequence[tuple[Patch, Cell]]) -> Sequence[Outcome]:
    """If the cells fail together, each is tried alone."""
    try:
        return extractor.describe_together(cut)
    except Exception as error:
        if len(cut) == 1:
            return [failure(cut[0][1], error)]
    return [_outcomes(extractor, [each])[0] for each in cut]
