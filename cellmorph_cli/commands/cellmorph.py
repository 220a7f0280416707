"""Every command under one name."""

from importlib import import_module
from pkgutil import iter_modules

import click

from cellmorph_cli import __version__, commands
from cellmorph_cli.commands.shared.command import HELP, Program

# Each file beside this one is a command.
COMMANDS = tuple(
    module.name.replace("_", "-")
    for module in iter_modules(commands.__path__)
    if not module.ispkg and module.name != "cellmorph"
)


class Suite(Program, click.Group):
    """Imports a command only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name.replace("_", "-") not in COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        return getattr(import_module(f"cellmorph_cli.commands.{name}"), name)


@click.group(
    cls=Suite,
    invoke_without_command=True,
    context_settings={"help_option_names": HELP, "max_content_width": 100},
    epilog="\b\nExample:\n  cellmorph predict CELL.jpg\n  cellmorph predict --help",
)
@click.version_option(__version__, prog_name="cellmorph")
@click.pass_context
def cellmorph(ctx: click.Context) -> None:
    """Classify blood cells in microscope images. For research; not a medical device."""
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())
