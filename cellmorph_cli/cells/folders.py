"""The files under a folder, without clutter, link loops or our own output."""

import logging
import os
import sys
from typing import NamedTuple

from cellmorph_cli.errors import describe_failure
from cellmorph_cli.files import kind_of

log = logging.getLogger(__name__)

IMAGE_ENDINGS = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp",
    ".webp", ".gif", ".jp2", ".j2k", ".jpf", ".jpx", ".ppm", ".pgm",
    # These cannot be decoded, and are listed so that they are named and do not vanish:
    ".heic", ".heif", ".avif", ".jxl", ".dcm", ".psd", ".tga", ".czi", ".nd2",
)  # fmt: skip
DATABASE_ENDINGS = (".xml", ".json", ".txt")
OUTPUT_MARK = ".cellmorph-output"  # in a folder of pictures that was written into their own tree
MASK_LIST = ".cellmorph-masks"  # names, one a line, the masks that were written among cells

# Thumbnails, bins and snapshots that file servers and operating systems keep among users' files.
SERVER_FOLDERS = frozenset({
    "@eadir", "@tmp", "@recycle", "@recently-snapshot", "@__thumb", "@sharebin", "#recycle",
    "#snapshot", "~snapshot", "$recycle.bin", "recycler", "system volume information",
    "__macosx", "lost+found", "network trash folder", "temporary items",
})  # fmt: skip


class Folder(NamedTuple):
    path: str
    databases: list[str]
    images: list[str]
    files: list[str]  # of every kind


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("thumbs.db", "desktop.ini")


def kind_of_file(path: str) -> str | None:
    """None for what has an image's name, which is not opened, or is no readable file."""
    if path.lower().endswith(IMAGE_ENDINGS) or not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return kind_of(file.read(100))
    except OSError:  # it is reported when it is read
        return None


def in_server_folder(path: str) -> bool:
    """Judged by the end of the path, for a user may well work inside a snapshot."""
    last = path.lower().rstrip(os.sep).split(os.sep)[-3:]
    return not SERVER_FOLDERS.isdisjoint(last) and (
        last[-1] in SERVER_FOLDERS or not os.path.isdir(path)
    )


def listed_masks(folder: str) -> list[str]:
    try:
        with open(os.path.join(folder, MASK_LIST), "rb") as file:
            return [os.fsdecode(line) for line in file.read().splitlines()]
    except OSError:  # there is none, or the folder is reported when its images are read
        return []


def files_under(root: str) -> list[str]:
    return [os.path.join(f.path, name) for f in walk(os.path.abspath(root)) for name in f.files]


def walk(root: str) -> list[Folder]:
    """Each folder once, parents first and in order of name. A link is followed unless it loops."""
    folders = []
    waiting: list[tuple[str, frozenset[tuple[int, int]]]] = [(root, frozenset())]
    while waiting:
        path, ancestors = waiting.pop()
        try:
            status = os.stat(path)
            with os.scandir(path) as listing:
                entries = {entry.name: _is_folder(entry) for entry in listing}
        except OSError as error:
            if path == root:
                raise
            log.error("%s", describe_failure(error))
            continue
        if (status.st_dev, status.st_ino) in ancestors:
            continue
        if OUTPUT_MARK in entries and path != root:
            continue
        ancestors |= {(status.st_dev, status.st_ino)}
        masks = set(listed_masks(path) if MASK_LIST in entries else ())
        names = sorted(name for name in entries if not (is_clutter(name) or name in masks))
        files = [name for name in names if not (entries[name] or _is_output(path, name))]
        databases = [name for name in files if name.lower().endswith(DATABASE_ENDINGS)]
        images = [name for name in files if name.lower().endswith(IMAGE_ENDINGS)]
        folders.append(Folder(path, databases, images, files))
        below = [name for name in names if entries[name] and name.lower() not in SERVER_FOLDERS]
        inside = [os.path.join(path, name) for name in reversed(below)]
        waiting += [(sub, ancestors) for sub in inside if not _leads_above(sub, root)]
    return folders


def _is_output(folder: str, name: str) -> bool:
    """In `detect . > cells.xml` the shell has made the file before the folder is read."""
    if not name.lower().endswith((".xml", ".json")):
        return False
    try:
        return os.path.samestat(os.stat(os.path.join(folder, name)), os.fstat(sys.stdout.fileno()))
    except (OSError, ValueError, AttributeError):
        return False


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False


def _leads_above(folder: str, root: str) -> bool:
    """A link to an ancestor of the root is a loop too, and would pull in its other children."""
    return os.path.islink(folder) and (os.path.realpath(root) + os.sep).startswith(
        os.path.realpath(folder).rstrip(os.sep) + os.sep
    )
