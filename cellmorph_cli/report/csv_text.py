"""CSV in which users' text stays text."""

import csv
import io
from collections.abc import Iterable

from cellmorph_cli.cells.xml_writing import legible
from cellmorph_cli.report.text import inert, one_line


def csv_line(values: Iterable[object]) -> str:
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(inert(one_line(legible(v))) if isinstance(v, str) else v for v in values)
    return line.getvalue()
