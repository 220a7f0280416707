"""A fitted classifier as a tree of steps in plain data, and back.

`KINDS` is the format. A step's parts are JSON values, arrays, other steps, or tuples and
dictionaries of these. A part may be added to a kind if its field has a default, which older files
then get. Any other change needs a migration.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

import numpy as np

from cellmorph_cli.arrays import Array
from cellmorph_cli.errors import NewerVersionError
from cellmorph_cli.tables import imported


class Kind(NamedTuple):
    place: str  # of its frozen dataclass, under `learn`
    parts: Mapping[str, str]  # the field that holds each stored part


def _kind(place: str, parts: str, **in_other_fields: str) -> Kind:
    return Kind(place, {part: part for part in parts.split()} | in_other_fields)


KINDS = {
    "abstaining": _kind(
        "confidence.abstention:AbstainingClassifier",
        "inner groups novelty most_strangeness stricter",
        least="least_certainty", memory="retained",
    ),
    "bag": _kind("wrappers.bag_of_features:BagClassifier", "codebooks inner"),
    "calibrated": _kind(
        "confidence.calibration:CalibratedClassifier", "inner temperature offsets"
    ),
    "codebook": _kind("wrappers.bag_of_features:Codebook", "window words"),
    "discriminant": _kind(
        "two_stage.discriminant:DiscriminantClassifier", "classes weights biases"
    ),
    "elm": _kind("classifiers.elm:ElmClassifier", "classes layer weights"),
    "ensemble": _kind(
        "wrappers.ensemble:EnsembleClassifier", "names members means deviations weights"
    ),
    "hidden_layer": _kind("classifiers.elm:HiddenLayer", "centre scale directions biases"),
    "kernel": _kind("svm.kernels:Kernel", "name parameter"),
    "memory": _kind(
        "adaptation.retained_rows:RetainedRows", "codes centre low step labels weights",
        spread="deviation",
    ),
    "neighbours": _kind("two_stage.neighbours:NeighbourClassifier", "classes vectors starts"),
    "network": _kind("classifiers.network:NetworkClassifier", "classes members"),
    "novelty": _kind(
        "confidence.novelty:Novelty",
        "scaling centres limits least_range most_wild floors most_faint",
        spreads="deviations",
    ),
    "part": _kind("wrappers.part:Part", "names inner"),
    "referral": _kind("two_stage.referral:Referral", "bad thresholds expert_of reliability"),
    "rvm": _kind(
        "classifiers.rvm:RvmClassifier",
        "classes kernel multiclass relevance_vectors weights biases",
    ),
    "scaled": _kind("wrappers.scaling:ScaledClassifier", "scaling inner"),
    "scaling": _kind("wrappers.scaling:Scaling", "columns centre", spread="unit"),
    "selected": _kind("wrappers.selection:SelectedClassifier", "columns inner"),
    "sparse_rows": _kind("sparse_rows:SparseRows", "values columns starts width"),
    "subspaces": _kind("two_stage.subspaces:SubspaceClassifier", "classes means axes"),
    "svm": _kind(
        "svm.svm:SvmClassifier",
        "classes kernel multiclass support_vectors starts coefficients biases cost objectives",
    ),
    "threshold": _kind("wrappers.threshold:ThresholdedClassifier", "inner column threshold"),
    "two_stage": _kind("two_stage.stages:TwoStageClassifier", "first experts referral"),
}  # fmt: skip

_BY_PLACE = {f"cellmorph_cli.learn.{kind.place}": name for name, kind in KINDS.items()}


def kind_of(step: Any) -> str:
    return _BY_PLACE[f"{type(step).__module__}:{type(step).__name__}"]


def flatten(value: Any, arrays: dict[str, Array], path: str) -> Any:
    """`value` as JSON data. Its arrays go into `arrays`, named by their place in the tree."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    if is_dataclass(value):
        kind = kind_of(value)
        parts = {part: getattr(value, field) for part, field in KINDS[kind].parts.items()}
        return {"kind": kind, **flatten(parts, arrays, path)}
    if isinstance(value, Mapping):
        return {"parts": {key: flatten(value[key], arrays, f"{path}.{key}") for key in value}}
    if isinstance(value, tuple | list):
        return [flatten(item, arrays, f"{path}.{place}") for place, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def rebuild(data: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(data, list):
        return tuple(rebuild(item, arrays) for item in data)
    if not isinstance(data, dict):
        return data
    if "array" in data:
        return arrays[data["array"]]
    parts = {key: rebuild(part, arrays) for key, part in data["parts"].items()}
    if "kind" not in data:
        return parts
    kind = KINDS.get(data["kind"])
    if kind is None or not parts.keys() <= kind.parts.keys():
        raise NewerVersionError(f"its step '{data['kind']}'")
    return imported(f"learn.{kind.place}")(**{kind.parts[part]: parts[part] for part in parts})


def walk(value: Any) -> Iterator[Any]:
    """Every step of a fitted classifier, parents first."""
    if is_dataclass(value):
        yield value
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, tuple | list):
        for part in value:
            yield from walk(part)
