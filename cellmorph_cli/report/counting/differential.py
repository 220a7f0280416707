"""The differential count of a slide, and the reasons to have it reviewed.

Which lines there are, what each adds up and when a slide is marked are data, a `Scheme`. The
review page gets the same data, and repeats only the arithmetic, in differential.js.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from scipy.special import betaincinv

from cellmorph_cli.cells.classes import BY_NUMBER, GROUP_OF, TABLE, UNIDENTIFIED
from cellmorph_cli.cells.stored_classes import table_classes
from cellmorph_cli.report.counting.thresholds import Thresholds

# Counted like classes, which are never negative.
UNLABELLED, SKIPPED = -1, -2

BLAST, ERYTHROBLAST = 11, 102
IMMATURE = (101, 9, 10, 132, 103, 104)
ATYPICAL = (7, 105, 107)  # and a laboratory's own classes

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
    classes: tuple[int, ...]
    limit: float  # per 100 white cells; a slide with more is marked
    reason: str  # `#` stands for the number of cells


class Scheme(NamedTuple):
    lines: list[Line]
    rules: list[Rule]
    least_cells: int
    too_few: str  # a reason
    nameable: list[int] | None  # the model's classes; None without a model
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
    names: Mapping[int, str], nameable: Collection[int] | None, thresholds: Thresholds
) -> Scheme:
    """`names` holds every class that may occur. Those outside the table are white cells."""
    now = {stored: entry.number for stored, entry in table_classes(names).items()}
    nameable = None if nameable is None else {now.get(number, number) for number in nameable}
    own = sorted(names.keys() - {*BY_NUMBER, *now}, key=lambda number: (names[number], number))
    lines = [
        *_white_lines(),
        *(Line(number, names[number], True) for number in own),
        *(Line(c.number, c.name, False) for c in TABLE if not c.white and c.number != UNIDENTIFIED),
        Line(UNIDENTIFIED, BY_NUMBER[UNIDENTIFIED].name, False),
        Line(UNLABELLED, "unlabelled", False, optional=True),
        Line(SKIPPED, "skipped image", False, optional=True),
    ]
    limits = {
        "blasts": ((BLAST,), thresholds.blasts),
        "immature cells": (IMMATURE, thresholds.immature),
        "atypical cells": ((*ATYPICAL, *own), thresholds.atypical),
        "erythroblasts": ((ERYTHROBLAST,), thresholds.erythroblasts),
        "unidentified cells": ((UNIDENTIFIED,), thresholds.unidentified),
        "unlabelled or skipped images": ((UNLABELLED, SKIPPED), thresholds.uncounted),
    }
    rules = []
    for what, (classes, limit) in limits.items():
        excess = f", more than {limit:g} per 100 white cells" if limit else ""
        rules.append(Rule(classes, limit, f"{what}: #{excess}"))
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


def differential(counts: Counter[int], scheme: Scheme) -> Differential:
    white = sum(counts[line.number] for line in scheme.lines if line.white and not line.members)
    figures = []
    for line in scheme.lines:
        classes = (line.number, *line.members)
        cells = sum(counts[number] for number in classes)
        if line.optional and not cells:
            continue
        if not (cells or _is_assessed(classes, scheme)):
            figures.append(Figures(line, None, None, None))
        elif not white:
            figures.append(Figures(line, cells, None, None))
        else:
            limits = binomial_limits(cells, white) if line.white else None
            figures.append(Figures(line, cells, 100 * cells / white, limits))
    review = []
    for rule in scheme.rules:
        cells = sum(counts[number] for number in rule.classes)
        if 100 * cells > rule.limit * white:
            review.append(rule.reason.replace("#", str(cells)))
    if white < scheme.least_cells:
        review.append(scheme.too_few.replace("#", str(white)))
    return Differential(white, figures, review + scheme.caveats)


def _is_assessed(classes: Collection[int], scheme: Scheme) -> bool:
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
