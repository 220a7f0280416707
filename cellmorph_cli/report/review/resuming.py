"""A page that is made from a saved review goes on where that review stopped."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import parse_class
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.report.counting.slides import Finding
from cellmorph_cli.report.review.records import Place, attributes, placed_elements, unreviewed_xml


class Decision(NamedTuple):
    number: int
    review: str  # "confirmed" or "moved"


class Resumed(NamedTuple):
    finding: Finding  # with the label that the cell had before any review
    decision: Decision | None
    attributes: Mapping[str, object]  # to save again


def resume(findings: Sequence[Finding]) -> Iterator[Resumed]:
    """A cell that no saved review lists stays as it is."""
    databases = {cell.database for cell, _ in findings if cell.database}
    saved = {database: _saved_cells(database) for database in databases}
    places = placed_elements(unreviewed_xml(findings, ()).encode())
    for finding, (place, _) in zip(findings, places, strict=True):
        yield _resumed(finding, saved.get(finding.cell.database or "", {}).get(place, {}))


def _saved_cells(path: str) -> dict[Place, Mapping[str, str]]:
    """Where a cell is listed twice, the mention that was reviewed counts."""
    try:
        listed = list(placed_elements(Path(path).read_bytes()))
    except etree.XMLSyntaxError:  # a database of another format, which no page has saved
        return {}
    except OSError:  # one that only a feature file remembers
        return {}
    listed.sort(key=lambda pair: "review" in pair[1].attrib)
    return {place: dict(element.attrib) for place, element in listed}


def _resumed(finding: Finding, saved: Mapping[str, str]) -> Resumed:
    cell, prediction = finding
    decision = None
    if cell.label is not None:
        if saved.get("review") not in ("confirmed", "moved"):  # a label like any other
            return Resumed(finding, None, attributes(finding))
        decision = Decision(cell.label, saved["review"])
    finding = Finding(_with_label(cell, saved.get("previous", "").strip()), prediction)
    stated = attributes(finding)
    if decision or not prediction:  # the guess that was judged, or the only one there is
        stated |= {key: saved.get(key) for key in ("guess", "confidence")}
    return Resumed(finding, decision, stated)


def _with_label(cell: Cell, text: str) -> Cell:
    try:
        label, name = parse_class(text)[:2] if text else (None, None)
    except ValueError as error:
        raise CellmorphError(f"{cell.database}: {error}; correct that `previous`") from None
    return cell._replace(label=label, name=name)
