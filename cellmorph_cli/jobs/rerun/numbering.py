"""A file's class numbers stay, for LIBSVM models that were trained on its export rely on them."""

from collections.abc import Sequence

from cellmorph_cli.cells.cell import Cell, class_names
from cellmorph_cli.cells.classes import is_in_table
from cellmorph_cli.cells.identity import differing
from cellmorph_cli.cells.stored_classes import renumbered, table_classes


def in_one_numbering(before: list[Cell], mentions: list[Cell]) -> tuple[list[Cell], list[Cell]]:
    """Both lists, where a file's own class, such as "RBC", has since joined the table.

    Newly read cells take the file's number for their class. If the file tells apart what the table
    takes as one class, a new cell fits none of them, and all take the table's number.
    """
    names = class_names(before)
    joined = table_classes(names)
    if not joined:
        return before, mentions
    stored_as: dict[int | None, list[int]] = {}
    for number, entry in joined.items():
        stored_as.setdefault(entry.number, [entry.number] * (entry.number in names)).append(number)
    earlier = {cell.identity: cell.label for cell in before}

    def stored_number(cell: Cell) -> int | None:
        numbers = stored_as.get(cell.label, [])
        if earlier.get(cell.identity) in numbers:
            return earlier[cell.identity]
        return numbers[0] if len(numbers) == 1 else None

    blurred = {cell.label for cell in mentions if stored_number(cell) is None}
    given_up = {number for number, entry in joined.items() if entry.number in blurred}
    before = [renumbered([cell])[0] if cell.label in given_up else cell for cell in before]
    return before, [
        cell._replace(label=own, name=names[own])
        if cell.label not in blurred and (own := stored_number(cell)) is not None
        else cell
        for cell in mentions
    ]


def renumbered_classes(before: Sequence[Cell], now: Sequence[Cell]) -> list[str]:
    """In words, each own class that is gone from the file while its cells have another number."""
    remaining = {cell.label for cell in now}
    before, now = differing(before, now)
    labelled = {cell.identity: cell for cell in now if cell.label is not None}
    changes = (
        f"{cell.label} ({cell.name}) is now {after.label} ({after.name})"
        for cell in before
        if cell.label is not None and cell.label not in remaining and not is_in_table(cell.label)
        if (after := labelled.get(cell.identity))
    )
    return list(dict.fromkeys(changes))
