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
    "bag": "learn.bag_of_features:BagClassifier",
    "codebook": "learn.bag_of_features:Codebook",
    "ensemble": "learn.ensemble:EnsembleClassifier",
    "calibrated": "learn.calibration:CalibratedClassifier",
    "abstaining": "learn.abstention:AbstainingClassifier",
    "memory": "learn.memory:Memory",
    "network": "learn.network:NetworkClassifier",
    "novelty": "learn.novelty:Novelty",
    "kernel": "learn.kernels:Kernel",
    "scaled": "learn.scaling:ScaledClassifier",
    "scaling": "learn.scaling:Scaling",
    "svm": "learn.svm:SvmClassifier",
    "threshold": "learn.threshold:ThresholdedClassifier",
    "rvm": "learn.rvm:RvmClassifier",
    "elm": "learn.elm:ElmClassifier",
    "hidden_layer": "learn.elm:HiddenLayer",
    "selected": "learn.selection:SelectedClassifier",
    "two_stage": "learn.two_stage:TwoStageClassifier",
    "part": "learn.two_stage:Part",
    "referral": "learn.referral:Referral",
    "neighbours": "learn.neighbours:NeighbourClassifier",
    "discriminant": "learn.discriminant:DiscriminantClassifier",
    "subspaces": "learn.subspaces:SubspaceClassifier",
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
