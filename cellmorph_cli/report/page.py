"""Put a page together as one file, from the parts in `web/`."""

from collections.abc import Sequence
from importlib.resources import files
from string import Template

from cellmorph_cli import __version__
from cellmorph_cli.files import write_lines


def write_page(
    path: str, name: str, scripts: Sequence[str] = (), package: str = __package__, **markup: str
) -> None:
    """Fill in NAME.html, from the `web/` of `package`.

    `markup` goes in as it is, so its text must already be escaped.
    """
    page = Template(_part(package, f"{name}.html")).substitute(
        style=_part(__package__, "page.css") + _part(package, f"{name}.css"),
        script="\n".join(_part(package, f"{script}.js") for script in scripts),
        version=__version__,
        **markup,
    )
    write_lines(path, [page])


def _part(package: str, name: str) -> str:
    return (files(package) / "web" / name).read_text("utf-8")
