"""Any XML schema as cells: one XPath a field, read from TOML."""

from collections.abc import Iterator, Mapping
from typing import Any

from lxml import etree

from cellmorph_cli.errors import CellmorphError

FIELDS = (
    "image", "id", "class", "slide", "patient", "resolution",
    "left", "top", "width", "height", "right", "bottom",
)  # fmt: skip
_IN_WORDS = {
    str: "text in quotes",
    int: "a whole number without quotes",
    list: 'a list, such as ["images"]',
    dict: "a table, under the line [classes]",
}


class Schema:
    """`cell` selects one element a cell, and each field's XPath is evaluated from there."""

    def __init__(self, settings: Mapping[str, Any], source: str) -> None:
        self.source = source
        kinds = dict.fromkeys(("cell", *FIELDS), str)
        allowed: dict[str, type] = {**kinds, "origin": int, "folders": list, "classes": dict}
        for key, value in settings.items():
            if key not in allowed:
                raise CellmorphError(f"{source}: no key '{key}'; there are {', '.join(allowed)}")
            if not isinstance(value, allowed[key]):
                raise CellmorphError(f"{source}: '{key}' must be {_IN_WORDS[allowed[key]]}")
        if not {"cell", "image"} <= settings.keys():
            raise CellmorphError(f"{source}: a mapping needs the XPaths 'cell' and 'image'")
        self.origin: int = settings.get("origin", 0)
        self.folders = [str(folder) for folder in settings.get("folders", ["."])] or ["."]
        self.classes = {code: str(name) for code, name in settings.get("classes", {}).items()}
        self._cell = self._compile("cell", settings["cell"])
        self.fields = {
            key: self._compile(key, f"string({settings[key]})") for key in FIELDS if key in settings
        }

    def records(self, root: Any) -> Iterator[tuple[Any, dict[str, str]]]:
        """Each cell's element and fields."""
        try:
            elements = self._cell(root)
            if not isinstance(elements, list) or not all(map(etree.iselement, elements)):
                raise CellmorphError(f"{self.source}: the XPath 'cell' must select elements")
            for place, element in enumerate(elements, 1):
                record = {key: path(element) for key, path in self.fields.items()}
                record.setdefault("id", str(place))
                if (code := record.get("class", "").strip()) in self.classes:
                    record["class"] = self.classes[code]
                yield element, record
        except etree.XPathError as error:
            raise CellmorphError(
                f"{self.source}: an XPath cannot be evaluated ({error}); write no namespace prefix"
            ) from None

    def _compile(self, key: str, expression: str) -> Any:
        try:
            return etree.XPath(expression, smart_strings=False)
        except (etree.XPathError, ValueError) as error:
            raise CellmorphError(f"{self.source}: '{key}' is no XPath ({error})") from None


def read_mapping(path: str) -> Schema:
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            return Schema(tomllib.loads(file.read()), path)
    except ValueError as error:
        raise CellmorphError(f"{path}: not TOML in UTF-8 ({error})") from None
