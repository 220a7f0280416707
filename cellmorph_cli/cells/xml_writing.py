"""Cells as a native XML database."""

from collections.abc import Iterable, Mapping

from lxml import etree

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import FIRST_OWN_NUMBER, parse_class, whole_number
from cellmorph_cli.errors import CellmorphError


def class_attribute(label: int, name: str) -> str:
    """Text that reads back as `label`: the number, or the name of a laboratory's own class."""
    named = label >= FIRST_OWN_NUMBER and whole_number(name) is None
    return name if named and parse_class(name).number == label else str(label)


def native_xml(cells: Iterable[Cell], extras: Iterable[Mapping[str, object]] = ()) -> bytes:
    """`extras` gives further attributes for each cell in turn, such as `guess`."""
    root, further = etree.Element("cells"), iter(extras)
    for cell in cells:
        label = None if cell.label is None else class_attribute(cell.label, cell.name or "")
        stated = {"id": cell.id, "class": label, "image": cell.image, "slide": cell.slide}
        stated |= {"patient": cell.patient}
        attributes = {**stated, "resolution": cell.resolution, **next(further, {})}
        try:
            element = etree.SubElement(
                root, "cell", {key: str(v) for key, v in attributes.items() if v is not None}
            )
        except ValueError:
            raise CellmorphError(f"{cell.image}: XML cannot hold this name; rename it") from None
        if cell.box:
            etree.SubElement(element, "box", {k: str(v) for k, v in cell.box._asdict().items()})
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)
