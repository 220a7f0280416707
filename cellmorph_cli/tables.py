"""Tables from a name to code that is imported only when it is used."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from cellmorph_cli.errors import CellmorphError


def look_up(table: Mapping[str, str], name: str, what: str) -> Any:
    """The `package.module` or `package.module:attribute` that `table` lists under `name`."""
    if name not in table:
        raise CellmorphError(f"no {what} is called '{name}'; there are {', '.join(table)}")
    return imported(table[name])


def imported(place: str) -> Any:
    path, _, attribute = place.partition(":")
    module = import_module(f"cellmorph_cli.{path}")
    return getattr(module, attribute) if attribute else module
