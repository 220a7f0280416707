"""The parts of a page of figures, which `verify` and `train --report` share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lxml import html
from lxml.builder import ElementMaker

from cellmorph_cli.report.page import write_page

E = ElementMaker()
Element = Any


def write_sheet(path: str, title: str, subject: str, sections: Iterable[Element]) -> None:
    parts = {"title": [E.title(title)], "heading": [E.h1(title), E.span(subject)], "main": sections}
    markup = {
        name: "".join(html.tostring(element, encoding="unicode") for element in elements)
        for name, elements in parts.items()
    }
    write_page(path, "sheet", ("sheet",), __package__, **markup)


def section(title: str, about: str, *content: Element, wide: bool = False) -> Element:
    return E.section(E.h2(title), note(about), *content, {"class": "wide"} if wide else {})


def note(text: str) -> Element:
    return E.p(text, {"class": "note"})


def definitions(values: Mapping[str, str], kind: str) -> Element:
    return E.dl(*(E.div(E.dt(name), E.dd(text)) for name, text in values.items()), {"class": kind})


def table(rows: Sequence[Sequence[str]], **attributes: str) -> Element:
    """The first row and the first column hold names."""
    head = E.thead(E.tr(*(E.th(name, scope="col") if name else E.td() for name in rows[0])))
    body = (E.tr(E.th(name, scope="row"), *map(E.td, values)) for name, *values in rows[1:])
    return E.table(head, E.tbody(*body), {"class": "figures"}, **attributes)
