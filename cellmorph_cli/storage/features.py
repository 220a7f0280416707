"""Open features of either kind: a feature file, or libSVM text."""

import sys
from io import BufferedReader, RawIOBase
from typing import cast

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.files import SQLITE, ZIP
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.libsvm_text import LibsvmText

Features = FeatureFile | LibsvmText


def open_features(path: str) -> Features:
    piped = path == "-"
    with BufferedReader(cast(RawIOBase, sys.stdin.buffer)) if piped else open(path, "rb") as file:
        if not file.peek().startswith((SQLITE, ZIP)):
            return LibsvmText(path, file)
        if piped or not file.seekable():
            raise CellmorphError(f"{path}: only libSVM text can be piped; name the file")
    return FeatureFile(path)
