"""How well masks agree with the truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Bytes, Flags
from cellmorph_cli.imaging.patch import BACKGROUND, CYTOPLASM, NUCLEUS


class Agreement(NamedTuple):
    dice: float
    precision: float
    recall: float

    @property
    def f_measure(self) -> float:
        """2PR / (P + R). For one mask this is Dice; for means over masks it is not."""
        total = self.precision + self.recall
        return 2 * self.precision * self.recall / total if total else 0.0


def agreement(found: Flags, true: Flags) -> Agreement:
    """Two empty regions agree wholly; an empty one and another do not agree at all."""
    both, found_area, true_area = (int(np.count_nonzero(a)) for a in (found & true, found, true))
    if not both:
        return Agreement(*[float(found_area == true_area == 0)] * 3)
    return Agreement(2 * both / (found_area + true_area), both / found_area, both / true_area)


def regions(mask: Bytes) -> dict[str, Flags]:
    """Each tone counts as the nearest of the three, as drawn masks have soft edges."""
    nucleus, cell = mask > (CYTOPLASM + NUCLEUS) / 2, mask > (BACKGROUND + CYTOPLASM) / 2
    return {"nucleus": nucleus, "cytoplasm": cell & ~nucleus, "cell": cell}


def compare(mask: Bytes, truth: Bytes) -> dict[str, Agreement]:
    true = regions(truth)
    return {name: agreement(found, true[name]) for name, found in regions(mask).items()}


def mean_agreement(cells: Sequence[dict[str, Agreement]]) -> dict[str, Agreement]:
    return {
        name: Agreement(*np.mean([cell[name] for cell in cells], axis=0).tolist())
        for name in cells[0]
    }
