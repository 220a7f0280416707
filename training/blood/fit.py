"""Step 3 of `make model`: describe every cell, and fit the built-in model to the features."""

import os
from dataclasses import replace
from functools import cache, partial

import numpy as np
from sources import (
    BLAST,
    NEWEST_NETWORK,
    NO_CELL,
    SIMULATED,
    SMUDGE,
    SOURCES,
    WORK,
    blurring_of,
    cells_of,
    draw_shares,
    on_all_cores,
)

from cellmorph_cli.arrays import Floats
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import GROUP_OF, class_numbered
from cellmorph_cli.cells.images import read_cell_image
from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.descriptors.blood.embedding import WIDTH
from cellmorph_cli.jobs.extraction import Extractor
from cellmorph_cli.learn.classifiers.network import Network, NetworkClassifier
from cellmorph_cli.learn.examples import OTHER, Examples, matrix
from cellmorph_cli.learn.learners import completed, with_confidence
from cellmorph_cli.learn.specification import Specification
from cellmorph_cli.learn.wrappers.scaling import ScaledClassifier, Scaling
from cellmorph_cli.recipes.presets.catalogue import choose_recipe
from cellmorph_cli.recipes.recipe import Recipe, Step
from cellmorph_cli.storage.feature_rows import VECTORS
from cellmorph_cli.storage.model import BUILTIN_PATH, Model, digests

COPIES = {"pbc": 2, "munich": 1, "marrow": 1, "bcisc": 8, SIMULATED: 2}
# The share of a cell's weight that is its own. Its varied copies have the rest.
AS_STORED = {"pbc": 0.6, "munich": 0.4, "marrow": 0.4, "bcisc": 0.3, SIMULATED: 0.4}
SPECIFICATION = completed(Specification("network", {"members": 6, "scaling": "standard"}))

# These seven were chosen by looking at the hospital's patients; see the model card.
OFFSETS = ((1, 0.4), (6, 0.4), (4, 1.2), (BLAST, 0.5), (SMUDGE, 2.3))
LEAST_CERTAINTY = 0.5
LEAST_FOR_BLAST = 0.6  # one blast marks a slide


@cache
def recipe() -> Recipe:
    """The `blood` preset, with the network that the step before made."""
    blood, network = choose_recipe("blood"), {"network": NEWEST_NETWORK.read_text()}
    others = (step for step in blood.descriptors if step.name != "embedding")
    return replace(blood, descriptors=(*others, Step("embedding", network))).resolved()


def describe(copies: int, cell: Cell) -> Floats:
    variation = Step("variation", {"blurring": blurring_of(cell.label)})
    extract = Extractor(replace(recipe(), preparation=(variation,), copies=copies))
    return np.array([row[VECTORS] for row in extract(read_cell_image(cell), cell)])


def features_of(source: str) -> Floats:
    """Cells × (the cell and its copies) × features."""
    path = WORK / f"{source}-{NEWEST_NETWORK.read_text()}.npy"
    if not path.exists():
        rows = on_all_cores(partial(describe, COPIES[source]), cells_of(source))
        np.save(draft := WORK / "draft.npy", list(rows))
        os.replace(draft, path)
    return np.load(path)


def all_examples() -> Examples:
    rows: list[Floats] = []
    weights: list[Floats] = []
    labels = []
    for source in SOURCES:
        features, copies, own = features_of(source), COPIES[source], AS_STORED[source]
        rows.extend(features)
        labels += [OTHER if cell.label == NO_CELL else cell.label for cell in cells_of(source)]
        weights.extend(np.outer(draw_shares(source), [own, *[(1 - own) / copies] * copies]))
    cells = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
    copy_numbers = np.concatenate([np.arange(len(each)) for each in rows])
    blocks, weight = {"features": np.concatenate(rows)}, np.concatenate(weights)
    return Examples(
        blocks, np.array(labels)[cells], weight / weight.mean(), cells, copy_numbers, {}
    )


class Committee:
    """Some networks read the embedding alone, and some the other descriptors alone.

    One that is given both leans on the embedding, which already knows the training cells. For the
    same reason those that read it are trained only briefly, or they would outvote the others.
    """

    def fit(self, examples: Examples) -> ScaledClassifier:
        x = matrix(examples.blocks)
        scaling = Scaling.fit(x, "standard")
        of_embedding, members = scaling.columns >= x.shape[1] - WIDTH, []
        for read, network in ((of_embedding, Network(effort=2)), (~of_embedding, Network())):
            some = examples.with_blocks({"scaled": scaling(x)[:, read]})
            fitted = network.fit(some)
            for first, *later in fitted.members:
                widened = np.zeros((len(read) + 1, first.shape[1]), np.float32)
                widened[np.append(read, True)] = first  # the last row holds the biases
                members.append([widened, *later])
        return ScaledClassifier(scaling, NetworkClassifier(fitted.classes, members))


def builtin_model() -> Model:
    """No cell is held out, for the embedding has seen them all. The limits are stated instead."""
    examples = all_examples()
    abstaining = with_confidence(Committee(), SPECIFICATION, GROUP_OF)
    fitted = abstaining.fit_and_test(examples, np.zeros(len(examples), bool)).classifier
    predictor = replace(
        fitted,
        inner=replace(fitted.inner, offsets=OFFSETS),
        least_certainty=LEAST_CERTAINTY,
        stricter=((BLAST, LEAST_FOR_BLAST),),
    )
    names = {label: class_numbered(label).name for label in predictor.classes.tolist()}
    real = [c._replace(box=None) for each in SOURCES if each != SIMULATED for c in cells_of(each)]
    seen = np.unique(digests(real), axis=0)
    return Model(predictor, names, Problem(), recipe(), recipe().layout(), seen, SPECIFICATION)


if __name__ == "__main__":
    builtin_model().save(BUILTIN_PATH, compressed=True)
