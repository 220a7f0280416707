"""What `predict` says of labelled cells, and the feature files that the blood benchmarks share."""

import json
import os
from pathlib import Path

import numpy as np
from harness import DATA, run

from cellmorph_cli import api
from cellmorph_cli.cells.classes import GROUP_OF

MORE = Path(os.environ.get("CELLMORPH_MORE_DATA") or DATA.parents[1] / "more-data").resolve()
KEPT = Path(__file__).parents[1] / "build" / "features"  # between runs, for they take minutes
BLAST, SMUDGE, MATURE = 11, 24, (1, 6, 2, 3, 4, 7, 5)

grouped = np.vectorize(lambda label: GROUP_OF.get(label, label))


def features(source: Path, name: str) -> Path:
    KEPT.mkdir(parents=True, exist_ok=True)
    if not (path := KEPT / f"{name}.data").exists():
        api.extract(source, output=path)
    return path


class Outcome:
    """The columns of `predict`, for the labelled cells if any are. A group counts as one class."""

    def __init__(self, *arguments: object) -> None:
        printed = run("predict", "-q", "--json", *arguments).output
        rows = list(map(json.loads, printed.splitlines()))
        rows = [row for row in rows if row["label"] is not None] or rows
        self.labels, self.guesses, self.classes, self.patients = (
            np.array([row[key] for row in rows]) for key in ("label", "guess", "class", "patient")
        )
        self.groups = grouped(self.labels)
        self.right, self.trusted = grouped(self.guesses) == self.groups, self.classes != 0

    def recall(self, group: int) -> float:
        return self.right[self.groups == group].mean()

    def balanced_accuracy(self) -> float:
        return np.mean([self.recall(group) for group in np.unique(self.groups)])
