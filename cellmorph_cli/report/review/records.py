"""Cells as the review page's script gets them, and as the XML that it saves."""

import json
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from lxml import etree

from cellmorph_cli.cells.classes import CellClass, belongs
from cellmorph_cli.cells.xml_writing import class_attribute, legible, native_xml
from cellmorph_cli.jobs.prediction import Prediction
from cellmorph_cli.report.counting.slides import Finding, Slide

LIKELIEST = 3  # classes, in the enlarged view

Record = dict[str, Any]
Place = tuple[str, tuple[str, ...]]  # a cell's image and box, as native XML spells them


def cell_record(finding: Finding, merge: Mapping[int, int]) -> Record:
    """`merge` holds the classes that the model takes as one."""
    cell, prediction = finding
    record: Record = {
        "id": None if cell.id is None else str(cell.id),  # may have more digits than a float
        "file": os.path.basename(cell.image),
        "resolution": cell.resolution,
        "label": cell.label,
        "start": finding.counted_as if cell.label is None else cell.label,
    }
    if prediction:
        label = None if cell.label is None else merge.get(cell.label, cell.label)
        guess = prediction.guess
        disputed = label is not None and not (belongs(guess, label) or belongs(label, guess))
        confidence = round(prediction.confidence, 4)
        record |= {"guess": guess, "confidence": confidence, "disputed": disputed}
        record["trusted"] = prediction.verdict == guess
    return record


def reasoning(prediction: Prediction | None, now: Mapping[int, CellClass]) -> Record:
    """Why the model said what it did. `now` holds its own classes that have joined the table."""
    if prediction is None:
        return {}
    likeliest = Counter(prediction.probabilities).most_common(LIKELIEST)
    return {
        "likeliest": [(now[n].number if n in now else n, round(p, 4)) for n, p in likeliest],
        "reason": prediction.reason,
    }


def attributes(finding: Finding) -> dict[str, object]:
    """What the saved file says of a cell, whether or not it is reviewed."""
    cell, prediction = finding
    return {
        "guess": prediction and prediction.guess,
        "confidence": prediction and round(prediction.confidence, 4),
        "previous": None if cell.label is None else class_attribute(cell.label, cell.name or ""),
    }


def unreviewed_xml(findings: Sequence[Finding], extras: Iterable[Mapping[str, object]]) -> str:
    return native_xml((cell._replace(label=None) for cell, _ in findings), extras).decode()


def with_remarks(xml: str, slides: Sequence[Slide]) -> str:
    """So that a count of the saved file marks a slide as the page did."""
    root = etree.fromstring(xml.encode())
    if all(slide.queued for slide in slides if slide.findings):
        root.set("queue", "resumed")
    for slide in slides:
        if slide.skipped:
            etree.SubElement(root, "skipped", slide=slide.name, count=str(slide.skipped))
    etree.indent(root)
    return str(etree.tostring(root, encoding="unicode"))


def placed_elements(xml: bytes) -> Iterator[tuple[Place, Any]]:
    """The cells of a file that a page carries or has saved. Other schemas have none."""
    root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False, no_network=True))
    for element in root.xpath("/cells/cell[@image]"):
        yield (element.get("image"), tuple(map(str, element.xpath("box/@*")))), element


def told_apart(keys: Iterable[Hashable]) -> Iterator[tuple[Hashable, int]]:
    """Each key with how often it has come, for one cell may be on several slides of a page."""
    seen = Counter[Hashable]()
    for key in keys:
        seen[key] += 1
        yield key, seen[key]


def page_json(value: Any) -> str:
    """Safe inside a <script> element, which only a `<` can end."""
    return json.dumps(_plain(value), separators=(",", ":")).replace("<", r"\u003c")


def _plain(value: Any) -> Any:
    """With named tuples as objects, and text that a browser can show."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return legible(value) if isinstance(value, str) else value
