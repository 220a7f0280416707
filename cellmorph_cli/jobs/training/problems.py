"""From the classes that a user names to the problem that is trained."""

import logging
from collections.abc import Sequence
from dataclasses import replace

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
from cellmorph_cli.recipes.presets.catalogue import preset_of
from cellmorph_cli.storage.features import Features

log = logging.getLogger(__name__)


def make_problem(
    name: str | None, merges: Sequence[str], drops: Sequence[str], features: Features
) -> Problem:
    """`merges` are like `1,band neutrophil=30`, and `drops` like `21,smudge cell`."""
    if name not in (None, *PROBLEMS):
        raise CellmorphError(f"no problem is called '{name}'; there are {', '.join(PROBLEMS)}")
    problem, names = PROBLEMS[name or "primary"], {}
    blood = preset_of(features.recipe).blood_labels
    if not blood and name == "simplified":
        raise CellmorphError("labels in libSVM text have no blood meaning; use tolibsvm -d 2")
    stored = {name.casefold(): label for label, name in class_names(features.cells).items()}

    def number(text: str, new: bool = False) -> int:
        for label in (whole_number(text), stored.get(text.strip().casefold())):
            if label is not None:
                return label
        if blood and text.strip():
            label, name, *_ = parse_class(text)
            if new or label in BY_NUMBER or label in stored.values():
                names[label] = name
                return label
        raise CellmorphError(f"{features.path} has no class '{text}'")

    def members(text: str) -> list[int]:
        """A group that no cell is labelled with stands for its members."""
        label, present = number(text), set(map(problem.relabel, stored.values()))
        if label in present or label in stored.values():
            return [label]
        found = [other for other in stored.values() if blood and belongs(other, label)]
        if not found:
            log.warning("%s has no cell of class %s", features.path, text.strip())
        return [label, *found]

    for text in merges:
        sources, equals, target = text.partition("=")
        if not equals:
            raise CellmorphError(f"--merge takes CLASS,CLASS=CLASS, not '{text}'")
        merged = number(target, new=True)
        if not (0 if blood else -LARGEST_NUMBER) <= merged <= LARGEST_NUMBER:
            raise CellmorphError(f"--merge: {merged} cannot be the number of a class")
        labels = [label for source in sources.split(",") for label in members(source)]
        problem = problem.then_merge(dict.fromkeys(labels, merged))
    dropped = frozenset(m for text in drops for part in text.split(",") for m in members(part))
    return replace(problem, drop=dropped, names=names)
