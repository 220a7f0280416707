"""Put a page together as one file, from the parts in `web/`."""

import os
from collections.abc import Iterable, Sequence
from importlib.resources import files
from string import Template

from cellmorph_cli import __version__
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.files import check_outputs, write_lines


def check_page_path(path: str, inputs: Iterable[str | None]) -> None:
    """A page replaces only a page: `-o *.xml` must not cost a database."""
    check_outputs([path], inputs)
    if os.path.isfile(path) and os.path.getsize(path):
        with open(path, "rb") as file:
            is_page = path.lower().endswith((".html", ".htm")) or file.read(9) == b"<!doctype"
        if not is_page:
            raise CellmorphError(f"{path}: this file is not a page; choose another name")


def write_page(path: str, name: str, scripts: Sequence[str] = (), **markup: str) -> None:
    """Fill in NAME.html. `markup` goes in as it is, so its text must already be escaped."""
    page = Template(_part(f"{name}.html")).substitute(
        style=_part("page.css") + _part(f"{name}.css"),
        script="\n".join(_part(f"{script}.js") for script in scripts),
        version=__version__,
        **markup,
    )
    write_lines(path, [page])


def _part(name: str) -> str:
    return (files(__package__) / "web" / name).read_text("utf-8")
