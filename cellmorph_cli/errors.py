"""Failures that the user can do something about."""


class CellmorphError(Exception):
    """Bad input or a refused operation. The message names the file, the cause and the remedy."""


class NotACellError(CellmorphError):
    """A sound image that is no picture of one cell, such as a slide overview."""


class NoCellsError(CellmorphError):
    """Nothing was left to work on, perhaps because every input was skipped."""


class NewerVersionError(CellmorphError):
    """A stored file holds something that only a later release understands."""


def describe_failure(error: Exception) -> str:
    """One line for the user, without Python's `[Errno 2]` dressing."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
