"""The learners that `train --learner` names, and how options assemble one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, get_args, get_type_hints

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.examples import Learner
from cellmorph_cli.learn.svm.kernels import Kernel
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.svm.tuning import Tuned
from cellmorph_cli.learn.wrappers.labels import Balanced
from cellmorph_cli.learn.wrappers.scaling import Scaled
from cellmorph_cli.learn.wrappers.selection import Selected
from cellmorph_cli.tables import look_up

# Each is a frozen dataclass. One with a field `base` is built around the scaled SVM that the
# options describe. Any other is given scaled features, and the options that it has fields for.
LEARNERS = {
    "svm": "learn.svm.svm:Svm",
    "ensemble": "learn.wrappers.ensemble:Ensemble",
    "bag": "learn.wrappers.bag_of_features:BagOfFeatures",
    "two-stage": "learn.two_stage.stages:TwoStage",
    "rvm": "learn.classifiers.rvm:Rvm",
    "elm": "learn.classifiers.elm:Elm",
    "network": "learn.classifiers.network:Network",
}


@dataclass(frozen=True)
class Options:
    learner: str = "svm"
    kernel: Kernel | None = None
    svm: Mapping[str, Any] = field(default_factory=dict)  # fields of Svm that the user stated
    tune: bool = False
    balanced: bool = False
    select: int | None = None


def assemble(options: Options) -> Learner:
    kind = look_up(LEARNERS, options.learner, "learner")
    takes = {entry.name for entry in fields(kind)}
    kernel = options.kernel or Kernel()
    scaling = kernel.kind.scaling
    learner: Learner
    if kind is Svm or "base" in takes:
        svm = Svm(kernel, **options.svm)
        learner = Tuned(svm, scaling) if options.tune else Scaled(svm, scaling)
        if kind is not Svm:
            learner = kind(base=learner)
    else:
        stated = {"kernel": options.kernel, "tune": options.tune or None, **options.svm}
        stated = {name: value for name, value in stated.items() if value is not None}
        if wrong := [name for name in stated if name not in takes]:
            option = "a kernel" if wrong[0] == "kernel" else f"--{wrong[0]}"
            raise CellmorphError(f"{option} does not apply to --learner {options.learner}")
        learner = Scaled(kind(**stated), scaling)
    if options.select:
        learner = Selected(learner, options.select)
    return Balanced(learner) if options.balanced else learner


def settings_of(learner: Any) -> dict[str, type]:
    """The numbers, words and switches anywhere in a tree of learners, with their types."""
    found: dict[str, type] = {}
    hints = get_type_hints(type(learner))
    for name in (entry.name for entry in fields(learner)):
        value, kind = getattr(learner, name), (get_args(hints[name]) or [hints[name]])[0]
        if is_dataclass(value) and hasattr(value, "fit"):
            found |= settings_of(value)
        elif hints[name] in (kind, kind | None) and kind in (int, float, str, bool):
            found[name] = kind
    return found


def configure(learner: Any, settings: Mapping[str, Any]) -> Any:
    """`learner` with `settings` applied wherever in its tree a field has that name."""
    changes = {}
    for name in (entry.name for entry in fields(learner)):
        value = getattr(learner, name)
        if is_dataclass(value) and hasattr(value, "fit"):
            changes[name] = configure(value, settings)
        elif name in settings:
            changes[name] = settings[name]
    return replace(learner, **changes)
