"""Own classes in stored files whose names have since joined the table, such as "RBC"."""

from collections.abc import Mapping, Sequence

from cellmorph_cli.cells.cell import Cell, class_names
from cellmorph_cli.cells.classes import CellClass, known_class, own_number


def table_classes(names: Mapping[int, str]) -> dict[int, CellClass]:
    """For each stored own class that the table now knows by its name, the table's class."""
    known = {number: known_class(name) for number, name in names.items()}
    return {n: entry for n, entry in known.items() if entry and n == own_number(names[n])}


def renumbered(cells: Sequence[Cell]) -> list[Cell]:
    """Stored cells, with the classes that reading their databases gives today."""
    now = table_classes(class_names(cells))
    return [
        cell._replace(label=entry.number, name=entry.name)
        if (entry := now.get(cell.label or 0))
        else cell
        for cell in cells
    ]


def model_numbers(names: Mapping[int, str]) -> dict[int, int]:
    """A merge that gives newly read cells the numbers under which a stored model knows them.

    Where the model tells apart what the table takes as one class, the lowest number stands for it.
    """
    now = sorted(table_classes(names).items(), reverse=True)
    return {entry.number: number for number, entry in now if entry.number not in names}
