"""Rebuild the built-in model from pbc/train and munich.

python training/blood/fit.py [-o FILE]
"""

import multiprocessing
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import click
import numpy as np
from films import cleared, clutter, on_film, red_cells
from PIL import Image, ImageFilter
from retouching import resized
from simulation import BLAST, DONORS, KINDS, THROMBOCYTE, Workshop

from cellmorph_cli.arrays import Floats
from cellmorph_cli.cells.cell import Cell, by_content, class_names
from cellmorph_cli.cells.classes import GROUP_OF
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.images import read_cell_image
from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.cores import usable_cores
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.jobs.extraction import Extractor
from cellmorph_cli.jobs.training.trainer import Trainer
from cellmorph_cli.learn.classifiers.network import Network
from cellmorph_cli.learn.examples import OTHER, Examples
from cellmorph_cli.learn.wrappers.scaling import Scaled
from cellmorph_cli.progress import with_progress
from cellmorph_cli.recipes.presets.catalogue import choose_recipe
from cellmorph_cli.recipes.recipe import Step
from cellmorph_cli.segmentation.leukocyte import CELLAVISION_RESOLUTION, cut
from cellmorph_cli.storage.feature_rows import VECTORS
from cellmorph_cli.storage.model import BUILTIN_PATH, Model, digests

DATA = Path(os.environ.get("CELLMORPH_DATA", Path(__file__).parents[3] / "shared" / "data"))
MUNICH_RESOLUTION = 0.0707
RECIPE = choose_recipe("blood", augment=8)
MADE_RECIPE = replace(RECIPE, augment=4)
# Blurred, a made-up blast or smudge is no different from a large lymphocyte or a basophil.
SHARP_RECIPE = replace(MADE_RECIPE, preparation=(Step("variation", {"blurring": 0.45}),))
TRAINER = Trainer(Scaled(Network(members=5, effort=16), "standard"), {"ambiguous": 0.025})

# The weight of a cell itself, against COPIES_WEIGHT for all its copies; and a factor on both.
PBC, MUNICH, MADE, COPIES_WEIGHT = (6, 1), (2, 0.45), (2, 0.6), 4
# PBC has as many eosinophils as neutrophils. Where a strange stain leaves doubt, the commoner
# class is likelier, so copies lean part of the way to the proportions of real blood.
PREVALENCE = {1: 1.5, 6: 1.2, 2: 0.35, 3: 1.5, 4: 2, 5: 1.5, 25: 0.4, 102: 0.6}

DONORS_A_CLASS = 250
EMPTY = (red_cells,) * 300 + (clutter,) * 150
SIMULATED = tuple(kind for kind in KINDS for _ in range(kind.count))


@cache
def real_cells() -> list[Cell]:
    pbc = Databases([DATA / "pbc/train"]).cells()
    munich = Databases([DATA / "munich"], resolution=MUNICH_RESOLUTION).cells()
    return sorted(pbc + munich, key=by_content)


def _some(label: int) -> list[Cell]:
    return [cell for cell in real_cells() if cell.label == label][:DONORS_A_CLASS]


@cache
def workshop() -> Workshop:
    def donor(cell: Cell) -> Patch:
        return cut(read_cell_image(cell), None, cell.resolution, CELLAVISION_RESOLUTION)

    return Workshop({label: list(map(donor, _some(label))) for label in DONORS})


@cache
def films() -> list[Image.Image]:
    return [cleared(read_cell_image(cell)) for cell in _some(THROMBOCYTE)]


def describe_real(cell: Cell) -> Floats:
    return np.array([row[VECTORS] for row in Extractor(RECIPE)(read_cell_image(cell), cell)])


def describe_made(number: int) -> Floats:
    """One of SIMULATED, or after them of EMPTY."""
    sharp = number < len(SIMULATED) and SIMULATED[number].label in (BLAST, OTHER)
    extractor = Extractor(SHARP_RECIPE if sharp else MADE_RECIPE)
    rng = np.random.default_rng(number)
    film = films()[rng.integers(len(films()))]
    if number >= len(SIMULATED):
        picture = EMPTY[number - len(SIMULATED)](film, rng)
        patch = extractor.cut(picture, Box(100, 100, 160, 160), None)
    elif (kind := SIMULATED[number]).cellavision:
        picture = on_film(kind.make(workshop().using(rng)), film)
        if kind.soft:
            picture = picture.filter(ImageFilter.GaussianBlur(rng.uniform(1, 3.5)))
        patch = extractor.cut(picture, None, CELLAVISION_RESOLUTION)
    else:
        scale = RECIPE.region.parameters["scale"]
        patch = resized(kind.make(workshop().using(rng)), CELLAVISION_RESOLUTION / scale)
        patch = replace(patch, resolution=scale)
    rows = extractor.describe(patch, Cell("", content=f"{number:x}"))
    return np.array([row[VECTORS] for row in rows])


def _weights(label: int, copies: int, own: float, share: float) -> Floats:
    """Of a cell itself, and of its copies."""
    return share * np.array([own] + [COPIES_WEIGHT * PREVALENCE.get(label, 1) / copies] * copies)


def examples_of(real: Sequence[Floats], made: Sequence[Floats]) -> Examples:
    """What is made up counts as a varied copy, so that it is never held out to calibrate by."""
    labels = [cell.label for cell in real_cells()]
    weights = [
        _weights(cell.label, RECIPE.augment, *(MUNICH if cell.resolution else PBC))
        for cell in real_cells()
    ]
    for label in [kind.label for kind in SIMULATED] + [OTHER] * len(EMPTY):
        labels.append(label)
        weights.append(_weights(label, MADE_RECIPE.augment, *MADE))
    cells = np.repeat(np.arange(len(labels)), [len(each) for each in weights])
    variants = np.concatenate([np.arange(len(each)) for each in weights]) + (cells >= len(real))
    blocks = {"features": np.concatenate([*real, *made])}
    return Examples(blocks, np.array(labels)[cells], np.concatenate(weights), cells, variants, {})


def model_of(examples: Examples) -> Model:
    cells, classifier = real_cells(), TRAINER.judge(GROUP_OF).fit(examples)
    names, seen = class_names(cells), digests(cells)
    return Model(classifier, names, Problem(), RECIPE, RECIPE.layout(), seen)


@click.command()
@click.option("-o", "--output", default=BUILTIN_PATH, type=click.Path())
def main(output: str) -> None:
    cells, numbers = real_cells(), range(len(SIMULATED) + len(EMPTY))
    describe_made(0)  # fills the caches that the workers inherit
    with multiprocessing.get_context("fork").Pool(usable_cores()) as pool:
        real = list(with_progress(pool.imap(describe_real, cells, 20), len(cells)))
        made = list(with_progress(pool.imap(describe_made, numbers, 20), len(numbers)))
    model_of(examples_of(real, made)).save(output, compressed=True)


if __name__ == "__main__":
    main()
