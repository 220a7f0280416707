"""The class that a model gives each cell, beside the cell's label."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cellmorph_cli.arrays import Flags, Floats, Integers
from cellmorph_cli.cells.classes import UNIDENTIFIED, belongs, table_order
from cellmorph_cli.report.counting.slides import Finding
from cellmorph_cli.report.verification.resampling import Bootstrap

Figures = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Compared:
    findings: Sequence[Finding]  # each with a label and a prediction
    names: Mapping[int, str]
    assessed: Collection[int]
    group_of: Mapping[int, int]

    @cached_property
    def members(self) -> tuple[Integers, Integers]:
        """The labels and the model's classes, as they are."""
        labels = [finding.cell.label for finding in self.findings]
        return np.array(labels), np.array([finding.counted_as for finding in self.findings])

    @cached_property
    def grouped(self) -> tuple[Integers, Integers]:
        """The same, with each group as one class."""
        labels, called = ([self.group_of.get(n, n) for n in each.tolist()] for each in self.members)
        return np.array(labels), np.array(called)

    @cached_property
    def classes(self) -> list[int]:
        return sorted(np.union1d(*self.grouped).tolist(), key=table_order)

    @cached_property
    def units(self) -> tuple[str, list[str]]:
        """What is taken to be independent, and each cell's one of those."""
        cells = [finding.cell for finding in self.findings]
        slides = [cell.slide or cell.database or "" for cell in cells]
        patients = [cell.patient or slide for cell, slide in zip(cells, slides, strict=True)]
        if len(set(patients)) > 1 and any(cell.patient for cell in cells):
            return "patient", patients
        if len(set(slides)) > 1:
            return "slide", slides
        return "cell", [str(cell.identity) for cell in cells]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap.of(self.units[1])

    def figures(self) -> Figures:
        (labels, called), bootstrap = self.grouped, self.bootstrap
        pairs = Counter(zip(labels.tolist(), called.tolist(), strict=True))
        members = [n for n in np.union1d(*self.members).tolist() if n in self.group_of]
        return {
            "cells": len(labels),
            **bootstrap.share(labels == called).named("agreement"),
            **bootstrap.estimate(self.kappas()).named("kappa"),
            **bootstrap.share(called == UNIDENTIFIED).named("unidentified"),
            **bootstrap.share(labels == called, called != UNIDENTIFIED).named("identified_right"),
            "grouped_by": self.units[0],
            "groups": len(set(self.units[1])),
            "per_class": [self._of_class(number, labels, called) for number in self.classes],
            "per_member": [self._of_member(n) for n in sorted(members, key=table_order)],
            "classes": self.classes,
            "confusion": [[pairs[row, column] for column in self.classes] for row in self.classes],
        }

    def kappas(self) -> Floats:
        """Cohen's (observed − chance) / (1 − chance), in each resample."""
        labels, called = self.grouped
        rows, columns = (self.bootstrap.totals(n[:, None] == self.classes) for n in self.grouped)
        cells = rows.sum(axis=1)
        chance = (rows * columns).sum(axis=1) / cells**2
        with np.errstate(invalid="ignore", divide="ignore"):
            return (self.bootstrap.totals(labels == called) / cells - chance) / (1 - chance)

    def minus(self, other: "Compared") -> Figures:
        """The differences from another model on the same cells, in the same resamples."""
        labels, bootstrap = self.grouped[0], self.bootstrap
        ours, theirs, every = self.grouped[1], other.grouped[1], np.ones(len(labels), bool)

        def change(name: str, wanted: Integers | int, among: Flags) -> Figures:
            return bootstrap.difference(ours == wanted, theirs == wanted, among).named(name)

        return {
            **change("agreement", labels, every),
            **bootstrap.estimate(self.kappas() - other.kappas()).named("kappa"),
            **change("unidentified", UNIDENTIFIED, every),
            "per_class": [
                {"class": n, "name": self.names[n], **change("sensitivity", n, labels == n)}
                for n in self.classes
                if n in labels and n != UNIDENTIFIED
            ],
        }

    def _of_member(self, number: int) -> Figures:
        """A cell that is labelled only with the member's group says nothing of the member."""
        labels, called = self.members
        group = self.group_of[number]
        return self._of_class(number, labels, called, labels != group) | {"group": group}

    def _of_class(
        self, number: int, labels: Integers, called: Integers, known: Flags | bool = True
    ) -> Figures:
        share, is_it, is_called = self.bootstrap.share, labels == number, called == number
        return {
            "class": number,
            "name": self.names[number],
            "cells": int(is_it.sum()),
            "assessed": bool(is_called.any())
            or any(belongs(n, number) for n in (UNIDENTIFIED, *self.assessed)),
            **share(is_called, is_it).named("sensitivity"),
            **share(~is_called, ~is_it & known).named("specificity"),
            **share(is_it, is_called & known).named("precision"),
            "called": [
                {"class": other, "name": self.names[other], "cells": cells}
                for other, cells in Counter(np.sort(called[is_it]).tolist()).most_common()
            ],
        }
