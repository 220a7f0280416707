"""From what a user states to a trainer.

What is left open is as in the model that is adapted, or else as the features' preset has it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.training.adaptation import CONTINUED, Adapter, NetworkAdapter, Parent
from cellmorph_cli.jobs.training.trainer import Trainer
from cellmorph_cli.learn.adaptation.continuation import GENTLY
from cellmorph_cli.learn.classifiers.network import Network
from cellmorph_cli.learn.learners import (
    assemble,
    can_be_tuned,
    completed,
    has_kernel,
    make,
    parts_of,
    settings_of,
)
from cellmorph_cli.learn.settings import Setting
from cellmorph_cli.learn.specification import Specification
from cellmorph_cli.learn.svm.kernels import WIDTH, Kernel
from cellmorph_cli.learn.wrappers.selection import Selected
from cellmorph_cli.learn.wrappers.threshold import Thresholded
from cellmorph_cli.recipes.presets.catalogue import preset_of
from cellmorph_cli.recipes.recipe import Recipe

SEED, PARAMETER = Setting(int, 0, least=0), Setting(float, None)
CLASS_WEIGHT = Setting(str, None, among=["balanced"])
FOR_ONE_KERNEL = {"scaling", "cost"}  # settings that are not handed on to another kernel


@dataclass(frozen=True)
class Choices:
    """None leaves a choice open."""

    learner: str | None = None
    kernel: str | None = None
    parameter: float | None = None
    tune: bool = False
    class_weight: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # values may still be text

    @classmethod
    def of(
        cls, learner: str | None = None, kernel: str | None = None, parameter: float | None = None,
        tune: bool = False, class_weight: str | None = None, **settings: Any,
    ) -> "Choices":  # fmt: skip
        stated = {name: value for name, value in settings.items() if value is not None}
        return cls(learner, kernel, parameter, bool(tune), class_weight, stated)

    @property
    def names_a_kernel(self) -> bool:
        return self.kernel is not None or self.parameter is not None


def make_trainer(
    choices: Choices, recipe: Recipe | None = None, parent: Parent | None = None
) -> Trainer:
    """For features of `recipe`. A choice that is impossible or does not apply is refused."""
    defaults = [_preset_defaults(recipe), *([parent.model.specification] if parent else [])]
    specification = _specify(choices, choices.learner or _learner(choices, defaults), defaults)
    assemble(specification)  # which checks the settings
    if parent is None:
        return Trainer(specification)
    if choices.learner or not (_has_plain_networks(defaults[-1]) and _is_network(specification)):
        return Adapter(specification, parent)
    if fixed := choices.settings.keys() - {*CONTINUED, "seed"}:
        raise CellmorphError(
            f"{min(fixed)} cannot change in networks that are trained further, unlike "
            f"{', '.join(CONTINUED)} and seed; name a learner to fit it anew"
        )
    settings = {**specification.settings, **GENTLY, **choices.settings}
    network = make(Network, replace(specification, settings=settings))
    return NetworkAdapter(replace(specification, settings=defaults[-1].settings), parent, network)


def _is_network(specification: Specification) -> bool:
    return Network in parts_of(specification)


def _has_plain_networks(specification: Specification) -> bool:
    """Selection and a threshold are fitted to the rows, so they need a new start."""
    parts = parts_of(specification)
    return Network in parts and Selected not in parts and Thresholded not in parts


def _preset_defaults(recipe: Recipe | None) -> Specification:
    preset = preset_of(recipe)
    learner = preset.learner_with_copies if recipe and recipe.copies else preset.learner
    sought = {"sought": preset.sought.number} if preset.sought else {}
    return Specification(learner, {**preset.settings, **sought}, roles=preset.roles)


def _learner(choices: Choices, defaults: list[Specification]) -> str:
    """The default one, unless the choices belong to the SVM or to the networks."""
    usual = defaults[-1].learner
    if "select" in choices.settings and _is_network(defaults[-1]):
        usual = "svm"
    for learner in (usual, "svm", "network"):
        asked = Specification(learner, choices.settings, tune=choices.tune)
        known = {*settings_of(asked), "seed"}
        if not _refusal(choices, learner) and choices.settings.keys() <= known:
            return learner
    return usual


def _refusal(choices: Choices, learner: str) -> str | None:
    if choices.names_a_kernel and not has_kernel(learner):
        return f"a kernel does not apply to the learner {learner}"
    if choices.tune and not can_be_tuned(learner):
        return f"tuning does not apply to the learner {learner}"
    return None


def _specify(choices: Choices, learner: str, defaults: list[Specification]) -> Specification:
    """Of the `defaults`, the later go before the earlier."""
    if refusal := _refusal(choices, learner):
        raise CellmorphError(refusal)
    last, stated = defaults[-1], dict(choices.settings)
    seed = SEED.checked("seed", stated.pop("seed", last.seed))
    balanced = bool(CLASS_WEIGHT.checked("class_weight", choices.class_weight)) or last.balanced
    tune = can_be_tuned(learner) and (choices.tune or last.tune)
    kernel = _kernel(choices, last) if has_kernel(learner) else Kernel()
    inherited: dict[str, Any] = {}
    for default in defaults:
        unsuited = set() if default.kernel.name == kernel.name else FOR_ONE_KERNEL
        if tune and not default.tune:
            unsuited = unsuited | {"cost"}
        inherited |= {k: v for k, v in default.settings.items() if k not in unsuited}
    everything = Specification(
        learner, inherited | stated, kernel, tune, balanced, seed, last.roles
    )
    applying = settings_of(everything)
    settings = {name: value for name, value in inherited.items() if name in applying} | stated
    return completed(replace(everything, settings=settings))


def _kernel(choices: Choices, default: Specification) -> Kernel:
    """The default's parameter is kept only while it means the same."""
    name = default.kernel.name if choices.kernel is None else choices.kernel
    if choices.parameter is not None or name != default.kernel.name or choices.tune:
        return Kernel(name, PARAMETER.checked("parameter", choices.parameter))
    other_columns = any(
        choices.settings[key] != default.settings.get(key)
        for key in choices.settings.keys() & {"scaling", "select"}
    )
    if other_columns and default.kernel.kind.parameter == WIDTH:
        return Kernel(name)
    return default.kernel
