"""Which of a patient's cells are averaged together.

A pool is a set of guessed classes. A cell belongs to it with its probability of being one of them.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.cells.classes import BY_NUMBER, belongs, parse_class
from cellmorph_cli.jobs.study.description import Described
from cellmorph_cli.learn.cohort.pooled import CELLS
from cellmorph_cli.learn.examples import Blocks, matrix
from cellmorph_cli.storage.model import Model

Pools = Mapping[str, Sequence[int]]  # the classes in each

# Every cell is in these two. The first averages its features, the second its probabilities.
ALL, DIFFERENTIAL = "all cells", "the differential count"

IMMATURE = "blast", "immature granulocyte", "promonocyte"
LYMPHOID = "lymphocytes and variants", "prolymphocyte", "plasma cell", "hairy cell"
GRANULOCYTES = "neutrophil", "eosinophil", "basophil"

# The white cells as a tree. Wide pools matter, for an abnormal cell is often guessed to be a
# neighbour of its class.
BRANCHES = {
    "white cells": (*GRANULOCYTES, *LYMPHOID, *IMMATURE, "monocyte"),
    "mature granulocytes": GRANULOCYTES,
    "mononuclear cells": (*LYMPHOID, *IMMATURE, "monocyte"),
    "lymphoid cells": LYMPHOID,
    "myeloid mononuclear cells": (*IMMATURE, "monocyte"),
    "immature cells": IMMATURE,
}


def pools_of(model: Model) -> dict[str, list[int]]:
    """Each class of the model, with a group as one class, and the BRANCHES that join several."""
    pools: dict[str, list[int]] = {}
    for number, name in sorted(model.names.items()):
        group = model.preset.group_of.get(number)
        pools.setdefault(f"class {BY_NUMBER[group].name if group else name}", []).append(number)
    for name, members in BRANCHES.items() if model.preset.blood_labels else ():
        wanted = [parse_class(member).number for member in members]
        classes = [n for n in sorted(model.names) if any(belongs(n, each) for each in wanted)]
        if classes and classes not in pools.values():
            pools[name] = classes
    return pools


def cell_blocks(described: Described, pools: Pools) -> Blocks:
    """Each cell as if it were a patient with that one cell."""
    features, ones = matrix(described.blocks), np.ones(len(described.cells))
    blocks = {ALL: features, ALL + CELLS: ones}
    if answers := described.answers:
        blocks |= {DIFFERENTIAL: answers.probabilities, DIFFERENTIAL + CELLS: ones}
        for name, classes in pools.items():
            inside = answers.probabilities[:, np.isin(answers.classes, classes)].sum(axis=1)
            blocks |= {name: features, name + CELLS: inside}
    return blocks


class Totals:
    """Adds up each patient's cells as they come, so that an archive need not fit in memory."""

    def __init__(self) -> None:
        self.sums: dict[str, dict[str, Floats]] = {}  # by patient and block

    def add(self, patients: Sequence[str], blocks: Blocks) -> None:
        rows: dict[str, list[int]] = {}
        for row, patient in enumerate(patients):
            rows.setdefault(patient, []).append(row)
        for patient, own in rows.items():
            sums = self.sums.setdefault(patient, {})
            for pool in (name for name in blocks if not name.endswith(CELLS)):
                weights = blocks[pool + CELLS][own].astype(float)
                sums[pool] = sums.get(pool, 0) + weights @ blocks[pool][own]
                sums[pool + CELLS] = sums.get(pool + CELLS, 0) + weights.sum()

    def means(self, patients: Sequence[str]) -> Blocks:
        """A row for each patient."""
        names = self.sums[patients[0]]
        blocks = {name: np.array([self.sums[each][name] for each in patients]) for name in names}
        for pool in (name for name in names if not name.endswith(CELLS)):
            blocks[pool] /= np.maximum(blocks[pool + CELLS], 1e-12)[:, None]
        return blocks
