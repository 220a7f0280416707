"""Cells as a native XML database."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from lxml import etree

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import BY_PREFIX, own_number, whole_number

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def legible(text: str) -> str:
    """With what XML cannot hold spelled out: control characters, and bytes that are not UTF-8."""
    return _NOT_IN_XML.sub(
        lambda match: match[0].encode("unicode_escape").decode().replace(r"\udc", r"\x"), text
    )


def class_attribute(label: int, name: str) -> str:
    """Text that reads back as `label`: the number, or the name of a laboratory's own class."""
    plain = whole_number(name) is None and name.strip().upper() not in BY_PREFIX
    return name if plain and name == legible(name) and own_number(name) == label else str(label)


def _image_attribute(path: str) -> str:
    """The path itself, or a `file:` URI where the path would not read back."""
    plain = path == legible(path).strip() and "\\" not in path
    return path if plain else Path(path).absolute().as_uri()


def native_xml(cells: Iterable[Cell], extras: Iterable[Mapping[str, object]] = ()) -> bytes:
    """`extras` gives further attributes for each cell in turn, such as `guess`."""
    root, further = etree.Element("cells"), iter(extras)
    for cell in cells:
        label = None if cell.label is None else class_attribute(cell.label, cell.name or "")
        stated = {"id": cell.id, "class": label, "image": _image_attribute(cell.image)}
        stated |= {"slide": cell.slide, "patient": cell.patient}
        attributes = {**stated, "resolution": cell.resolution, **next(further, {})}
        element = etree.SubElement(
            root, "cell", {key: legible(str(v)) for key, v in attributes.items() if v is not None}
        )
        if cell.box:
            etree.SubElement(element, "box", {k: str(v) for k, v in cell.box._asdict().items()})
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)
