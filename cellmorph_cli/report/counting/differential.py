"""The differential count of a slide, and the reasons to have it reviewed.

Which lines there are, what each adds up and when a slide is marked are data, a `Scheme`. The
review page gets the same data, and repeats only the arithmetic, in differential.js.
"""

import math
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from scipy.special import betaincinv

from cellmorph_cli.cells.classes import BY_NUMBER, GROUP_OF, TABLE, UNIDENTIFIED
from cellmorph_cli.cells.stored_classes import table_classes
from cellmorph_cli.cells.xml_writing import class_attribute, legible
from cellmorph_cli.report.counting.thresholds import Thresholds

# Counted like classes, which are never negative.
UNLABELLED, SKIPPED = -1, -2

BLAST, PROMONOCYTE, ERYTHROBLAST, SMUDGE_CELL = 11, 103, 102, 24
IMMATURE = (101, 9, 10, 132, 104)
ATYPICAL = (7, 105, 107)  # and a laboratory's own white cells

DENOMINATOR = (
    "Percentages are of the identified white cells, with exact binomial 95% limits. "
    "Everything else is outside that total, and given per 100 white cells."
)


class Line(NamedTuple):
    number: int
    name: str
    white: bool
    members: tuple[int, ...] = ()  # on a group's total, the other classes that it adds up
    indented: bool = False
    optional: bool = False  # shown only if it has cells


class Rule(NamedTuple):
    name: str
    classes: tuple[int, ...]
    limit: float  # per 100 white cells; a slide with more is marked
    # The parts of the reason. The first `#` in each stands for a figure.
    reason: str  # the number of cells
    excess: str = ""  # their rate, where there are white cells
    equivalents: tuple[int, ...] = ()  # classes that the name does not suggest
    including: str = ""  # the number of those, if there are any

    def is_broken(self, counts: Counter[int], white: int) -> bool:
        return 100 * sum(counts[number] for number in self.classes) > self.limit * white

    def worded(self, counts: Counter[int], white: int) -> str:
        cells = sum(counts[number] for number in self.classes)
        words = self.reason.replace("#", str(cells), 1)
        if equivalents := sum(counts[number] for number in self.equivalents):
            words += self.including.replace("#", str(equivalents))
        if white:  # a rate that is just over the limit must not be rounded down to it
            words += self.excess.replace("#", tenths(max(100 * cells / white, self.limit + 0.05)))
        return words


class Scheme(NamedTuple):
    lines: list[Line]
    rules: list[Rule]
    least_cells: int
    too_few: str  # a reason
    nameable: list[int] | None  # the classes that the model was seen to find; None without a model
    caveats: list[str]  # reasons that hold wherever the model has counted
    thresholds: str  # in words


class Figures(NamedTuple):
    line: Line
    cells: int | None  # None: not assessed
    per_100: float | None  # white cells; for a white cell, its percentage
    limits: tuple[float, float] | None


class Differential(NamedTuple):
    white_cells: int
    figures: list[Figures]
    review: list[str]


def make_scheme(
    names: Mapping[int, str], nameable: Collection[int] | None, thresholds: Thresholds,
    white: Collection[int] = (),
) -> Scheme:  # fmt: skip
    """`names` holds every class that may occur. Outside the table, only `white` are white cells."""
    now = {stored: entry.number for stored, entry in table_classes(names).items()}
    nameable = None if nameable is None else {now.get(number, number) for number in nameable}
    own = sorted(names.keys() - {*BY_NUMBER, *now}, key=lambda number: (names[number], number))
    inside, outside = [n for n in own if n in white], [n for n in own if n not in white]
    lines = [
        *_white_lines(),
        *(Line(number, names[number], True) for number in inside),
        *(Line(number, names[number], False) for number in outside),
        *(Line(c.number, c.name, False) for c in TABLE if not c.white and c.number != UNIDENTIFIED),
        Line(UNIDENTIFIED, BY_NUMBER[UNIDENTIFIED].name, False),
        Line(UNLABELLED, "unlabelled", False, optional=True),
        Line(SKIPPED, "skipped image", False, optional=True),
    ]
    limits = {
        "blasts": ((BLAST, PROMONOCYTE), thresholds.blasts),
        "immature cells": (IMMATURE, thresholds.immature),
        "atypical cells": ((*ATYPICAL, *inside), thresholds.atypical),
        "erythroblasts": ((ERYTHROBLAST,), thresholds.erythroblasts),
        "smudge cells": ((SMUDGE_CELL,), thresholds.smudge_cells),
        "unidentified cells": ((UNIDENTIFIED,), thresholds.unidentified),
        "unlabelled or skipped images": ((UNLABELLED, SKIPPED), thresholds.uncounted),
    }
    rules = [_rule(what, classes, limit) for what, (classes, limit) in limits.items()]
    rules += [_own_rule(number, names[number]) for number in outside]
    most = ", ".join(f"{limit:g} {what}" for what, (_, limit) in limits.items())
    blind = nameable is not None and BLAST not in nameable
    return Scheme(
        lines,
        rules,
        thresholds.white_cells,
        f"too few white cells: #, fewer than {thresholds.white_cells}",
        None if nameable is None else sorted(nameable),
        ["the model does not know blasts"] * blind,
        f"A slide needs review with fewer than {thresholds.white_cells} white cells, or with "
        f"more than these per 100 white cells: {most}.",
    )


def _rule(what: str, classes: tuple[int, ...], limit: float) -> Rule:
    excess = f", or # per 100 white cells, more than {limit:g}" if limit else ""
    rule = Rule(what, classes, limit, f"{what}: #", excess)
    if PROMONOCYTE in classes:  # the WHO classification counts them as blasts
        return rule._replace(equivalents=(PROMONOCYTE,), including=" (promonocytes: # of these)")
    return rule


def _own_rule(number: int, name: str) -> Rule:
    option = shlex.quote(class_attribute(number, name))
    remedy = f"if they are white cells, give --white-cell {option}"
    return Rule(name, (number,), 0, f"own class outside the total: # of {legible(name)}; {remedy}")


def _white_lines() -> Iterator[Line]:
    groups = set(GROUP_OF.values())
    for entry in TABLE:
        members = [other for other in TABLE if entry.group and other.group == entry.group]
        if entry.group is None and entry.white and entry.number not in groups:
            yield Line(entry.number, entry.name, True)
        elif entry.group is not None and entry == members[0]:
            group = BY_NUMBER[entry.group]
            yield Line(group.number, group.name, True, tuple(m.number for m in members))
            yield from (Line(m.number, m.name, True, indented=True) for m in members)
            name = f"{group.name}, not subtyped"
            yield Line(group.number, name, True, indented=True, optional=True)


def kind_of(line: Line) -> str:
    return "group total" if line.members else "white cell" if line.white else "other"


def white_cells(counts: Counter[int], scheme: Scheme) -> int:
    return sum(counts[line.number] for line in scheme.lines if line.white and not line.members)


def differential(counts: Counter[int], scheme: Scheme) -> Differential:
    white = white_cells(counts, scheme)
    figures = []
    for line in scheme.lines:
        classes = (line.number, *line.members)
        cells = sum(counts[number] for number in classes)
        if line.optional and not cells:
            continue
        if not (cells or is_assessed(classes, scheme)):
            figures.append(Figures(line, None, None, None))
        elif not white:
            figures.append(Figures(line, cells, None, None))
        else:
            limits = binomial_limits(cells, white) if line.white else None
            figures.append(Figures(line, cells, 100 * cells / white, limits))
    review = [rule.worded(counts, white) for rule in scheme.rules if rule.is_broken(counts, white)]
    if white < scheme.least_cells:
        review.append(scheme.too_few.replace("#", str(white)))
    return Differential(white, figures, review + scheme.caveats)


def is_assessed(classes: Collection[int], scheme: Scheme) -> bool:
    return scheme.nameable is None or not {UNIDENTIFIED, *scheme.nameable}.isdisjoint(classes)


def binomial_limits(k: int, n: int) -> tuple[float, float]:
    """The percentages at which k or more, and k or fewer, of n have probability 2.5%.

    Clopper and Pearson (1934).
    """
    low = betaincinv(k, n - k + 1, 0.025) if k else 0
    high = betaincinv(k + 1, n - k, 0.975) if k < n else 1
    return 100 * float(low), 100 * float(high)


def tenths(value: float) -> str:
    """Halves round up, as on the page; Python would print 6.25 as 6.2."""
    return f"{math.floor(10 * value + 0.5) / 10:.1f}"
