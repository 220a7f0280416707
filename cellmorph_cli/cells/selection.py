"""`--only` and `--except`: which cells take part."""

import fnmatch
import glob
import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import GROUP_OF, parse_class
from cellmorph_cli.cells.identity import content_of, merge_copies
from cellmorph_cli.errors import CellmorphError, NoCellsError

log = logging.getLogger(__name__)

FIELDS = PATIENT, SLIDE, CLASS, IMAGE = "patient", "slide", "class", "image"
ONLY, EXCEPT = "--only", "--except"
UNLABELLED = "unlabelled"  # stands for the class of a cell that has none


class Patterns:
    """The globs that one option gives for one field. It remembers which of them have matched."""

    def __init__(self, option: str, field: str, texts: Sequence[str]) -> None:
        self.option, self.field, self.texts = option, field, texts
        self.unmatched = dict.fromkeys(texts)
        self._literal: dict[str, list[str]] = {}  # a long list of names must stay quick
        self._globs: list[tuple[str, int, re.Pattern[str]]] = []
        self._answers: dict[object, bool] = {}
        for text in texts:
            for meaning in map(_composed, self._meanings(text)):
                self._literal.setdefault(meaning, []).append(text)
                if glob.escape(meaning) != meaning:
                    pattern = re.compile(fnmatch.translate(meaning))
                    self._globs.append((text, meaning.count(os.sep) + 1, pattern))

    def _meanings(self, text: str) -> Iterator[str]:
        yield text.casefold() if self.field == CLASS else text
        if self.field == CLASS:
            with suppress(ValueError):
                yield str(parse_class(text).number)
        elif self.field != PATIENT and (os.sep in text or text == os.curdir):
            yield os.path.abspath(text)

    def allows(self, cell: Cell) -> bool:
        value = {
            PATIENT: cell.patient,
            SLIDE: cell.slide or cell.database,
            CLASS: (cell.label, cell.name),
            IMAGE: cell.image,
        }[self.field]
        if value not in self._answers:
            matched = self._matched_by(value)
            for text in matched:
                self.unmatched.pop(text, None)
            self._answers[value] = bool(matched) == (self.option == ONLY)
        return self._answers[value]

    def _matched_by(self, value: str | tuple[int | None, str | None] | None) -> list[str]:
        if isinstance(value, tuple):
            label, name = value
            whole = UNLABELLED if label is None else _composed((name or "").casefold())
            names = [whole] if label is None else [whole, *map(str, _with_group(label))]
            parts = [whole]
        elif value is None:
            return []
        else:
            whole = _composed(value)
            parts = [whole] if self.field == PATIENT else whole.split(os.sep)
            names = [os.sep.join(parts[start:]) for start in range(len(parts))]
        return [text for name in names for text in self._literal.get(name, ())] + [
            text
            for text, depth, pattern in self._globs
            if pattern.match(whole) or pattern.match(os.sep.join(parts[-depth:]))
        ]


@dataclass(frozen=True)
class Selection:
    """A cell must match a value of each field in `only`, and no value in `excepted`."""

    only: Sequence[tuple[str, str]] = ()  # field and glob
    excepted: Sequence[tuple[str, str]] = ()

    @classmethod
    def parse(cls, only: Iterable[str] = (), excepted: Iterable[str] = ()) -> Self:
        """From texts like `patient=P0*` and `image=@bad.txt`."""
        return cls(
            [pair for text in only for pair in _pairs(ONLY, text)],
            [pair for text in excepted for pair in _pairs(EXCEPT, text)],
        )

    def __bool__(self) -> bool:
        return bool(self.only or self.excepted)

    def __str__(self) -> str:
        return " ".join(f"{p.option} {p.field}={','.join(p.texts)}" for p in self._patterns)

    @cached_property
    def _patterns(self) -> list[Patterns]:
        return [
            Patterns(option, field, texts)
            for option, pairs in ((ONLY, self.only), (EXCEPT, self.excepted))
            for field in FIELDS
            if (texts := [text for named, text in pairs if named == field])
        ]

    def sets_aside(self, path: str) -> bool:
        """Whether `--except image=` names this file, which is then not to be opened."""
        return any(
            not each.allows(Cell(os.path.abspath(path)))
            for each in self._patterns
            if (each.option, each.field) == (EXCEPT, IMAGE)
        )

    def chosen(self, mentions: Sequence[Cell]) -> list[Cell]:
        """Each mention is judged by all that is known of its cell."""
        if not self:
            return list(mentions)
        passed = self._passing(mentions, _with_places(mentions), (PATIENT, SLIDE, IMAGE))
        if any(each.field == CLASS for each in self._patterns):
            opened = [cell for cell in mentions if not self.sets_aside(cell.image)]
            right = set(self._passing(opened, _with_merged_labels(opened), (CLASS,)))
            passed = [cell for cell in passed if cell in right]
        absent = "; ".join(_absent(each) for each in self._patterns if each.unmatched)
        if not passed:
            raise NoCellsError(absent or f"{ONLY} and {EXCEPT} leave no cell")
        if absent:
            log.warning("%s", absent)
        return passed

    def _passing(
        self, mentions: Sequence[Cell], known: Iterable[Cell], fields: Sequence[str]
    ) -> list[Cell]:
        patterns = [each for each in self._patterns if each.field in fields]
        # Every pattern sees every cell, or one might seem to match nothing.
        verdicts = ([each.allows(cell) for each in patterns] for cell in known)
        return [cell for cell, verdict in zip(mentions, verdicts, strict=True) if all(verdict)]


def _pairs(option: str, text: str) -> list[tuple[str, str]]:
    field, _, value = text.partition("=")
    if (field := field.strip().lower()) not in FIELDS or not value:
        raise CellmorphError(
            f"{option} takes FIELD=GLOB or FIELD=@FILE, not '{text}'; "
            f"FIELD is one of {', '.join(FIELDS)}"
        )
    if not value.startswith("@"):
        return [(field, value)]
    with open(value[1:], encoding="utf-8-sig", errors="surrogateescape") as file:
        values = [line.strip() for line in file if line.strip()]
    if any("\0" in line for line in values):
        raise CellmorphError(f"{value[1:]}: not text in UTF-8; save it so, with one value a line")
    if not values and option == ONLY:  # or everything would pass
        raise CellmorphError(f"{value[1:]}: it lists nothing, so {ONLY} would leave no cell")
    return [(field, line) for line in values]


def _composed(text: str) -> str:
    """A Mac may store the ü of a folder's name as two characters, which a keyboard types as one."""
    return unicodedata.normalize("NFC", text)


def _with_group(label: int) -> list[int]:
    return [label, GROUP_OF[label]] if label in GROUP_OF else [label]


def _with_places(mentions: Sequence[Cell]) -> Iterator[Cell]:
    """A mention that names no patient or slide takes that of another mention of its image."""
    patients = {cell.image: cell.patient for cell in mentions if cell.patient}
    slides = {cell.image: cell.slide for cell in mentions if cell.slide}
    for cell in mentions:
        patient, slide = patients.get(cell.image), slides.get(cell.image)
        yield cell._replace(patient=cell.patient or patient, slide=cell.slide or slide)


def _with_merged_labels(mentions: Sequence[Cell]) -> list[Cell]:
    """A review, or a copy in another folder, may overrule a mention's own label."""
    contents = {image: content_of(image) for image in {c.image for c in mentions if not c.content}}
    identified = [c._replace(content=c.content or contents[c.image]) for c in mentions]
    merged = {cell.identity: cell for cell in merge_copies(identified)}
    return [merged[cell.identity] for cell in identified]


def _absent(patterns: Patterns) -> str:
    first, *others = patterns.unmatched
    more = f", nor do {len(others)} more values" if others else ""
    if len(others) in range(1, 5):
        more = f", nor does {' or '.join(others)}"
    return f"{patterns.option} {patterns.field}={first} matches no cell{more}"
