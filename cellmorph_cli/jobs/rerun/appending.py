"""What --append carries over from a feature file."""

import os
from collections.abc import Sequence

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.identity import absent, merge_copies, repeated, with_one_name_a_class
from cellmorph_cli.storage.feature_cells import Contents


def appended(before: Contents, mentions: Sequence[Cell], skipped: Sequence[Cell]) -> Contents:
    """The earlier cells in their order, and then the new ones."""
    touched = {cell.content for cell in mentions}
    met = [cell for cell in before.cells if cell.content in touched]
    merged = {cell.identity: cell for cell in merge_copies([*mentions, *_kept(met, mentions)])}
    copies = _copies(met, before.copies, mentions)
    waiting = dict(merged)
    in_place = (waiting.pop(c.identity, None) if c.content in touched else c for c in before.cells)
    cells = [*filter(None, in_place), *waiting.values()]
    copies = [
        # A later label overrules an earlier one, and must not seem to be at odds with it.
        copy._replace(label=cell.label, name=cell.name)
        for copy in copies
        if (cell := merged.get(copy.identity) if copy.content in touched else copy)
    ]
    skipped = [*_still_skipped(before.skipped, [*mentions, *skipped]), *skipped]
    return Contents(with_one_name_a_class(cells), copies, _not_held(skipped, cells))


def _kept(before: Sequence[Cell], mentions: Sequence[Cell]) -> list[Cell]:
    """Cells that are gone, and labels that still stand for copies."""
    now = {cell.identity for cell in mentions}
    paths = {cell.image for cell in mentions}
    listed = {cell.identity for cell in mentions if cell.database and cell.label is not None}
    labelled = {cell.identity for cell in mentions if cell.label is not None}

    def still_stands(cell: Cell) -> bool:
        if cell.label is None or cell.identity in listed:
            return False
        if cell.database or cell.identity not in labelled:
            return True
        return cell.image not in paths and os.path.exists(cell.image)

    return _gone(before, mentions) + [c for c in before if c.identity in now and still_stands(c)]


def _gone(before: Sequence[Cell], now: Sequence[Cell]) -> list[Cell]:
    """The absent cells, except those whose box was only corrected in their database."""
    moved = {(c.content, c.id, c.database) for c in absent(now, before) if c.id is not None}
    return [c for c in absent(before, now) if (c.content, c.id, c.database) not in moved]


def _copies(met: Sequence[Cell], earlier: Sequence[Cell], mentions: Sequence[Cell]) -> list[Cell]:
    """A cell that is found in another place is on both slides, unless it has left the first."""
    now = {cell.identity for cell in mentions}
    again = {(cell.identity, _source(cell)) for cell in mentions}
    elsewhere = [
        cell
        for cell in (*earlier, *absent(met, earlier))
        if cell.identity not in now
        or ((cell.identity, _source(cell)) not in again and os.path.exists(_source(cell)))
    ]
    return repeated([*elsewhere, *mentions])


def _still_skipped(earlier: Sequence[Cell], found: Sequence[Cell]) -> list[Cell]:
    """Those that this run has not looked for. A bad file that was deleted is forgotten."""
    sources = set(map(_source, found))
    return [
        cell
        for cell in earlier
        if (source := _source(cell)) not in sources
        and (os.path.exists(source) or not os.path.isdir(os.path.dirname(source)))
    ]


def _not_held(skipped: Sequence[Cell], cells: Sequence[Cell]) -> list[Cell]:
    """A cell whose features are kept is not missed, whatever has become of its image."""
    paths = {cell.image for cell in skipped}
    held = {(cell.image, cell.box) for cell in cells if cell.image in paths}
    return [cell for cell in skipped if (cell.image, cell.box) not in held]


def _source(cell: Cell) -> str:
    return cell.database or cell.image
