"""How well a score ranks the patients who have an outcome above those who have not."""

from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Flags, Floats

Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


class Roc(NamedTuple):
    false: Floats  # 1 − specificity at each threshold, from the strictest on
    true: Floats  # sensitivity
    area: float
    low: float  # its 95% limits
    high: float

    @classmethod
    def of(cls, scores: Floats, positive: Flags) -> "Roc":
        """Tied scores make one sloping step, so a tie counts by half."""
        ranks = np.unique(-scores, return_inverse=True)[1]
        false, true = (
            np.cumsum([0, *np.bincount(ranks, side)]) / side.sum() for side in (~positive, positive)
        )
        area = min(float(np.trapezoid(true, false)), 1.0)
        return cls(false, true, area, *limits(area, int(positive.sum()), int((~positive).sum())))


def limits(area: float, positives: int, negatives: int) -> tuple[float, float]:
    """The areas θ within Z deviations of `area`, by the variance that each would have.

    This is the score interval of Newcombe (2006), which stays wide for few patients even at an
    area of 1: var = θ(1 − θ) [1 + N(1 − θ)/(2 − θ) + Nθ/(1 + θ)] / mn, with N = (m + n)/2 − 1.
    """
    theta = np.append(np.linspace(0, 1, 10_001), area)
    others = (positives + negatives) / 2 - 1
    spread = 1 + others * ((1 - theta) / (2 - theta) + theta / (1 + theta))
    variance = theta * (1 - theta) * spread / (positives * negatives)
    within = theta[(theta - area) ** 2 <= Z**2 * variance]
    return float(within.min()), float(within.max())
