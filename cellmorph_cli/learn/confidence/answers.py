"""What a model says of some cells, each from one view or, by the sum rule, from several."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.learn.examples import Blocks, Classifier, count_rows, take
from cellmorph_cli.learn.parallel import parallel_map, slices

ROWS_AT_ONCE = 512
AMBIGUOUS, NOVEL = "ambiguous", "novel"


class Answers(NamedTuple):
    classes: Integers
    probabilities: Floats  # cells × classes
    ambiguous: Flags
    novel: Flags

    @property
    def guesses(self) -> Integers:
        return self.classes[self.probabilities.argmax(axis=1)]

    @property
    def confidences(self) -> Floats:
        return self.probabilities.max(axis=1)

    @property
    def trusted(self) -> Flags:
        return ~(self.ambiguous | self.novel)

    @property
    def reasons(self) -> list[str | None]:
        """Why the model abstains on each cell, or None. A cell that is both is called novel."""
        flags = zip(self.ambiguous.tolist(), self.novel.tolist(), strict=True)
        return [NOVEL if novel else AMBIGUOUS if ambiguous else None for ambiguous, novel in flags]


class Predictor(Classifier, Protocol):
    """The root of a model: a classifier whose scores are probabilities, and which may abstain."""

    def answers(self, blocks: Blocks) -> Answers: ...


def fused_answers(predictor: Predictor, views: Sequence[Blocks]) -> Answers:
    """The mean probabilities. A cell is trusted if most of its views are."""
    parts = parallel_map(
        lambda rows: _fuse([predictor.answers(take(view, rows)) for view in views]),
        slices(count_rows(views[0]), ROWS_AT_ONCE),
    )
    _, *columns = zip(*parts, strict=True)
    return Answers(predictor.classes, *map(np.concatenate, columns))


def _fuse(views: Sequence[Answers]) -> Answers:
    if len(views) == 1:
        return views[0]
    refused = np.mean([view.trusted for view in views], axis=0) <= 0.5
    return Answers(
        views[0].classes,
        np.mean([view.probabilities for view in views], axis=0),
        refused & np.any([view.ambiguous for view in views], axis=0),
        refused & np.any([view.novel for view in views], axis=0),
    )
