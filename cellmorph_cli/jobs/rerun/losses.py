"""What a run would take from a feature file."""

from collections import Counter
from collections.abc import Sequence
from os.path import exists
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.identity import absent, differing


class Losses(NamedTuple):
    dropped: list[Cell]  # not a cell whose place is taken by one with another image or box
    stripped: list[Cell]  # cells that stay, without their label

    def labels(self) -> list[Cell]:
        """The cells whose label is lost although nobody has removed their image."""
        return self.stripped + [c for c in self.dropped if c.label is not None and exists(c.image)]


def losses(before: Sequence[Cell], now: Sequence[Cell]) -> Losses:
    before, now = differing(before, now)
    newcomers = Counter((cell.image, cell.id, cell.database) for cell in absent(now, before))
    dropped = []
    for cell in absent(before, now):
        place = cell.image, cell.id, cell.database
        newcomers[place] -= 1
        if newcomers[place] < 0:
            dropped.append(cell)
    unlabelled = {cell.identity for cell in now if cell.label is None}
    return Losses(dropped, [c for c in before if c.label is not None and c.identity in unlabelled])
