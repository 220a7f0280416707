"""Options that `count`, `report` and `verify` share."""

import math
from typing import TYPE_CHECKING, Any

import click

from cellmorph_cli.commands.shared.options import class_number
from cellmorph_cli.report.counting.thresholds import Thresholds

if TYPE_CHECKING:
    from cellmorph_cli.jobs.sources import Sources
    from cellmorph_cli.storage.model import Model

_FIELDS = {field.replace("_", "-"): field for field in Thresholds._fields}
_DEFAULTS = ", ".join(f"{name}={value}" for name, value in zip(_FIELDS, Thresholds(), strict=True))


def _thresholds(_: click.Context, __: click.Parameter, settings: tuple[str, ...]) -> Thresholds:
    thresholds = Thresholds()
    for setting in settings:
        name, _equals, text = setting.partition("=")
        field = _FIELDS.get(name.strip().replace("_", "-"))
        if field is None:
            raise click.BadParameter(f"'{name}' is not one of {', '.join(_FIELDS)}")
        number: Any = click.INT if field == "white_cells" else click.FLOAT
        value = number.convert(text, None, None)
        if not 0 <= value < math.inf:
            raise click.BadParameter(f"{name} must be 0 or more")
        thresholds = thresholds._replace(**{field: value})
    return thresholds


threshold_option = click.option(
    "--threshold", "thresholds", multiple=True, metavar="NAME=VALUE", callback=_thresholds,
    help="Change when a slide needs review: the fewest white cells that pass, or the most of "
    f"another kind per 100 white cells.  [defaults: {_DEFAULTS}]",
)  # fmt: skip


def _white_cells(_: click.Context, __: click.Parameter, names: tuple[str, ...]) -> dict[int, str]:
    if not names:
        return {}
    from cellmorph_cli.cells.classes import class_numbered

    classes = {class_number(name): name for name in names}
    for number, name in classes.items():
        if not (entry := class_numbered(number)).white:
            raise click.BadParameter(f"'{name}' is the class {entry.name}, which is no white cell")
    return classes


white_cell_option = click.option(
    "--white-cell", "white", multiple=True, metavar="NAME", callback=_white_cells,
    help="Count this class of your own among the white cells.",
)  # fmt: skip

labels_option = click.option(
    "--labels", is_flag=True, help="Use the database's own classes alone, and no model."
)


def chosen_model(path: str | None, labels: bool, sources: "Sources") -> "Model | None":
    if labels and path:
        raise click.UsageError("-l does not apply with --labels")
    return None if labels else sources.model(path)


def source(path: str | None, model: "Model | None") -> str:
    """Who counted, in words. `builtin` is one of two models, so give the one that was loaded."""
    if model is None:
        return "the database's labels"
    if path not in (None, "builtin"):
        return f"the model {path}"
    recipe, newest = model.recipe, model.preset.recipe
    if recipe and newest and recipe.block_names() != newest.block_names():
        return "the built-in model for features without the network"
    return "the built-in model"
