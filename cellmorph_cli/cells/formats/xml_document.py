"""An XML file, parsed safely, and the lines of its elements."""

import os
import re
from functools import cached_property
from typing import Any

from lxml import etree

from cellmorph_cli.errors import CellmorphError

LARGEST_XML = 256 * 2**20
DEEPEST = 256
LAST_COUNTED_LINE = 65535  # by libxml2
SHORT_FILE = 3_000_000  # bytes; it cannot hold a text over libxml2's usual limit, 10 MB in UTF-8


class BrokenXmlError(CellmorphError):
    is_database = False  # as far as its beginning shows


class XmlDocument:
    """Without namespaces."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > LARGEST_XML:
                raise CellmorphError(f"{path}: larger than the limit of 256 MiB for XML; split it")
            self.path, self._data = path, file.read()
        # Lifting the limit on texts lifts those on entities and on depth too.
        huge = len(self._data) > SHORT_FILE and not self._holds(rb"<!ENTITY")
        self._settings = {"resolve_entities": False, "no_network": True, "huge_tree": huge}
        try:
            self.root = etree.fromstring(self._data, etree.XMLParser(**self._settings))
        except etree.XMLSyntaxError as error:
            raise self._broken(error.msg) from None
        if huge and self.root.xpath(f"boolean({'/*' * (DEEPEST + 1)})"):
            raise self._broken(f"a depth of more than {DEEPEST}")
        if self.root.xpath("boolean(//*[namespace-uri()])"):
            for element in self.root.iter(etree.Element):
                element.tag = element.tag.rpartition("}")[2]

    def refuse_entities(self) -> None:
        declared = self.root.getroottree().docinfo.internalDTD
        if declared is not None and declared.entities():
            raise CellmorphError(f"{self.path}: XML entities are not read; write their text out")

    def where(self, element: Any) -> str:
        counted = element.sourceline < LAST_COUNTED_LINE
        return f"{self.path}, line {element.sourceline if counted else self._lines[element]}"

    @cached_property
    def _lines(self) -> dict[Any, int]:
        parser, lines = etree.XMLPullParser(["start"], **self._settings), list[int]()
        for number, line in enumerate(re.split(rb"(?<=\n)", self._data), 1):
            parser.feed(line)
            lines += [number for _ in parser.read_events()]
        return dict(zip(self.root.iter(etree.Element), lines, strict=False))

    def _holds(self, pattern: bytes) -> bool:
        return bool(re.search(pattern, self._data.replace(b"\0", b"")))

    def _broken(self, cause: str) -> BrokenXmlError:
        broken = BrokenXmlError(f"{self.path}: broken XML ({cause}); repair or remove it")
        broken.is_database = self._holds(rb"<(\w+:)?(cells|annotation)\b")
        return broken
