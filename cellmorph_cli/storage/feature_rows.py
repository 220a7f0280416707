"""The features of one variant of one cell, as they are passed between processes and stored."""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.arrays import Array
from cellmorph_cli.learn.examples import Blocks
from cellmorph_cli.recipes.recipe import Layout

VECTORS = "vectors"

# Under VECTORS, the values of all the blocks of vectors end to end. Each local block has its name.
Description = dict[str, Array]


def vector_names(layout: Layout) -> list[str]:
    return [f"{b.name}.{column}" for b in layout if not b.local for column in b.columns]


def stack(layout: Layout, descriptions: Sequence[Description]) -> Blocks:
    vectors, start = np.array([description[VECTORS] for description in descriptions]), 0
    blocks = {}
    for name, columns, local in layout:
        if local:
            sets = (description[name].reshape(-1, len(columns)) for description in descriptions)
            blocks[name] = np.fromiter(sets, object, len(descriptions))
        else:
            blocks[name] = vectors[:, start : start + len(columns)]
            start += len(columns)
    return blocks
