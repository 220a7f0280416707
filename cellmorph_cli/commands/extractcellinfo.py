from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import Command, command
from cellmorph_cli.report.text import aligned

if TYPE_CHECKING:
    from cellmorph_cli.cells.cell import Cell
    from cellmorph_cli.cells.databases import Databases

ALL = "all"


class TakesMinusOne(Command):
    """click would read the class -1 as an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [ALL if word == "-1" else word for word in args])


@command(
    "extractcellinfo",
    cls=TakesMinusOne,
    example="extractcellinfo -1 .\nextractcellinfo eosinophil /archive --check --json",
)
@click.argument("wanted", metavar="CLASS|-1")
@click.option("--check", is_flag=True, help="Decode every image, to find damage inside a file too.")
@click.option(
    "--preset", metavar="NAME", callback=options.known_preset,
    help="Also try this preset on every cell, to find all that cellfeatures will skip.",
)  # fmt: skip
@options.json_option
@options.jobs_option
@options.database_options()
def extractcellinfo(
    wanted: str, databases: "Databases", check: bool, preset: str | None, as_json: bool,
    jobs: int | None,
) -> None:  # fmt: skip
    """Print the count, size and resolution of the cells by class, then faults and patients.

    CLASS is a number or a name, or -1 for all. Sizes are of boxes, else of images, in pixels.
    Cells whose file is missing or cut short, or whose box leaves its image, are named and skipped.
    """
    from cellmorph_cli.cells.inventory import inventory

    number = None if wanted == ALL else options.class_number(wanted)
    describe = partial(_describable, preset, jobs) if preset else None
    figures = inventory(databases, number, partial(_decode, jobs), check or bool(preset), describe)
    if as_json:
        import json

        print(json.dumps(figures))
        return
    faults, patients = figures.pop("faults"), figures.pop("by_patient")
    rows = [["class", "name", "cells", "width", "height", "µm per pixel"]]
    for entry in figures.pop("classes"):
        spreads = [_spread(entry[key]) for key in ("width", "height", "resolution")]
        rows.append([entry["class"], entry["name"], entry["cells"], *spreads])
    print(aligned(rows, left=[1]))
    print(", ".join(f"{count} {what}" for what, count in figures.items()))
    if faults:
        print("\n" + aligned([["fault", "skipped"], *faults.items()], left=[0]))
    if patients:
        rows = [["-" if value is None else value for value in row.values()] for row in patients]
        print("\n" + aligned([list(patients[0]), *rows], left=[0]))


def _decode(jobs: int | None, cells: Sequence["Cell"]) -> dict[str, tuple[int, int]]:
    from cellmorph_cli.jobs.pictures import decoded_sizes
    from cellmorph_cli.jobs.workers import Workers

    return decoded_sizes(Workers(jobs), cells)


def _describable(preset: str, jobs: int | None, cells: Sequence["Cell"]) -> list["Cell"]:
    from cellmorph_cli.jobs.extraction import describe_cells
    from cellmorph_cli.jobs.workers import Workers
    from cellmorph_cli.recipes.presets.catalogue import choose_recipe

    describe = partial(describe_cells, choose_recipe(preset, copies=0))
    return [cell for cell, _ in Workers(jobs).map(describe, cells)]


def _spread(figures: dict[str, Any] | None) -> str:
    if figures is None:
        return "-"
    mean = f"{figures['mean']:.4g}"
    return (
        mean if figures["min"] == figures["max"] else f"{mean} ({figures['min']}-{figures['max']})"
    )
