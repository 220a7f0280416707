"""The table of patients' outcomes, as a spreadsheet saves it.

Its delimiter, its header and its column of patients are all found by one clue: where the names of
the patients that have cells stand.
"""

import csv
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from cellmorph_cli.cells.classes import normalised, whole_number
from cellmorph_cli.errors import CellmorphError, listed

log = logging.getLogger(__name__)

DELIMITERS = ",;\t|"
PATIENT_TITLE = re.compile(
    r"(patient|pat|pt|subject|case|participant|donor|sample|study) ?(id|no|nr|number|name|code|#)?"
    r"|id|pid|mrn|name"
)
OUTCOME_TITLES = {"outcome", "diagnosis"}, {"label", "class", "disease", "group", "response"}
MISSING = {"", "na", "n a", "#n a", "nan", "null", "?", "unknown"}  # as `normalised` spells them


class Outcomes(NamedTuple):
    path: str
    column: str
    of: dict[str, str]  # by patient, as the cells name them
    without_cells: list[str]  # as the table names them
    without_outcome: list[str]


class Table(NamedTuple):
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]  # beneath the titles, all of their length
    key: int  # the column of patients


class Patients:
    """Finds the patient that a table's entry means, though it be spelled a little otherwise."""

    def __init__(self, names: Collection[str]) -> None:
        spellings: tuple[Callable[[str], Hashable], ...] = str.strip, normalised, _parts
        self.indexes = [(spelling, _index(names, spelling)) for spelling in spellings]
        self.by_number = _index(names, lambda name: tuple(filter(str.isdecimal, _parts(name))))

    def __call__(self, text: str) -> str | None:
        for spelling, index in self.indexes:
            if spelling(text) in index:
                return index[spelling(text)]
        return None if whole_number(text) is None else self.by_number.get(_parts(text))


def _parts(name: str) -> tuple[str, ...]:
    """Its words and numbers: `Patient_07` is `patient 7`, and `007` is `7.0`."""
    number = whole_number(name)
    parts = re.findall(r"\d+|[^\W\d_]+", normalised(name if number is None else str(number)))
    return tuple(part.lstrip("0") or "0" if part.isdecimal() else part for part in parts)


def _index(names: Collection[str], spelling: Callable[[str], Hashable]) -> dict[Hashable, str]:
    """Without the spellings that two patients share."""
    counts = Counter(map(spelling, names))
    return {key: name for name in names if (key := spelling(name)) and counts[key] == 1}


def read_outcomes(
    path: str, patients: Collection[str], column: str | None = None, key: str | None = None
) -> Outcomes:
    """`column` and `key` are the titles of the outcomes and of the patients, if they are given."""
    find = Patients(patients)
    table = _find_table(path, find, key)
    if table is None:
        raise CellmorphError(
            f"{path}: no column{f' called {key!r}' if key else ''} names the cells' patients, such "
            f"as '{min(patients)}'; give a table with a title above each column, name the "
            "patients' with --patient-column, or take other names from the paths with --patient"
        )
    rows = [row for row in table.rows if row[table.key] and row != table.titles]
    place = _outcome_column(path, table._replace(rows=rows), column)
    if damaged := [
        text for row in rows for text in (row[table.key], row[place]) if "\ufffd" in text
    ]:
        raise CellmorphError(f"{path}: '{damaged[0]}' is not Unicode; save the table as CSV UTF-8")

    found: dict[str, str] = {}
    strangers = []
    for row, outcome in zip(rows, _unified([row[place] for row in rows]), strict=True):
        if (patient := find(row[table.key])) is None:
            strangers.append(row[table.key])
        elif outcome and found.setdefault(patient, outcome) != outcome:
            raise CellmorphError(
                f"{path}: {patient} is listed as both '{found[patient]}' and '{outcome}'; keep one"
            )
    strangers, lacking = list(dict.fromkeys(strangers)), sorted(set(patients) - found.keys())
    if strangers:
        log.warning("%s: left out, as they have no cells: %s", path, listed(strangers))
    if lacking:
        log.warning("%s gives no outcome for %s", path, listed(lacking))
    return Outcomes(path, table.titles[place], found, strangers, lacking)


def _find_table(path: str, find: Patients, key: str | None) -> Table | None:
    with open(path, "rb") as file:
        data = file.read()
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise CellmorphError(f"{path}: not text; if it is a workbook, save the sheet as CSV UTF-8")
    if not text.strip():
        raise CellmorphError(f"{path}: the file is empty; list the patients and their outcomes")
    try:
        tables = [table for each in DELIMITERS for table in _tables(_rows(text, each), find, key)]
    except csv.Error as error:
        raise CellmorphError(f"{path}: not a table ({error}); save it as CSV UTF-8") from None
    return _likeliest(path, tables, find) if tables else None


def _likeliest(path: str, tables: Sequence[Table], find: Patients) -> Table:
    def merit(table: Table) -> tuple[int, bool]:
        in_words = {row[table.key] for row in table.rows if whole_number(row[table.key]) is None}
        return len(set(map(find, in_words)) - {None}), _is_patient_title(table.titles[table.key])

    best = max(tables, key=lambda table: (merit(table), len(table.titles)))
    for rival in tables:
        is_equal = rival.titles == best.titles and merit(rival) == merit(best)
        if is_equal and any(find(row[rival.key]) != find(row[best.key]) for row in best.rows):
            raise CellmorphError(
                f"{path}: both '{best.titles[best.key]}' and '{best.titles[rival.key]}' could "
                "name the patients; give one with --patient-column"
            )
    return best


def _rows(text: str, delimiter: str) -> list[tuple[str, ...]]:
    """All of one length, without blank rows, blank columns and stray spaces."""
    lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = [[" ".join(field.split()) for field in line] for line in lines]
    columns = filter(any, zip_longest(*filter(any, rows), fillvalue=""))
    return list(zip(*columns, strict=True))


def _is_patient_title(text: str) -> bool:
    return bool(PATIENT_TITLE.fullmatch(normalised(text)))


def _tables(rows: Sequence[Sequence[str]], find: Patients, key: str | None) -> Iterator[Table]:
    """One for each column that may be the patients'."""
    for place in range(len(rows[0]) if rows else 0):
        matches = [number for number, row in enumerate(rows) if find(row[place])]
        if not matches:
            continue
        # A line that only gives the sheet's title has one field, or fewer than the header.
        above = [n for n in range(matches[0]) if sum(map(bool, rows[n])) > 1]
        titled = [n for n in above if _is_patient_title(rows[n][place])]
        widest = max(above, key=lambda n: sum(map(bool, rows[n])), default=None)
        header = titled[-1] if titled else widest
        if header is None:
            titles: Sequence[str] = [f"column {n + 1}" for n in range(len(rows[0]))]
            table = Table(titles, rows[matches[0] :], place)
        else:
            table = Table(rows[header], rows[header + 1 :], place)
        if key is None:  # ages and row numbers can look like patients' numbers
            in_words = any(whole_number(rows[n][place]) is None for n in matches)
            is_plausible = bool(titled or in_words or (place == 0 and table.titles[0]))
        else:
            is_plausible = normalised(table.titles[place]) == normalised(key)
        if is_plausible:
            yield table


def _outcome_column(path: str, table: Table, title: str | None) -> int:
    others = [place for place in range(len(table.titles)) if place != table.key]
    if not others:
        raise CellmorphError(f"{path}: it has only the patients; add a column of outcomes")

    def called(titles: Collection[str]) -> list[int]:
        return [place for place in others if normalised(table.titles[place]) in titles]

    def has_few_values(place: int) -> bool:
        values = set(_unified([row[place] for row in table.rows])) - {None}
        return 2 <= len(values) <= len(table.rows) / 2

    if title is None:
        few = list(filter(has_few_values, others))
        places = next(filter(None, (*map(called, OUTCOME_TITLES), few, others)))
        trouble = "several columns could be the outcome"
    else:
        places = called([normalised(title)])
        trouble = f"{len(places) or 'no'} columns are called '{title}'"
    if len(places) != 1:
        titles = listed([table.titles[place] for place in others if table.titles[place]])
        raise CellmorphError(f"{path}: {trouble}; give --column with one of {titles}")
    return places[0]


def _unified(texts: Sequence[str]) -> list[str | None]:
    """One spelling for each outcome, its commonest, and None for a missing one."""
    missing = MISSING if "+" in texts else {*MISSING, "-"}
    spellings: dict[str | int, str] = {}
    for text, _ in Counter(sorted(texts)).most_common():
        spellings.setdefault(outcome_key(text), text)
    return [None if normalised(t) in missing else spellings[outcome_key(t)] for t in texts]


def outcome_key(text: str) -> str | int:
    """Equal for `APL` and `apl`, and for `1` and `1.0`. Signs count: `NPM1-` is not `NPM1`."""
    number = whole_number(text)
    return text.strip().casefold() if number is None else number
