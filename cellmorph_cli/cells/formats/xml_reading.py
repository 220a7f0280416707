"""Cells from XML databases: the native schema, Pascal VOC, or a user's mapping."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import MUNICH_CODES, parse_class, whole_number
from cellmorph_cli.cells.formats.listing import Listing, Remarks, Review, Skipped
from cellmorph_cli.cells.formats.mappings import Schema
from cellmorph_cli.cells.formats.numbers import number, parse_id, pixels
from cellmorph_cli.cells.formats.voc import read_voc
from cellmorph_cli.cells.formats.xml_document import XmlDocument
from cellmorph_cli.imaging.box import Box

log = logging.getLogger(__name__)

SIDES = ("left", "top", "width", "height")

Record = tuple[Any, Mapping[str, str]]  # a cell's element and fields


def read_xml(path: str, mapping: Schema | None = None) -> Listing | None:
    """None if the file is sound XML but no cell database. A faulty cell is named and skipped."""
    document = XmlDocument(path)
    root = document.root
    mapped = list(mapping.records(root)) if mapping else []
    if not mapped and root.tag not in ("annotation", "cells"):
        return None
    document.refuse_entities()
    if mapping and mapped:
        matched = [key for key in mapping.fields if any(r[key].strip() for _, r in mapped)]
        cells = _cells(document, mapped, mapping.origin, mapping.folders)
        return Listing(cells, matched=matched)
    if root.tag == "annotation":
        return read_voc(document)
    cells = _cells(document, _native_records(root), 0, ["."])
    is_review = root.xpath("boolean(@queue | cell[@review or @previous] | skipped)")
    review = Review(os.path.abspath(path), root.get("saved", ""), bool(root.get("queue")))
    remarks = Remarks.of(_white(root), _skipped(document), [review] * is_review)
    return Listing(cells, remarks=remarks)


def _white(root: Any) -> set[int]:
    """A review that does not say is taken to mean a white cell by each class that it gave."""
    given = "@review and not(@white) and not(@previous = @class)"
    white = set()
    for text in set(root.xpath(f"//cell[@white = 'yes' or {given}]/@class")):
        with suppress(ValueError):  # the cell itself has been reported
            white.add(parse_class(str(text)).number)
    return white


def _skipped(document: XmlDocument) -> Iterator[Skipped]:
    for element in document.root.iterchildren("skipped"):
        slide = element.get("slide") or document.root.get("slide") or os.path.abspath(document.path)
        if (count := whole_number(element.get("count", ""))) is None or count < 0:
            log.error("%s: <skipped> needs a count of images", document.where(element))
        else:
            yield Skipped(slide.strip(), count)


def _cells(
    document: XmlDocument, records: Iterable[Record], origin: int, folders: Sequence[str]
) -> list[Cell]:
    path = os.path.abspath(document.path)
    folders = [os.path.normpath(os.path.join(os.path.dirname(path), name)) for name in folders]
    cells: list[Cell] = []
    munich, ambiguous = False, []
    for element, record in records:
        try:
            cells.append(_cell(record, origin, folders, path))
        except ValueError as error:
            log.error("%s: %s", document.where(element), error)
            continue
        if (text := record.get("class")) == "PMO":
            ambiguous.append(len(cells) - 1)
        munich = munich or text in MUNICH_CODES
    label, name = parse_class("PMO", munich)[:2]
    for place in ambiguous:
        cells[place] = cells[place]._replace(label=label, name=name)
    return cells


def _native_records(root: Any) -> Iterator[Record]:
    shared = {key: root.get(key, "") for key in ("slide", "patient", "resolution")}
    for element in root.iter("cell"):
        record = shared.copy()
        record.update(element.items())
        for side in (*SIDES, "right", "bottom"):  # of a <cell>, these are unknown attributes
            record.pop(side, None)
        record["fault"] = ""
        for count, box in enumerate(element.iterchildren("box")):
            record.update({side: box.get(side, "") for side in SIDES})
            if count:
                record["fault"] = "a cell has one box; give each box a <cell> of its own"
            elif (len(box) or box.keys()) and set(box.keys()).isdisjoint(SIDES):
                record["fault"] = "a box needs the attributes left, top, width and height"
        yield element, record


def _cell(record: Mapping[str, str], origin: int, folders: Sequence[str], database: str) -> Cell:
    image, id_, label, slide, patient, resolution = [
        record.get(key, "").strip()
        for key in ("image", "id", "class", "slide", "patient", "resolution")
    ]
    if not image or record.get("fault"):
        raise ValueError(record.get("fault") or "the cell names no image")
    class_number, name = parse_class(label)[:2] if label else (None, None)
    return Cell(
        _locate(record["image"], folders),
        _box(tuple(map(record.get, (*SIDES, "right", "bottom"))), origin),
        parse_id(id_),
        class_number,
        name,
        slide or None,
        patient or None,
        _resolution(resolution) if resolution else None,
        database,
    )


def _locate(name: str, folders: Sequence[str]) -> str:
    name = name.strip().replace("\\", "/")
    if name.startswith("file:///"):
        from urllib.parse import unquote

        return os.path.normpath(unquote(name.removeprefix("file://"), errors="surrogateescape"))
    places = [os.path.normpath(os.path.join(folder, name)) for folder in folders]
    return next(filter(os.path.exists, places[:-1]), places[-1])


@lru_cache(maxsize=1024)
def _box(texts: tuple[str | None, ...], origin: int) -> Box | None:
    left, top, width, height, right, bottom = (pixels(text or "") for text in texts)
    if left is top is width is height is right is bottom is None:
        return None
    if left is not None and right is not None:
        width = right - left + 1
    if top is not None and bottom is not None:
        height = bottom - top + 1
    if left is None or top is None or width is None or height is None:
        raise ValueError("a box needs all of left, top, width and height")
    if width < 1 or height < 1:
        raise ValueError(f"a box of {width} × {height} pixels holds nothing")
    # Many tools that should count from 1 write 0 for the image's edge.
    width, height = width - (left == 0 < origin), height - (top == 0 < origin)
    return Box(left and left - origin, top and top - origin, width, height)


@lru_cache(maxsize=64)
def _resolution(text: str) -> float:
    if (value := number(text)) <= 0:
        raise ValueError(f"a resolution of {text} µm per pixel is impossible")
    return value
