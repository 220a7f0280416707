from typing import TYPE_CHECKING, Any

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import Command, command
from cellmorph_cli.report.text import aligned

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases

ALL = "all"


class TakesMinusOne(Command):
    """click would read the class -1 as an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [ALL if word == "-1" else word for word in args])


@command(
    "extractcellinfo",
    cls=TakesMinusOne,
    example="extractcellinfo -1 .\nextractcellinfo eosinophil /archive --json",
)
@click.argument("wanted", metavar="CLASS|-1")
@options.json_option
@options.database_options()
def extractcellinfo(wanted: str, databases: "Databases", as_json: bool) -> None:
    """Print the count, size and resolution of the cells, by class.

    CLASS is a number or a name, or -1 for all. Sizes are of boxes, else of images, in pixels.
    """
    from cellmorph_cli.cells.identity import identify
    from cellmorph_cli.cells.inventory import inventory

    number = None if wanted == ALL else options.class_number(wanted)
    figures = inventory(identify(databases.mentions()), number)
    if as_json:
        import json

        print(json.dumps(figures))
        return
    rows = [["class", "name", "cells", "width", "height", "µm per pixel"]]
    for entry in figures.pop("classes"):
        spreads = [_spread(entry[key]) for key in ("width", "height", "resolution")]
        rows.append([entry["class"], entry["name"], entry["cells"], *spreads])
    print(aligned(rows, left=[1]))
    print(", ".join(f"{count} {what}" for what, count in figures.items()))


def _spread(figures: dict[str, Any] | None) -> str:
    if figures is None:
        return "-"
    mean = f"{figures['mean']:.4g}"
    return (
        mean if figures["min"] == figures["max"] else f"{mean} ({figures['min']}-{figures['max']})"
    )
