"""Bring the document of an older model to the present format, in memory. No file is rewritten."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from cellmorph_cli.arrays import Array, Floats
from cellmorph_cli.learn.specification import BlockRoles, Specification
from cellmorph_cli.learn.svm.kernels import WIDTH, Kernel
from cellmorph_cli.recipes.presets.catalogue import preset_of
from cellmorph_cli.storage.classifiers import rebuild
from cellmorph_cli.storage.documents import read_recipe, specification_data

Document = dict[str, Any]
Arrays = Mapping[str, Array]

# The kinds of step that a learner of format 1 left, with its name.
LEARNERS = {kind: kind for kind in ("svm", "rvm", "elm", "network", "ensemble", "bag")}
LEARNERS["two_stage"] = "two-stage"
ROWS_TO_TELL_SCALING = 200


def migrated(document: Document, arrays: Arrays) -> Document:
    for version in range(document["version"], max(MIGRATIONS) + 1):
        MIGRATIONS[version](document, arrays)
    return document


def _from_format_1(document: Document, arrays: Arrays) -> None:
    """Format 1 had no specification, stored 1 / temperature, and found families by their names."""
    for step in _steps(document["classifier"], "calibrated"):
        step["parts"]["temperature"] = 1 / step["parts"].pop("sharpness")
    document["unproven"] = []
    names = {name: name for name, _, _ in document["layout"]}
    local = {name for name, _, is_local in document["layout"] if is_local}
    _name_blocks(document["classifier"], names, local)
    document["specification"] = specification_data(_derived_specification(document, arrays))


MIGRATIONS = {1: _from_format_1}  # each from its format to the next


def _steps(data: Any, *kinds: str) -> Iterator[Document]:
    """The stored steps of these kinds, parents first."""
    if isinstance(data, dict):
        if data.get("kind") in kinds:
            yield data
        data = list(data.get("parts", {}).values())
    if isinstance(data, list):
        for part in data:
            yield from _steps(part, *kinds)


def _name_blocks(step: Document, names: Mapping[str, str], local: Collection[str]) -> None:
    """Make each member of an ensemble a `part` that names its blocks in full.

    In format 1 a member was given the blocks `family/rest`, under the names `rest`. `names` leads
    from the names that `step` was given to the full ones.
    """
    kind, parts = step["kind"], step["parts"]
    if kind == "ensemble":
        for place, family in enumerate(parts["names"]):
            split = {full: name.partition("/") for name, full in names.items()}
            own = {rest: full for full, (first, _, rest) in split.items() if first == family}
            member = parts["members"][place]
            _name_blocks(member, own, local)
            named = {"names": list(own.values()), "inner": member}
            parts["members"][place] = {"kind": "part", "parts": named}
    elif kind == "bag":
        books = parts["codebooks"]["parts"]
        parts["codebooks"]["parts"] = {names[name]: books[name] for name in books}
        counts = {f"{b} {n}": f"{names[b]} {n}" for b in books for n in range(len(books[b]))}
        names = {name: names[name] for name in names if name not in books} | counts
    elif kind == "selected":
        names = {n: n for n in names if n in parts["columns"]["parts"] or n in local}
    if "inner" in parts:
        _name_blocks(parts["inner"], names, local)


def _derived_specification(document: Document, arrays: Arrays) -> Specification:
    """As much of how the model was trained as its fitted steps show."""

    def found(*kinds: str) -> list[Document]:
        return [step["parts"] for step in _steps(document["classifier"], *kinds)]

    roles = preset_of(document["recipe"] and read_recipe(document["recipe"])).roles
    learner = LEARNERS[next(_steps(document["classifier"], *LEARNERS))["kind"]]
    settings: dict[str, Any] = {"scaling": _scaling_method(_scaled_rows(document, arrays))}
    settings |= _shape(learner, found(learner.replace("-", "_"))[0], arrays, roles)
    for parts in found("selected"):
        settings["select"] = sum(map(len, rebuild(parts["columns"], arrays).values()))
    for parts in found("threshold"):
        classes = arrays[found("svm", "rvm", "elm", "network")[0]["classes"]["array"]]
        settings["sought"] = int(classes[parts["column"]])
    kernel = Kernel()
    if machines := found("svm", "rvm"):
        kernels = {rebuild(parts["kernel"], arrays) for parts in machines}
        kernel = kernels.pop()
        # A width suits only the columns that it was measured on, and adapting drops local blocks.
        if kernels or (kernel.kind.parameter == WIDTH and learner not in ("svm", "rvm")):
            kernel = Kernel(kernel.name)
        settings["multiclass"] = machines[0]["multiclass"]
    if len(costs := {parts["cost"] for parts in found("svm")}) == 1:
        settings["cost"] = costs.pop()
    return Specification(learner, settings, kernel, roles=roles)


def _shape(learner: str, parts: Document, arrays: Arrays, roles: BlockRoles) -> dict[str, Any]:
    """The settings that show in the arrays of a learner's own step."""
    if learner == "elm":
        return {"units": len(rebuild(parts["weights"], arrays))}
    if learner == "network":
        members = rebuild(parts["members"], arrays)
        return {"members": len(members), "width": members[0][0].shape[1]}
    if learner == "ensemble":
        plain = np.array([roles.weights.get(name, 1.0) for name in parts["names"]])
        is_plain = abs(rebuild(parts["weights"], arrays) - plain / plain.sum()).max() < 1e-14
        return {"rule": "sum" if is_plain else "weighted"}
    return {}


def _scaled_rows(document: Document, arrays: Arrays) -> Floats:
    """Some training rows, as the first learner in the model was given them."""
    tree = document["classifier"]
    scaled = next(_steps(tree, "scaled"))["parts"]
    for vectors in ("support_vectors", "relevance_vectors"):
        if vectors in scaled["inner"]["parts"]:
            return rebuild(scaled["inner"]["parts"][vectors], arrays)
    for retained in _steps(tree, "memory"):
        codes = retained["parts"]["codes"]["array"]
        x = rebuild(retained, {**arrays, codes: arrays[codes][:ROWS_TO_TELL_SCALING]}).rows()
        for selected in _steps(tree, "selected"):
            own = rebuild(selected["parts"]["columns"], arrays)
            widths = {name: len(names) for name, names, local in document["layout"] if not local}
            starts = dict(zip(widths, np.cumsum([0, *widths.values()]), strict=False))
            x = x[:, np.concatenate([starts[name] + own[name] for name in own])]
        return rebuild(scaled["scaling"], arrays)(x)
    return np.empty((0, 0))


def _scaling_method(scaled: Floats) -> str:
    """`unit` leaves no value below 0, and `midrange` none beyond ±1, apart from a stray few."""
    few = 0.05 * scaled.size
    if np.count_nonzero(scaled < -0.05) < few:
        return "unit"
    return "standard" if np.count_nonzero(abs(scaled) > 1.05) > few else "midrange"
