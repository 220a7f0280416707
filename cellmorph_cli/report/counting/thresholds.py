"""When a slide is marked for review. docs/counting.md gives the reason for each default."""

from typing import NamedTuple


class Thresholds(NamedTuple):
    # The most that pass, per 100 white cells:
    blasts: float = 0
    immature: float = 3
    atypical: float = 5
    erythroblasts: float = 5
    smudge_cells: float = 20
    unidentified: float = 5
    uncounted: float = 5
    # The fewest that pass:
    white_cells: int = 80
