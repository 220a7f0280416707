"""A fitted classifier as a tree of steps in plain data, and back.

A step is a frozen dataclass listed in `KINDS`. Its fields are JSON values, arrays, other steps,
or tuples and dictionaries of these. One whose meaning changes gets a higher `VERSION`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from cellmorph_cli.arrays import Array
from cellmorph_cli.errors import NewerVersionError
from cellmorph_cli.tables import look_up

KINDS = {
    "bag": "learn.wrappers.bag_of_features:BagClassifier",
    "codebook": "learn.wrappers.bag_of_features:Codebook",
    "ensemble": "learn.wrappers.ensemble:EnsembleClassifier",
    "calibrated": "learn.confidence.calibration:CalibratedClassifier",
    "abstaining": "learn.confidence.abstention:AbstainingClassifier",
    "memory": "learn.adaptation.retained_rows:Memory",
    "network": "learn.classifiers.network:NetworkClassifier",
    "novelty": "learn.confidence.novelty:Novelty",
    "kernel": "learn.svm.kernels:Kernel",
    "scaled": "learn.wrappers.scaling:ScaledClassifier",
    "scaling": "learn.wrappers.scaling:Scaling",
    "svm": "learn.svm.svm:SvmClassifier",
    "threshold": "learn.wrappers.threshold:ThresholdedClassifier",
    "rvm": "learn.classifiers.rvm:RvmClassifier",
    "elm": "learn.classifiers.elm:ElmClassifier",
    "hidden_layer": "learn.classifiers.elm:HiddenLayer",
    "selected": "learn.wrappers.selection:SelectedClassifier",
    "two_stage": "learn.two_stage.stages:TwoStageClassifier",
    "part": "learn.two_stage.stages:Part",
    "referral": "learn.two_stage.referral:Referral",
    "neighbours": "learn.two_stage.neighbours:NeighbourClassifier",
    "discriminant": "learn.two_stage.discriminant:DiscriminantClassifier",
    "subspaces": "learn.two_stage.subspaces:SubspaceClassifier",
}


def kind_of(step: Any) -> str:
    place = f"{type(step).__module__.partition('.')[2]}:{type(step).__name__}"
    return {listed: kind for kind, listed in KINDS.items()}[place]


def flatten(value: Any, arrays: dict[str, Array], path: str) -> Any:
    """`value` as JSON data. Its arrays go into `arrays`, named by their place in the tree."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        version = getattr(value, "VERSION", 1)
        return {"kind": kind_of(value), "version": version, **flatten(parts, arrays, path)}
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
    step = look_up(KINDS, data["kind"], "step") if data["kind"] in KINDS else None
    if step is None or data["version"] > getattr(step, "VERSION", 1):
        raise NewerVersionError(f"its step '{data['kind']}' is version {data['version']}")
    return step(**parts)


def walk(value: Any) -> Iterator[Any]:
    """Every step of a tree of learners or classifiers, parents first."""
    if is_dataclass(value):
        yield value
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, tuple | list):
        for part in value:
            yield from walk(part)
