"""The features of one cell or varied copy, as they are passed between processes and stored."""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.arrays import Array
from cellmorph_cli.learn.examples import Blocks, count_rows
from cellmorph_cli.recipes.recipe import Layout

VECTORS = "vectors"

# Under VECTORS, the values of all the blocks of vectors end to end. Each local block has its name.
FeatureRow = dict[str, Array]


def vector_names(layout: Layout) -> list[str]:
    return [f"{b.name}.{column}" for b in layout if not b.local for column in b.columns]


def stack(layout: Layout, rows: Sequence[FeatureRow]) -> Blocks:
    vectors, start = np.array([row[VECTORS] for row in rows]), 0
    blocks = {}
    for name, columns, local in layout:
        if local:
            sets = (row[name].reshape(-1, len(columns)) for row in rows)
            blocks[name] = np.fromiter(sets, object, len(rows))
        else:
            blocks[name] = vectors[:, start : start + len(columns)]
            start += len(columns)
    return blocks


def unstack(layout: Layout, blocks: Blocks) -> list[FeatureRow]:
    """The reverse of `stack`."""
    count = count_rows(blocks)
    parts = [np.empty((count, 0), np.float32), *(blocks[b.name] for b in layout if not b.local)]
    return [
        {b.name: blocks[b.name][place] for b in layout if b.local} | {VECTORS: vectors}
        for place, vectors in enumerate(np.concatenate(parts, axis=1))
    ]
