"""Files that appear whole or not at all, and replace only their own kind."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from cellmorph_cli.errors import CellmorphError

FEATURES, MODEL, PAGE, TEXT = "a feature file", "a model", "a page", "plain text"
APPLICATION_ID = b"CMft"  # in a feature file's SQLite header
SQLITE, ZIP = b"SQLite format 3\0", b"PK\3\4"


def kind_of(head: bytes) -> str:
    """What a file is, in words, from its first 100 bytes."""
    if head.startswith(SQLITE):
        return FEATURES if head[68:72] == APPLICATION_ID else "another program's database"
    if head.startswith(ZIP):
        return MODEL if head[30:].startswith(b"trained_on.npy") else "another archive"
    if head.lower().startswith(b"<!doctype html"):
        return PAGE
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return "XML"
    return "another kind of file" if b"\0" in head else TEXT


@contextmanager
def written_whole(path: str, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that replaces `path` only once it is complete. `durable` waits for the disk."""
    if os.path.exists(path) and not os.path.isfile(path):  # /dev/stdout, a pipe
        with open(path, "wb") as file:
            yield file
        return
    folder, name = os.path.split(os.path.realpath(path))
    draft = os.path.join(folder, f".{name[:50]}.{os.getpid()}.partial")
    try:
        with open(draft, "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        move_into_place(draft, os.path.join(folder, name))
    except OSError as error:
        if error.filename in (None, draft):
            error.filename = path
        raise
    finally:
        with suppress(OSError):
            os.unlink(draft)


def write_lines(path: str, lines: Iterable[str]) -> None:
    with written_whole(path) as file:
        file.writelines(line.encode(errors="surrogateescape") for line in lines)


def move_into_place(draft: str, path: str) -> None:
    """Rename, keeping the permissions of the file that is replaced."""
    with suppress(FileNotFoundError):
        os.chmod(draft, os.stat(path).st_mode & 0o777)
    os.replace(draft, path)


def check_outputs(
    outputs: Iterable[tuple[str | None, str | None]], inputs: Iterable[str | None] = ()
) -> None:
    """Refuse, before any long work, outputs that cannot be written or would cost another file.

    Each output comes with the kind of file that it may replace, or None for any.
    """
    taken = {os.path.realpath(path) for path in inputs if path}
    for path, kind in outputs:
        if not path:
            continue
        real = os.path.realpath(path)
        if real in taken:
            raise CellmorphError(f"{path}: this run also reads or writes it; choose another name")
        if os.path.isdir(real):
            raise CellmorphError(f"{path}: this is a folder; give the name of a file")
        if not os.path.exists(path) and not os.access(os.path.dirname(real), os.W_OK):
            raise CellmorphError(f"{path}: its folder does not exist or cannot be written")
        if kind and os.path.isfile(path) and not _is_replaceable(path, kind):
            raise CellmorphError(f"{path}: this is not {kind} and would be lost; choose another")
        if os.path.isfile(path) or not os.path.exists(path):
            taken.add(real)


def _is_replaceable(path: str, kind: str) -> bool:
    with open(path, "rb") as file:
        head = file.read(100)
    named_so = kind == PAGE and path.lower().endswith((".html", ".htm"))
    return not head or named_so or kind_of(head) == kind


@contextmanager
def locked(path: str) -> Iterator[None]:
    """The sole right to write `path`. The system takes it back if the process dies."""
    lock = f"{path}.lock"
    while True:
        with open(lock, "ab") as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise CellmorphError(
                    f"{path}: another run that writes it is still running; wait for it to finish"
                ) from None
            # The last holder may have removed the lock file after it was opened here.
            if os.path.exists(lock) and os.path.samestat(os.stat(lock), os.fstat(file.fileno())):
                try:
                    yield
                finally:
                    with suppress(OSError):
                        os.unlink(lock)
                return
