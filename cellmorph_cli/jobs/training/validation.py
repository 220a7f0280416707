"""The ways in which `train` measures an error: N folds, repeated folds and leave-one-out."""

import logging
from dataclasses import dataclass
from typing import Any

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.training.assessment import Assessment
from cellmorph_cli.jobs.training.trainer import Trainer, TrainingSet
from cellmorph_cli.learn.validation.folds import Folds, leave_one_out, repeated_folds
from cellmorph_cli.learn.validation.intervals import Estimate
from cellmorph_cli.progress import with_progress
from cellmorph_cli.recipes.presets.catalogue import preset_of

log = logging.getLogger(__name__)

Measured = tuple[dict[str, Any], Assessment]


@dataclass(frozen=True)
class Validation:
    trainer: Trainer
    data: TrainingSet
    confidences: bool = False

    def leaving_one_out(self) -> Measured:
        if len(self.data.cells) < 2:
            raise CellmorphError("leaving one out needs two cells; there is one")
        folds = leave_one_out(self.data.examples)
        log.info("leaving out one %s at a time: %d fits", folds.grouped_by, len(folds.tests))
        assessment = self.trainer.cross_validate(self.data, folds, self.confidences)
        assert assessment.folds is not None
        estimate = Estimate.of_left_out(assessment.labels != assessment.guesses, assessment.folds)
        return assessment.figures() | {"leave_one_out": estimate._asdict()}, assessment

    def in_folds(self, count: int, repeats: int = 1, seed: int = 0) -> Measured:
        """The figures and predictions of the first repeat, and how all of them vary."""
        if count > (cells := len(self.data.cells)):
            raise CellmorphError(f"{count} folds need as many cells; there are {cells}")
        splits = repeated_folds(self.data.examples, count, repeats, seed)
        if len(splits[0].tests) < count:
            log.warning("%d images make only as many folds", len(splits[0].tests))
        # Abstaining costs each fold an inner loop, which is worth it where cells will be counted.
        confidences = self.confidences or preset_of(self.data.features.recipe).counted
        first = self.trainer.cross_validate(self.data, splits[0], confidences)
        if repeats == 1:
            return first.figures(), first
        _note_copies(splits)
        runs = [first.figures()] + [
            self.trainer.cross_validate(self.data, folds).figures()
            for folds in with_progress(splits[1:], repeats - 1)
        ]
        estimates: dict[str, Any] = {"count": repeats}
        for name in ("error", "balanced_accuracy"):
            values = [run[name] for run in runs]
            estimates[name] = Estimate.of_repeats(values)._asdict() | {"values": values}
        return runs[0] | {"repeats": estimates}, first


def _note_copies(splits: list[Folds]) -> None:
    distinct = {frozenset(test.tobytes() for test in folds.tests) for folds in splits}
    if len(distinct) < len(splits):
        log.warning(
            "%d of the %d splits by %s repeat another, for lack of ways to split",
            *(len(splits) - len(distinct), len(splits), splits[0].grouped_by),
        )
