"""The habits that every command shares: help, -q, one-line errors, signals and exit codes.

Command modules import the library inside their functions, so that `--help` starts at once.
"""

import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from cellmorph_cli import __version__
from cellmorph_cli.commands.shared import signals
from cellmorph_cli.errors import CellmorphError, DashOutputError, NoCellsError, describe_failure
from cellmorph_cli.report.text import one_line

FAILED, SKIPPED = 1, 3
HELP = ("-h", "-?", "--help")


class Messages(logging.Handler):
    """Writes each of the library's messages to standard error, once.

    The first skipped input is held back: if nothing else was given, it is the whole error.
    """

    def __init__(self, quiet: bool) -> None:
        super().__init__()
        self.skipped, self.held, self.said = 0, "", set[str]()
        self.quiet, self.unsaid = quiet, ""  # the last note that -q kept back

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if text in self.said:
            return
        self.said.add(text)
        if record.levelno < logging.ERROR:
            if self.quiet:
                self.unsaid = text
            else:
                say(f"Note: {text}" if record.levelno == logging.WARNING else text)
            return
        self.skipped += 1
        self.release_held()
        self.held = text
        if self.skipped > 1:
            self.release_held()

    def release_held(self) -> None:
        if self.held:
            say(f"Skipped: {self.held}")
            self.held = ""


class Program(click.Command):
    """Reports a failure to print `--help` or `--version`, which happens before any command runs."""

    def main(self, *arguments: Any, **settings: Any) -> Any:
        try:
            return super().main(*arguments, **settings)
        except OSError as error:
            say(f"Error: {describe_failure(error)}")
            _abandon_unwritable_output()
            sys.exit(FAILED)
        finally:
            gc.freeze()  # Python's last collection would walk every imported module for nothing


class Command(Program):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params.append(click.Option(["-q", "--quiet"], is_flag=True, help="Print only errors."))
        click.version_option(__version__, prog_name="cellmorph")(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and self.no_args_is_help and not ctx.resilient_parsing:
            click.echo(ctx.get_help())
            ctx.exit()
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        log, messages = logging.getLogger("cellmorph_cli"), Messages(ctx.params.pop("quiet"))
        log.setLevel(logging.WARNING if messages.quiet else logging.INFO)
        log.addHandler(messages)
        try:
            with _ended_by_signal(messages):
                _prepare_process()
                self._refuse_dash(ctx)
                super().invoke(ctx)
                sys.stdout.flush()
        except BrokenPipeError:
            signals.die_of(signals.BROKEN_PIPE)
        except DashOutputError as error:
            raise click.UsageError(str(error), ctx) from None
        except (CellmorphError, OSError, MemoryError) as error:
            reason = "out of memory" if isinstance(error, MemoryError) else describe_failure(error)
            if isinstance(error, NoCellsError) and messages.held:
                reason, messages.held = messages.held, ""
            elif isinstance(error, NoCellsError) and messages.unsaid:
                reason += f" ({messages.unsaid})"
            messages.release_held()
            say(f"Error: {reason}")
            _abandon_unwritable_output()
            ctx.exit(FAILED)
        finally:
            messages.release_held()
            log.removeHandler(messages)
        if messages.skipped:
            ctx.exit(SKIPPED)

    def _refuse_dash(self, ctx: click.Context) -> None:
        """`-o -` is wrong usage, for folders too, unless the option's type has `allow_dash`."""
        for option in self.params:
            is_dash = "-o" in option.opts and str(ctx.params.get(option.name or "")) == "-"
            if is_dash and not getattr(option.type, "allow_dash", False):
                raise DashOutputError


@contextmanager
def _ended_by_signal(messages: Messages) -> Iterator[None]:
    """Once a signal has come, it is why the run ends, whatever else went wrong or right."""
    try:
        yield
    finally:
        if signals.received:
            messages.release_held()
            say("Interrupted")
            signals.die_of(signals.received)


def command(name: str, *, example: str, **settings: Any) -> Callable[[Callable[..., Any]], Command]:
    """`example` is one or more command lines for the end of `--help`."""
    context = {"help_option_names": HELP, "max_content_width": 100}
    context |= settings.pop("context_settings", {})
    lines = "\n".join(f"  {line}" for line in example.splitlines())
    settings = {"cls": Command, "no_args_is_help": True, **settings}
    return click.command(
        name, epilog=f"\b\nExample:\n{lines}", context_settings=context, **settings
    )


def say(text: str) -> None:
    click.echo(one_line(text), err=True)


def _prepare_process() -> None:
    # The work is spread over the cores by cell or by class pair, never inside BLAS.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    gc.set_threshold(200_000)  # imports and cell lists make many objects, and hardly any cycles
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    signals.stop_on_signals()


def _abandon_unwritable_output() -> None:
    """Or Python would try once more on its way out, and print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
