"""How well one method's measurements `y` follow a reference method's `x`."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.report.verification.resampling import Estimate

Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations
FEWEST = 3  # pairs


def correlation(x: Floats, y: Floats) -> float | None:
    """Pearson's. None if either method gives the same value throughout."""
    if len(x) < FEWEST or not (np.ptp(x) and np.ptp(y)):
        return None
    return float(np.corrcoef(x, y)[0, 1])


def bland_altman(x: Floats, y: Floats) -> Estimate:
    """The mean of y − x, with the limits of agreement 1.96 standard deviations either side."""
    if not len(x):
        return Estimate()
    bias = float(np.mean(y - x))
    if len(x) < FEWEST:
        return Estimate(bias)
    reach = Z * float(np.std(y - x, ddof=1))
    return Estimate(bias, bias - reach, bias + reach)


def passing_bablok(x: Floats, y: Floats) -> tuple[Estimate, Estimate]:
    """The slope and the intercept, with 95% limits (Passing and Bablok 1983).

    The slope is the median of the slopes between all pairs of points, moved up by as many ranks
    as there are slopes below −1. Identical points and slopes of exactly −1 do not count. The
    intercept is the median of y − slope · x. What the points do not determine is None.
    """
    n = len(x)
    if n < FEWEST:
        return Estimate(), Estimate()
    first, second = np.triu_indices(n, 1)
    # Rounded, so that percentages that are equal on paper are equal here.
    across, up = np.round(x[second] - x[first], 9), np.round(y[second] - y[first], 9)
    across, up = across[across != -up], up[across != -up]
    slopes = np.sort(np.divide(up, across, out=np.full(len(up), np.inf), where=across != 0))
    count, shift = len(slopes), int(np.sum(slopes < -1))

    def ranked(*ranks: int) -> float | None:
        """The mean of the slopes at these ranks, counted from 1."""
        if min(ranks) < 1 or max(ranks) + shift > count:
            return None
        mean = float(np.mean([slopes[rank + shift - 1] for rank in ranks]))
        return mean if np.isfinite(mean) else None

    def intercept(slope: float | None) -> float | None:
        return None if slope is None else float(np.median(y - slope * x))

    if (slope := ranked((count + 1) // 2, count // 2 + 1)) is None:
        return Estimate(), Estimate()
    outside = round((count - Z * np.sqrt(n * (n - 1) * (2 * n + 5) / 18)) / 2)
    low, high = ranked(outside), ranked(count - outside + 1)
    return Estimate(slope, low, high), Estimate(intercept(slope), intercept(high), intercept(low))
