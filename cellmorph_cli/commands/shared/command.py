"""The habits that every command shares: help, -q, one-line errors, signals and exit codes.

Command modules import the library inside their functions, so that `--help` starts at once.
"""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import click

from cellmorph_cli import __version__
from cellmorph_cli.errors import CellmorphError, NoCellsError, describe_failure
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


class Terminated(BaseException):
    """SIGTERM, raised like Ctrl-C so that finished work is saved on the way out."""


class Command(click.Command):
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
        _prepare_process()
        log, messages = logging.getLogger("cellmorph_cli"), Messages(ctx.params.pop("quiet"))
        log.setLevel(logging.WARNING if messages.quiet else logging.INFO)
        log.addHandler(messages)
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            _die_of(signal.SIGPIPE)
        except (KeyboardInterrupt, Terminated) as stop:
            messages.release_held()
            say("Interrupted")
            _die_of(signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT)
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
            gc.freeze()  # Python's last collection would walk all of Numba for nothing
        if messages.skipped:
            ctx.exit(SKIPPED)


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
    signal.signal(signal.SIGTERM, _terminate)


def _terminate(*_: object) -> NoReturn:
    raise Terminated


def _die_of(number: signal.Signals) -> None:
    """As a shell expects, and without waiting for threads that are still computing."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _abandon_unwritable_output() -> None:
    """Or Python would try once more on its way out, and print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
