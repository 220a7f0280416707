"""From scores to probabilities. SciPy has this, but prediction must not wait for SciPy to load."""

import numpy as np

from cellmorph_cli.arrays import Floats


def softmax(scores: Floats) -> Floats:
    """exp(s) / Σ exp(s) along each row, in the scores' own precision."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
