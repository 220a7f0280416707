"""From the options of `train` to a problem and a trainer. What does not apply is a usage error."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.training.adaptation import Parent
from cellmorph_cli.jobs.training.choices import Choices, make_trainer
from cellmorph_cli.jobs.training.problems import make_problem
from cellmorph_cli.jobs.training.trainer import Trainer
from cellmorph_cli.learn.svm.kernels import KINDS
from cellmorph_cli.report.text import aligned
from cellmorph_cli.storage.features import Features, model_for

# Options that are short for `--set NAME=VALUE`.
SETTINGS = "cost", "gap", "mask", "solver", "multiclass", "select", "seed"


def kernel_table() -> str:
    rows = [
        [number, name, kind.formula, f"-p {kind.parameter}" if kind.parameter else ""]
        for number, (name, kind) in enumerate(KINDS.items(), 1)
    ]
    return aligned(rows, left=[1, 2, 3])


def trainer_for(given: Mapping[str, Any], features: Features | None = None) -> Trainer:
    """Without `features`, it only shows whether the options make sense."""
    path = given["adapt"]
    parent = Parent.of(model_for(path, features), path) if path and features else None
    stated = {name: given[name] for name in SETTINGS if given[name] is not None}
    with _as_usage():
        choices = Choices(
            given["learner"],
            _kernel_name(given["kernel"]),
            given["parameter"],
            given["tune"],
            given["class_weight"],
            {**stated, **dict(map(_name_and_value, given["set"]))},
        )
        return make_trainer(choices, features.recipe if features else None, parent)


def problem_for(given: Mapping[str, Any], features: Features) -> Problem:
    with _as_usage():
        return make_problem(given["problem"], given["merge"], given["drop"], features)


@contextmanager
def _as_usage() -> Iterator[None]:
    try:
        yield
    except CellmorphError as error:
        raise click.UsageError(str(error)) from None


def _kernel_name(text: str | None) -> str | None:
    numbered = {str(number): name for number, name in enumerate(KINDS, 1)}
    if text is None or text in KINDS or text in numbered:
        return numbered.get(text or "", text)
    raise click.UsageError(f"there is no kernel '{text}'; -k 0 lists them")


def _name_and_value(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise click.UsageError(f"--set takes NAME=VALUE, not '{text}'")
    return name.replace("-", "_"), value
