"""Failures that the user can do something about.

The library logs a note at the level `warning`, and an input that it skips at the level `error`.
"""

import logging
from collections.abc import Sequence


class CellmorphError(Exception):
    """Bad input or a refused operation. The message names the file, the cause and the remedy."""


class NotACellError(CellmorphError):
    """A sound image that is no picture of one cell, such as a slide overview."""


class NoCellsError(CellmorphError):
    """Nothing was left to work on, perhaps because every input was skipped."""


class NewerVersionError(CellmorphError):
    """A stored file holds something that only a later release understands."""


class DashOutputError(CellmorphError):
    """`-` was given for an output that cannot go to standard output. It is wrong usage."""

    def __init__(self) -> None:
        super().__init__("-: this output cannot go to standard output; give it a name")


def describe_failure(error: Exception) -> str:
    """One line for the user, without Python's `[Errno 2]` dressing."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def listed(names: Sequence[str], most: int = 20) -> str:
    """For a message, which must stay short however many there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def report_skipped(log: logging.Logger, error: Exception) -> None:
    """Name an input that is left out. A picture that is no cell is only worth a note."""
    level = logging.WARNING if isinstance(error, NotACellError) else logging.ERROR
    log.log(level, "%s", describe_failure(error))
