"""How alike cells are: the angle between their standardised features."""

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.learn.wrappers.scaling import Scaling

WIDEST = 3.0  # standard deviations; one wild feature must not decide alone


def directions(x: Floats) -> Floats:
    """Rows of length 1, whose products are the cosines between cells."""
    scores = Scaling.fit(x, "standard")(x).clip(-WIDEST, WIDEST)
    return scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-30)


def most_alike(x: Floats, example: Floats, count: int) -> Integers:
    rows = directions(np.vstack([x, example]))
    return np.argsort(-(rows[:-1] @ rows[-1]), kind="stable")[:count]
