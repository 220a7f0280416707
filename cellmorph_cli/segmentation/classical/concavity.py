"""Fast-RVM thresholding: fit a histogram, and cut at the relevance vector in its deepest hollow."""

import numpy as np

from cellmorph_cli.arrays import Floats
from cellmorph_cli.imaging.distance import hull_corners
from cellmorph_cli.learn.classifiers.sparse_bayes import regress

BINS = 64
WIDTH = 2.0  # of the Gaussian kernel, in bins
NOISE = 0.05  # of a bar's height
TAILS = 0.005  # the share of values at either end that the histogram leaves out


def concavities(heights: Floats) -> Floats:
    """How far the fitted curve lies under its convex hull at each relevance vector; 0 elsewhere."""
    bins, depths = np.arange(len(heights)), np.zeros(len(heights))
    design = np.exp(-0.5 * np.square((bins[:, None] - bins) / WIDTH))
    model = regress(design, heights, NOISE)
    curve = design[:, model.relevant] @ model.weights + model.bias
    corners = hull_corners(curve, np.ones(len(curve), bool))
    depths[model.relevant] = (np.interp(bins, corners, curve[corners]) - curve)[model.relevant]
    return depths


def separation(shares: Floats) -> Floats:
    """The variance between the two sides of a cut after each bin (Otsu 1979)."""
    bins, below = np.arange(len(shares)), shares.cumsum()
    moments = (shares * (bins - shares @ bins)).cumsum()
    return moments**2 / np.maximum(below * (1 - below), 1e-9)


def threshold(values: Floats, above: float = -np.inf, halving: bool = False) -> float | None:
    """The deepest concavity `above` a value, if there is any.

    `halving` favours cuts that part two large groups, over a dent in a thin tail.
    """
    low, high = np.quantile(values, [TAILS, 1 - TAILS]).tolist()
    if high - low < 1e-4:
        return None
    counts, edges = np.histogram(values, BINS, (low, high))
    centres, shares = (edges[:-1] + edges[1:]) / 2, counts / max(int(counts.sum()), 1)
    depths = concavities(2 * np.sqrt(BINS * shares))  # the root gives all bars the same noise
    merits = depths * (centres > above) * (separation(shares) ** 2 if halving else 1)
    return float(centres[merits.argmax()]) if merits.max() > 1e-9 else None
