"""How far a cross-validated error may be from the truth, or from the next run's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Flags, Integers

Z = 1.6448536269514722  # 90% of a normal distribution lies within this many deviations


class Estimate(NamedTuple):
    mean: float
    deviation: float
    interval: tuple[float, float]  # of 90%

    @classmethod
    def of_repeats(cls, values: Sequence[float]) -> "Estimate":
        """The interval runs from the 5th percentile of the repeats to the 95th."""
        low, high = np.quantile(values, [0.05, 0.95]).tolist()
        return cls(float(np.mean(values)), float(np.std(values, ddof=1)), (low, high))

    @classmethod
    def of_left_out(cls, wrong: Flags, folds: Integers) -> "Estimate":
        """The standard error and Wilson's interval, for cells that were left out in `folds`.

        Cells of one patient tend to fail together, so they count as the number of independent
        cells that would vary as much as the folds do.
        """
        error, n = float(wrong.mean()), float(len(wrong))
        excess = np.bincount(folds, wrong - error)
        if variance := float(excess @ excess) / n**2:
            n = min(n, error * (1 - error) / variance)
        variance = error * (1 - error) / n
        centre, reach = error + Z**2 / (2 * n), Z * (variance + (Z / (2 * n)) ** 2) ** 0.5
        low, high = (np.array([centre - reach, centre + reach]) / (1 + Z**2 / n)).clip(0, 1)
        return cls(error, variance**0.5, (float(low), float(high)))
