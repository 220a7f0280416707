"""Cells from XML databases: the native schema, Pascal VOC, or a user's mapping."""

import logging
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import parse_class, whole_number
from cellmorph_cli.cells.formats.mappings import PASCAL_VOC, Schema
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.box import Box

log = logging.getLogger(__name__)

LARGEST_XML = 256 * 2**20
SIDES = ("left", "top", "width", "height")


class Listing(NamedTuple):
    cells: list[Cell]
    mapped: bool = False  # read through the user's mapping
    review: bool = False  # saved by the review page


class BrokenXmlError(CellmorphError):
    is_database = False  # as far as its beginning shows


def read_xml(path: str, mapping: Schema | None = None) -> Listing | None:
    """None if the file is sound XML but no cell database. A faulty cell is named and skipped."""
    root = _parse(path)
    origin, folders = 0, ["."]
    records: Any
    mapped = list(mapping.records(root)) if mapping else []
    if mapping and mapped:
        records, origin, folders = mapped, mapping.origin, mapping.folders
    elif root.tag == "annotation":
        records, origin, folders = PASCAL_VOC.records(root), PASCAL_VOC.origin, PASCAL_VOC.folders
    elif root.tag == "cells":
        records = _native_records(root)
    else:
        return None
    declared = root.getroottree().docinfo.internalDTD
    if declared is not None and declared.entities():
        raise CellmorphError(f"{path}: XML entities are not read; write their text out")
    path = os.path.abspath(path)
    folders = [os.path.normpath(os.path.join(os.path.dirname(path), name)) for name in folders]
    cells = []
    for line, record in records:
        try:
            cells.append(_cell(record, origin, folders, path))
        except ValueError as error:
            log.error("%s, line %s: %s", path, line, error)
    review = root.xpath("boolean(/cells/cell[@review or @previous])")
    return Listing(cells, bool(mapped), review)


def _parse(path: str) -> Any:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > LARGEST_XML:
            raise CellmorphError(f"{path}: larger than the limit of 256 MiB for XML; split it")
        data = file.read()
    try:
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError as error:
        broken = BrokenXmlError(f"{path}: broken XML ({error.msg}); repair or remove it")
        broken.is_database = bool(
            re.search(rb"<(\w+:)?(cells|annotation)\b", data.replace(b"\0", b""))
        )
        raise broken from None
    if root.xpath("boolean(//*[namespace-uri()])"):
        for element in root.iter(etree.Element):
            element.tag = element.tag.rpartition("}")[2]
    return root


def _native_records(root: Any) -> Iterator[tuple[int, dict[str, str]]]:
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
        yield element.sourceline, record


def _cell(record: Mapping[str, str], origin: int, folders: Sequence[str], database: str) -> Cell:
    image, id_, label, slide, patient, resolution = [
        record.get(key, "").strip()
        for key in ("image", "id", "class", "slide", "patient", "resolution")
    ]
    if not image or record.get("fault"):
        raise ValueError(record.get("fault") or "the cell names no image")
    number, name = parse_class(label)[:2] if label else (None, None)
    return Cell(
        _locate(record["image"], folders),
        _box(tuple(map(record.get, (*SIDES, "right", "bottom"))), origin),
        parse_id(id_),
        number,
        name,
        slide or None,
        patient or None,
        _resolution(resolution) if resolution else None,
        database,
    )


def parse_id(text: str) -> int | str | None:
    number = whole_number(text)
    return (text or None) if number is None else number


def _locate(name: str, folders: Sequence[str]) -> str:
    name = name.strip().replace("\\", "/")
    if name.startswith("file:///"):
        return os.path.normpath(unquote(name.removeprefix("file://"), errors="surrogateescape"))
    places = [os.path.normpath(os.path.join(folder, name)) for folder in folders]
    return next(filter(os.path.exists, places[:-1]), places[-1])


@lru_cache(maxsize=1024)
def _box(texts: tuple[str | None, ...], origin: int) -> Box | None:
    left, top, width, height, right, bottom = (_pixels(text or "") for text in texts)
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


@lru_cache(maxsize=8192)
def _pixels(text: str) -> int | None:
    if re.fullmatch(r"\s*[1-9]\d{0,2},\d{3}\s*", text):
        raise ValueError(f"the comma in '{text}' may mark thousands or decimals; leave it out")
    return round(_number(text)) if text.strip() else None


@lru_cache(maxsize=64)
def _resolution(text: str) -> float:
    if (value := _number(text)) <= 0:
        raise ValueError(f"a resolution of {text} µm per pixel is impossible")
    return value


def _number(text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e9:
        raise ValueError(f"'{text}' is not a usable number")
    return value
