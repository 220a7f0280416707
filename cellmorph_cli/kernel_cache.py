"""Where compiled kernels are kept: outside the install, in a folder for each state of a module.

Numba notices a change only in a kernel's own file, though it builds in the kernels and constants
of other files. So a folder is named for the contents of a module and of all that it imports.
"""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba
import numpy as np
from platformdirs import user_cache_path

PACKAGE = os.path.dirname(__file__)
FOLDERS_KEPT = 300  # an install needs about 30
IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def cache_folder(source: str, chosen: str) -> str:
    """The folder for the kernels of a source file, or "" if none can be written.

    It lies under `chosen`, if that is given and writable, and else in the user's cache.
    """
    for root in _roots(chosen):
        with suppress(OSError):
            folder = root / f"{Path(source).stem}-{_fingerprint(source)}"
            is_new = not folder.is_dir()
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                os.utime(folder)  # marks it as in use
                if is_new:
                    _remove_least_used(root)
                return str(folder)
    return ""


def _roots(chosen: str) -> Iterator[Path]:
    if chosen:
        yield Path(chosen, "cellmorph-kernels").absolute()
    with suppress(RuntimeError):  # the user has no home
        if (users := user_cache_path("cellmorph", appauthor=False)).is_absolute():
            yield users / "kernels"


def _remove_least_used(root: Path) -> None:
    with suppress(OSError):  # another run is doing the same
        for folder in sorted(root.iterdir(), key=os.path.getmtime)[:-FOLDERS_KEPT]:
            shutil.rmtree(folder, ignore_errors=True)


def _fingerprint(source: str) -> str:
    sources = [source]
    for path in sources:  # which grows, until it holds every indirect import
        sources += sorted(_own_imports(path).difference(sources))
    inputs = source, sys.version, numba.__version__, np.__version__, *map(_text, sources)
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:16]


@cache
def _own_imports(source: str) -> frozenset[str]:
    """The files of the package, or beside `source`, that it has imported at its top."""
    names: list[str] = []
    for parent, listed in IMPORT.findall(_text(source)):
        members = re.findall(r"[\w.]+", listed)
        names += [parent, *(f"{parent}.{member}" for member in members)] if parent else members
    paths = (getattr(sys.modules.get(name), "__file__", None) or "" for name in names)
    return frozenset(
        path
        for path in paths
        if path.endswith(".py")
        and (path.startswith(PACKAGE + os.sep) or os.path.dirname(path) == os.path.dirname(source))
    )


@cache
def _text(source: str) -> str:
    return Path(source).read_text(encoding="utf-8")
