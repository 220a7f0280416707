import logging
import sys
from typing import TYPE_CHECKING

import click

from cellmorph_cli.commands.shared import options
from cellmorph_cli.commands.shared.command import command
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.report.text import one_line

if TYPE_CHECKING:
    from cellmorph_cli.cells.databases import Databases


@command(
    "extractcellid",
    example="extractcellid 402715 962661 x . -o found\nextractcellid - x . < ids.txt",
)
@options.folder_option
@options.database_options(metavar="ID... x DB...")
def extractcellid(databases: "Databases", output: str) -> None:
    """Write the pictures of the cells with these ids, and print their paths.

    The letter x ends the ids; - reads them from standard input, one a line.
    Ids repeat between slides, so one may match several cells.
    """
    from cellmorph_cli.cells.export import OutputFolder
    from cellmorph_cli.cells.formats.numbers import parse_id
    from cellmorph_cli.cells.identity import identify, merge_copies
    from cellmorph_cli.jobs.pictures import export_cells
    from cellmorph_cli.jobs.workers import Workers

    words = [str(word) for word in databases.sources]
    end = words.index("x") if "x" in words else 0
    if not 0 < end < len(words) - 1:
        raise click.UsageError("give one or more ids, then x, then the databases")
    asked, databases = words[:end], databases._replace(sources=words[end + 1 :])
    if "-" in asked:
        if "-" in databases.sources:
            raise click.UsageError("standard input can give the ids or the databases, not both")
        asked += sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape").splitlines()
    ids = dict.fromkeys(parse_id(word.strip()) for word in asked if word.strip() not in ("", "-"))
    if not ids:
        raise CellmorphError("standard input holds no id; give one a line")
    matches = [cell for cell in databases.mentions() if cell.id in ids]
    found = {cell.id for cell in matches}
    absent = ", ".join(str(id_) for id_ in ids if id_ not in found)
    if not matches:
        raise CellmorphError(f"no cell has the id {absent}")
    if absent:
        logging.getLogger(__name__).error("no cell has the id %s", absent)
    cells = merge_copies(identify(matches))
    for path in export_cells(cells, OutputFolder(output, databases), Workers(1)):
        print(one_line(path))
