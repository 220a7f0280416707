"""Files that appear whole or not at all, and replace only their own kind."""

import errno
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from cellmorph_cli.errors import CellmorphError, DashOutputError

FEATURES, MODEL, PAGE = "a feature file", "a model", "a page"
TEXT = "a table that cellmorph wrote"
XML, OTHER_TEXT = "XML", "plain text"
APPLICATION_ID = b"CMft"  # in a feature file's SQLite header
SQLITE, ZIP = b"SQLite format 3\0", b"PK\3\4"
HEAD = 8192  # bytes; enough for a table's first row
# The first row of each table. Any other text, such as libSVM's or TOML, is somebody's work.
FIRST_ROW = re.compile(
    rb"""
      image\t id\t class\t name\t guess\t .*                 # predictions: the header,
    | ([^\t]*\t){2} -?\d+\t [^\t]*\t -?\d+\t [\d.e-]+\t .*   # a row,
    | \{"image":\ .* "guess":\ .*                            # or JSON
    | image\t id\t label\t slide\t patient\t box              # tolibsvm --cells: the header,
    | (/|\\|\w:) ([^\t]*\t){2} \d*\t ([^\t]*\t){2} (\d+(,\d+){3})?  # or a row
    | 1\t [a-z] [^\t]* \. \w [^\t]*                          # tolibsvm --names
    """,
    re.VERBOSE,
)
UNSUPPORTED = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL}
SECONDS_TO_WAIT_FOR_MARKER = 10


def kind_of(head: bytes) -> str:
    """What a file is, in words, from its first bytes: 100 of them, or HEAD to know a table."""
    if head.startswith(SQLITE):
        return FEATURES if head[68:72] == APPLICATION_ID else "another program's database"
    if head.startswith(ZIP):
        return MODEL if head[30:].startswith(b"trained_on.npy") else "another archive"
    if head.lower().startswith(b"<!doctype html"):
        return PAGE
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return XML
    if b"\0" in head:
        return "another kind of file"
    first_row = head.partition(b"\n")[0].removesuffix(b"\r")
    return TEXT if FIRST_ROW.fullmatch(first_row) else OTHER_TEXT


@contextmanager
def written_whole(path: str, *, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that replaces `path` only once it is complete. `durable` waits for the disk."""
    _refuse_dash(path)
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
                _sync(file.fileno())
        move_into_place(draft, os.path.join(folder, name), durable=durable)
    except OSError as error:
        if error.filename in (None, draft):
            error.filename = path
        raise
    finally:
        _remove(draft)


def write_lines(path: str, lines: Iterable[str]) -> None:
    with written_whole(path) as file:
        file.writelines(line.encode(errors="surrogateescape") for line in lines)


def move_into_place(draft: str, path: str, *, durable: bool = True) -> None:
    """Rename, keeping the permissions of the file that is replaced where the disk allows it."""
    with suppress(OSError):
        os.chmod(draft, os.stat(path).st_mode & 0o777)
    os.replace(draft, path)
    if durable:
        with suppress(OSError):  # Windows opens no folder, and the file is in place by now
            folder = os.open(os.path.dirname(path) or ".", os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise


def check_outputs(
    outputs: Iterable[tuple[str | None, str | None]], inputs: Iterable[str | None] = ()
) -> None:
    """Refuse, before any long work, outputs that cannot be written or would cost another file.

    Each output comes with the kind of file that it may replace, or None for any.
    """
    taken = {_identity(path) for path in inputs if path}
    for path, kind in outputs:
        if not path:
            continue
        _refuse_dash(path)
        real = os.path.realpath(path)
        if _identity(path) in taken:
            raise CellmorphError(f"{path}: this run also reads or writes it; choose another name")
        if os.path.isdir(real):
            raise CellmorphError(f"{path}: this is a folder; give the name of a file")
        if not os.path.exists(path) and not os.access(os.path.dirname(real), os.W_OK):
            raise CellmorphError(f"{path}: its folder does not exist or cannot be written")
        if kind and os.path.isfile(path) and not _is_replaceable(path, kind):
            raise CellmorphError(f"{path}: this is not {kind} and would be lost; choose another")
        if os.path.isfile(path) or not os.path.exists(path):
            taken.add(_identity(path))


def _refuse_dash(path: str) -> None:
    if os.fspath(path) == "-":
        raise DashOutputError


def _identity(path: str) -> object:
    """Equal for two names of one file, as on a disk that ignores case."""
    with suppress(OSError):
        if (status := os.stat(path)).st_ino:  # some shares number no files
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def _is_replaceable(path: str, kind: str) -> bool:
    with open(path, "rb") as file:
        head = file.read(HEAD)
    if kind == PAGE and path.lower().endswith((".html", ".htm")):
        return kind_of(head) in (PAGE, XML, OTHER_TEXT)  # HTML need not declare itself
    return not head or kind_of(head) == kind


@contextmanager
def locked(path: str, *, wait: bool = False) -> Iterator[None]:
    """The sole right to write `path`. The system takes it back if the process dies."""
    with warnings.catch_warnings(action="ignore"):  # that the system has no locks; see below
        from filelock import lock_descriptor

    lock = f"{path}.lock"
    while True:
        with open(lock, "ab") as file:
            try:
                is_ours = lock_descriptor(file.fileno(), blocking=wait)
            except OSError as error:
                if error.errno in UNSUPPORTED:
                    break
                raise
            if not is_ours:
                raise CellmorphError(_busy(path))
            # The last holder may have removed the lock file after it was opened here.
            if os.path.exists(lock) and os.path.samestat(os.stat(lock), os.fstat(file.fileno())):
                try:
                    yield
                finally:
                    if os.name == "nt":  # which removes only a file that nobody has open
                        file.close()
                    _remove(lock)
                return
    _remove(lock)
    with _marked(path, SECONDS_TO_WAIT_FOR_MARKER if wait else 0):
        yield


@contextmanager
def _marked(path: str, seconds: float) -> Iterator[None]:
    """For a disk without locks: a file that names the process, and counts while that lives."""
    from filelock import SoftFileLock, Timeout

    marker = f"{path}.running"
    try:
        held = SoftFileLock(marker).acquire(timeout=seconds)
    except Timeout:
        raise CellmorphError(f"{_busy(path)}, or delete {marker} if none is") from None
    with held:
        yield


def _busy(path: str) -> str:
    return f"{path}: another run that writes it is still running; wait for it to finish"


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
