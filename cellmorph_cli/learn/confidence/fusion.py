"""Verdicts on many cells, each from one view or, by the sum rule, from several."""

from collections.abc import Sequence

import numpy as np

from cellmorph_cli.learn.confidence.calibration import Judge, Verdicts
from cellmorph_cli.learn.examples import Blocks, count_rows, take
from cellmorph_cli.learn.parallel import parallel_map, slices

ROWS_AT_ONCE = 512


def fused_verdicts(judge: Judge, views: Sequence[Blocks]) -> Verdicts:
    """The class of greatest mean probability, trusted if most of the views are."""
    parts = parallel_map(
        lambda rows: _fuse(judge, [take(view, rows) for view in views]),
        slices(count_rows(views[0]), ROWS_AT_ONCE),
    )
    return Verdicts(*map(np.concatenate, zip(*parts, strict=True)))


def _fuse(judge: Judge, views: Sequence[Blocks]) -> Verdicts:
    if len(views) == 1:
        return judge.verdicts(views[0])
    probabilities = np.mean([judge.scores(view) for view in views], axis=0)
    trusted = np.mean([judge.verdicts(view).trusted for view in views], axis=0) > 0.5
    return Verdicts(judge.classes[probabilities.argmax(axis=1)], probabilities.max(axis=1), trusted)
