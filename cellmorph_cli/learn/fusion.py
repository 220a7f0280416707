"""One verdict from several views of the same cells, by the sum rule."""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.learn.calibration import Judge, Verdicts
from cellmorph_cli.learn.examples import Blocks


def fused_verdicts(judge: Judge, views: Sequence[Blocks]) -> Verdicts:
    """The class of greatest mean probability, trusted if most of the views are."""
    if len(views) == 1:
        return judge.verdicts(views[0])
    probabilities = np.mean([judge.scores(view) for view in views], axis=0)
    trusted = np.mean([judge.verdicts(view).trusted for view in views], axis=0) > 0.5
    return Verdicts(judge.classes[probabilities.argmax(axis=1)], probabilities.max(axis=1), trusted)
