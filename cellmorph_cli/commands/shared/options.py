"""Options that several commands take."""

import functools
import math
import re
from collections.abc import Callable
from typing import Any

import click

from cellmorph_cli.errors import CellmorphError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FEATURE_FILE = "cellfeatures.data"
PROBLEM_NAMES = {
    "1": "primary",
    "2": "simplified",
    "primary": "primary",
    "simplified": "simplified",
}


class Positive(click.ParamType):  # type: ignore[type-arg]
    name = "number"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = click.FLOAT.convert(value, param, ctx)
        if not (number > 0 and math.isfinite(number)):
            self.fail(f"{value} is not a number above 0", param, ctx)
        return number


def _regular_expression(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    try:
        return text and re.compile(text).pattern
    except re.error as error:
        raise click.BadParameter(str(error)) from None


def _all_of(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda f, d: d(f), reversed(decorators), function)


resolution_option = click.option(
    "--resolution", type=Positive(), metavar="µM",
    help="Micrometres per pixel, for cells whose database does not say.",
)  # fmt: skip


def selection_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function receives `selection`, a `cells.selection.Selection`."""

    @functools.wraps(function)
    def with_selection(only: tuple[str, ...], excepted: tuple[str, ...], **others: Any) -> Any:
        from cellmorph_cli.cells.selection import Selection

        try:
            selection = Selection.parse(only, excepted)
        except CellmorphError as error:
            raise click.UsageError(str(error)) from None
        return function(selection=selection, **others)

    return _all_of(
        click.option(
            "--only", multiple=True, metavar="FIELD=GLOB",
            help="Take only these cells. FIELD is patient, slide, class or image; "
            "FIELD=@FILE reads one value a line.",
        ),
        click.option(
            "--except", "excepted", multiple=True, metavar="FIELD=GLOB",
            help="Leave these cells out.",
        ),
    )(with_selection)  # fmt: skip


def database_options(required: bool = True, metavar: str = "DB...") -> Decorator:
    """The function receives `databases`, a `cells.databases.Databases`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def with_databases(
            sources: tuple[str, ...], mapping: Any, patient: Any, resolution: Any,
            selection: Any, **others: Any,
        ) -> Any:  # fmt: skip
            from cellmorph_cli.cells.databases import Databases

            databases = Databases(sources, mapping, patient, resolution, selection=selection)
            return function(databases=databases, **others)

        return _all_of(
            click.argument(
                "sources",
                nargs=-1,
                required=required,
                type=click.Path(readable=False),
                metavar=metavar,
            ),
            click.option(
                "--mapping",
                type=click.Path(readable=False),
                metavar="FILE",
                help="TOML file of XPaths that reads another XML schema.",
            ),
            click.option(
                "--patient",
                metavar="REGEX",
                callback=_regular_expression,
                help="Take the patient from each image's path: the first group, else the match.",
            ),
            resolution_option,
            selection_options,
        )(with_databases)

    return decorate


def known_preset(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name is not None:
        from cellmorph_cli.recipes.presets.catalogue import PRESETS

        if name not in PRESETS:
            raise click.BadParameter(f"'{name}' is not one of {', '.join(PRESETS)}")
    return name


def _descriptors(_: click.Context, __: click.Parameter, text: str | None) -> list[str]:
    if text is None:
        return []
    from cellmorph_cli.recipes.presets.catalogue import descriptor_named

    try:
        return [descriptor_named(name) for name in text.split(",")]
    except CellmorphError as error:
        raise click.BadParameter(str(error)) from None


recipe_options = _all_of(
    click.option(
        "--preset", metavar="NAME", callback=known_preset,
        help="The recipe: blood (the default), thesis, hep2, hep2-paper, epp, erp, "
        "pixelmap or mitosis.",
    ),
    click.option(
        "--descriptors", metavar="A,B,C", callback=_descriptors,
        help="Use these descriptors in place of the preset's. `preset` stands for those, and "
        "onnx:FILE is a network of your own.",
    ),
)  # fmt: skip

jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N",
    help="Cores to use.  [default: all that the process may use]",
)  # fmt: skip

data_option = click.option(
    "--data", type=click.Path(readable=False), default=FEATURE_FILE, show_default=True,
    metavar="FILE", help="The features to read.",
)  # fmt: skip

problem_option = click.option(
    "-d", "--problem", type=click.Choice(list(PROBLEM_NAMES), case_sensitive=False),
    callback=lambda _, __, value: PROBLEM_NAMES.get(value), metavar="PROBLEM",
    help="1 or primary: all classes (the default). 2 or simplified: the thesis's five.",
)  # fmt: skip

model_option = click.option(
    "-l", "--model", type=click.Path(readable=False), metavar="MODEL",
    help="The model to use.  [default: the built-in one]",
)  # fmt: skip

folder_option = click.option(
    "-o", "--output", type=click.Path(file_okay=False), default=".", metavar="FOLDER",
    help="Where to write the pictures.  [default: the current folder]",
)  # fmt: skip

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def class_number(text: str) -> int:
    """From a class's number or name."""
    from cellmorph_cli.cells.classes import parse_class

    try:
        return parse_class(text).number
    except ValueError as error:
        raise click.UsageError(str(error)) from None
