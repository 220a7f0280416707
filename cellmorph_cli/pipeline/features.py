"""Open features of either kind: a feature file, or libSVM text."""

import sys
from io import BufferedReader

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.pipeline.feature_file import SQLITE_MAGIC, FeatureFile
from cellmorph_cli.pipeline.libsvm_text import LibsvmText

Features = FeatureFile | LibsvmText


def open_features(path: str) -> Features:
    with open(path, "rb") if path != "-" else BufferedReader(sys.stdin.buffer) as file:  # type: ignore[arg-type]
        if not file.peek().startswith((SQLITE_MAGIC, b"PK")):
            return LibsvmText(path, file)
        if path == "-" or not file.seekable():
            raise CellmorphError(f"{path}: only libSVM text can be piped; name the file")
    return FeatureFile(path)
