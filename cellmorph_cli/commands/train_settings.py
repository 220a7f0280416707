"""From the options of `train` to a problem and a trainer. What does not apply is a usage error."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import click

from cellmorph_cli.cells.cell import class_names
from cellmorph_cli.cells.classes import (
    BY_NUMBER,
    LARGEST_NUMBER,
    belongs,
    parse_class,
    whole_number,
)
from cellmorph_cli.cells.problems import PROBLEMS, Problem
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.training.adaptation import Adapter, Parent
from cellmorph_cli.jobs.training.trainer import Trainer
from cellmorph_cli.learn.classifiers.network import Network
from cellmorph_cli.learn.examples import Learner
from cellmorph_cli.learn.learners import Options, assemble, settings_of
from cellmorph_cli.learn.svm.kernels import KINDS, Kernel
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.wrappers.threshold import Thresholded
from cellmorph_cli.recipes.presets.catalogue import LEARNER_OF, SOUGHT, TRAINING
from cellmorph_cli.report.text import aligned
from cellmorph_cli.storage.features import Features

log = logging.getLogger(__name__)

SVM_OPTIONS = ("cost", "gap", "mask", "solver", "multiclass")


def kernel_table() -> str:
    rows = [
        [number, name, kind.formula, f"-p {kind.parameter}" if kind.parameter else ""]
        for number, (name, kind) in enumerate(KINDS.items(), 1)
    ]
    return aligned(rows, left=[1, 2, 3])


def make_trainer(given: Mapping[str, Any], features: Features | None = None) -> Trainer:
    """`features` bring their preset's own defaults, for the learner that the preset expects."""
    parent = Parent.load(given["adapt"], features) if given["adapt"] and features else None
    try:
        name = _kernel_name(given["kernel"])
        stated = name or given["parameter"] is not None
        options = Options(
            given["learner"] or "svm",
            Kernel(name or Kernel.name, given["parameter"]) if stated else None,
            {key: given[key] for key in SVM_OPTIONS if given[key] is not None},
            given["tune"],
            given["class_weight"] == "balanced",
            given["select"],
        )
        unstated = not given["learner"] and replace(options, balanced=False) == Options()
        if unstated:
            options = replace(options, learner=_default_learner(given["set"], features))
            options = parent.options(options) if parent else options
        trainer = Trainer(_with_threshold(assemble(options), given["set"], features), {})
        if parent:
            continued = parent.continued(options.balanced) if unstated else None
            trainer = Adapter(continued or trainer.learner, {}, parent, bool(continued))
        types = trainer.setting_types()
        settings = {"seed": given["seed"] or 0} | dict(_setting(s, types) for s in given["set"])
        if features and features.recipe and name in (None, Kernel.name):
            defaults = TRAINING.get(features.recipe.preset, {})
            fixed = {*options.svm, *(["cost"] if options.tune else [])}
            settings = {k: v for k, v in defaults.items() if k not in fixed} | settings
        trainer = replace(trainer, settings=settings)
        trainer.judge()  # which checks the values
    except CellmorphError as error:
        raise click.UsageError(str(error)) from None
    return trainer


def _default_learner(sets: Sequence[str], features: Features | None) -> str:
    """The learner that a setting belongs to, else the one that suits the preset."""
    named = {text.partition("=")[0] for text in sets} - {"seed"}
    for name, learner in (("svm", Svm()), ("network", Network())):
        if named & settings_of(learner).keys():
            return name
    recipe = features.recipe if features else None
    return LEARNER_OF.get(recipe.preset, "svm") if recipe and recipe.augment else "svm"


def _with_threshold(learner: Learner, sets: Sequence[str], features: Features | None) -> Learner:
    """Where the preset seeks a rare class, or a setting of the threshold is given."""
    sought = SOUGHT.get(features.recipe.preset) if features and features.recipe else None
    asked = any(text.startswith(("sought", "threshold")) for text in sets)
    return Thresholded(learner, sought) if sought is not None or asked else learner


def make_problem(
    name: str | None, merges: Sequence[str], drops: Sequence[str], features: Features
) -> Problem:
    problem, names = PROBLEMS[name or "primary"], {}
    if features.recipe is None and name == "simplified":
        raise click.UsageError("labels in libSVM text have no blood meaning; use tolibsvm -d 2")
    stored = {name.casefold(): label for label, name in class_names(features.cells).items()}

    def number(text: str, new: bool = False) -> int:
        for label in (whole_number(text), stored.get(text.strip().casefold())):
            if label is not None:
                return label
        if features.recipe and text.strip():
            label, name, *_ = parse_class(text)
            if new or label in BY_NUMBER or label in stored.values():
                names[label] = name
                return label
        raise click.UsageError(f"{features.path} has no class '{text}'")

    def members(text: str) -> list[int]:
        """A group that no cell is labelled with stands for its members."""
        label, present = number(text), set(map(problem.relabel, stored.values()))
        if label in present or label in stored.values():
            return [label]
        found = [other for other in stored.values() if features.recipe and belongs(other, label)]
        if not found:
            log.warning("%s has no cell of class %s", features.path, text.strip())
        return [label, *found]

    for text in merges:
        sources, equals, target = text.partition("=")
        if not equals:
            raise click.UsageError(f"--merge takes CLASS,CLASS=CLASS, not '{text}'")
        merged = number(target, new=True)
        if not (0 if features.recipe else -LARGEST_NUMBER) <= merged <= LARGEST_NUMBER:
            raise click.UsageError(f"--merge: {merged} cannot be the number of a class")
        labels = [label for source in sources.split(",") for label in members(source)]
        problem = problem.then_merge(dict.fromkeys(labels, merged))
    dropped = frozenset(m for text in drops for part in text.split(",") for m in members(part))
    return replace(problem, drop=dropped, names=names)


def _kernel_name(text: str | None) -> str | None:
    numbered = {str(number): name for number, name in enumerate(KINDS, 1)}
    if text is None or text in KINDS or text in numbered:
        return numbered.get(text or "", text)
    raise click.UsageError(f"there is no kernel '{text}'; -k 0 lists them")


def _setting(text: str, types: Mapping[str, type]) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    name = name.replace("-", "_")
    if not equals or name not in types:
        raise click.UsageError(f"--set takes NAME=VALUE; this learner has {', '.join(types)}")
    try:
        setting = click.types.convert_type(types[name]).convert(value, None, None)
    except click.BadParameter as error:
        raise click.UsageError(f"--set {name}: {error.message}") from None
    least = 2 if name.endswith("_folds") else 0 if name == "seed" else -math.inf
    if types[name] in (int, float) and not (math.isfinite(setting) and setting >= least):
        raise click.UsageError(f"--set {name} cannot be {value}")
    return name, setting
