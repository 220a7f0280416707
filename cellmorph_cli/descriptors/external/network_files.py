"""A user's ONNX file: known by its hash, and found again after it was moved."""

import hashlib
import mmap
import os
import re
from pathlib import Path, PureWindowsPath

from cellmorph_cli.errors import CellmorphError

FOLDERS = "CELLMORPH_NETWORKS"  # the variable that lists where else to look, as PATH does

# How protobuf writes the entry `location`, by which a tensor names the file that holds its values.
# The group is the length of that name.
LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


def network_hash(path: Path) -> str:
    """SHA-256 of the file, followed by the files in which it keeps its weights, if any."""
    digest = hashlib.sha256()
    for part in (path, *_weight_files(path)):
        with open(part, "rb") as file:
            while chunk := file.read(2**20):
                digest.update(chunk)
    return digest.hexdigest()


def _weight_files(path: Path) -> list[Path]:
    if not path.stat().st_size:
        return []
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        names = {graph[m.end() : m.end() + ord(m[1])] for m in LOCATION.finditer(graph)}
    return [path.parent / os.fsdecode(name) for name in sorted(names)]


def find_network(last_seen: str, sha256: str) -> Path:
    """The file with that hash: where it was, or under its name in one of the `FOLDERS`."""
    name = PureWindowsPath(last_seen).name  # which splits the paths of every system
    folders = filter(None, os.environ.get(FOLDERS, "").split(os.pathsep))
    places = Path(last_seen), *(Path(folder, name).absolute() for folder in folders)
    present = [place for place in places if place.is_file()]
    for place in present:
        if network_hash(place) == sha256:
            return place
    if present:
        raise CellmorphError(
            f"{present[0]}: the network has changed since it gave these features; restore it, or "
            "name it in `cellfeatures --descriptors` with --replace and train again"
        )
    raise CellmorphError(
        f"{last_seen}: the network is missing; put it back, or set {FOLDERS} to its new folder"
    )
