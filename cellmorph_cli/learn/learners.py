"""The learners that `train --learner` names, and how a specification becomes one."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.classifiers.elm import Elm
from cellmorph_cli.learn.classifiers.network import Network
from cellmorph_cli.learn.classifiers.rvm import Rvm
from cellmorph_cli.learn.confidence.abstention import Abstaining
from cellmorph_cli.learn.confidence.calibration import Calibrated
from cellmorph_cli.learn.examples import Learner
from cellmorph_cli.learn.settings import Setting, declared
from cellmorph_cli.learn.specification import Specification
from cellmorph_cli.learn.svm.svm import Svm
from cellmorph_cli.learn.svm.tuning import Tuned
from cellmorph_cli.learn.two_stage.stages import TwoStage
from cellmorph_cli.learn.two_stage.subspaces import Subspaces
from cellmorph_cli.learn.wrappers.bag_of_features import BagOfFeatures, Vocabulary
from cellmorph_cli.learn.wrappers.ensemble import Ensemble
from cellmorph_cli.learn.wrappers.labels import Balanced
from cellmorph_cli.learn.wrappers.scaling import Scaled
from cellmorph_cli.learn.wrappers.selection import Selected
from cellmorph_cli.learn.wrappers.threshold import Thresholded

# The parts whose settings each learner has. The first is given the scaled features.
LEARNERS: dict[str, tuple[type, ...]] = {
    "svm": (Svm,),
    "ensemble": (Svm, Ensemble, Vocabulary),
    "bag": (Svm, Vocabulary),
    "two-stage": (Svm, TwoStage, Subspaces),
    "rvm": (Rvm,),
    "elm": (Elm,),
    "network": (Network,),
}

# An SVM's time grows with the square of its rows, while more than these hardly change its
# temperature.
MOST_ROWS_TO_CALIBRATE = 12_000


def has_kernel(learner: str) -> bool:
    return _own_parts(learner)[0] in (Svm, Rvm)


def can_be_tuned(learner: str) -> bool:
    return Svm in _own_parts(learner)


def parts_of(specification: Specification) -> list[type]:
    """The learner's own parts and those that wrap it. No two have a setting of the same name."""
    stated = specification.settings.keys()
    optional = {
        Tuned: specification.tune,
        Selected: "select" in stated,
        Thresholded: not stated.isdisjoint(declared(Thresholded)),
    }
    wanted = [part for part in optional if optional[part]]
    return [*_own_parts(specification.learner), Scaled, *wanted, Calibrated, Abstaining]


def settings_of(specification: Specification) -> dict[str, Setting]:
    return {name: each for part in parts_of(specification) for name, each in declared(part).items()}


def completed(specification: Specification) -> Specification:
    """Checked, and with its defaults written out, so that a later default does not change it."""
    known = settings_of(specification)
    if unknown := specification.settings.keys() - known.keys():
        raise CellmorphError(
            f"no setting is called '{min(unknown)}' for the learner {specification.learner}; "
            f"there are {', '.join(known)}"
        )
    stated = {"scaling": specification.kernel.kind.scaling, **specification.settings}
    values = {
        name: each.checked(name, stated.get(name, each.default)) for name, each in known.items()
    }
    return replace(specification, settings={k: v for k, v in values.items() if v is not None})


def assemble(specification: Specification) -> Learner:
    """What gives the guesses: the learner, inside whatever is fitted to cells around it."""
    spec = completed(specification)
    parts, scaling = parts_of(spec), spec.settings["scaling"]
    core = make(parts[0], spec, *([spec.kernel] if has_kernel(spec.learner) else []))
    learner: Learner = make(Tuned, spec, core, scaling) if spec.tune else Scaled(core, scaling)
    if Ensemble in parts:
        vocabulary = make(Vocabulary, spec)
        learner = make(Ensemble, spec, learner, vocabulary=vocabulary, roles=spec.roles)
    elif Vocabulary in parts:
        learner = BagOfFeatures(learner, make(Vocabulary, spec))
    elif TwoStage in parts:
        learner = make(TwoStage, spec, learner, subspaces=make(Subspaces, spec), roles=spec.roles)
    if Selected in parts:
        learner = make(Selected, spec, learner)
    if spec.balanced:
        learner = Balanced(learner)
    return make(Thresholded, spec, learner) if Thresholded in parts else learner


def with_confidence(
    learner: Learner, specification: Specification, group_of: Mapping[int, int]
) -> Abstaining:
    """`learner` inside what gives its guesses a confidence, and abstains."""
    most_rows = MOST_ROWS_TO_CALIBRATE if Svm in parts_of(specification) else None
    calibrated = make(Calibrated, specification, learner, most_rows=most_rows)
    return make(Abstaining, specification, calibrated, group_of)


def make(part: Any, specification: Specification, *arguments: Any, **others: Any) -> Any:
    """One part, with those of the specification's settings that it declares."""
    own = {k: v for k, v in specification.settings.items() if k in declared(part)}
    if any(each.name == "seed" for each in fields(part)):
        own["seed"] = specification.seed
    return part(*arguments, **others, **own)


def _own_parts(learner: str) -> tuple[type, ...]:
    if learner not in LEARNERS:
        raise CellmorphError(f"no learner is called '{learner}'; there are {', '.join(LEARNERS)}")
    return LEARNERS[learner]
