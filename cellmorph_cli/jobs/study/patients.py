"""Each patient's cells, pooled."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell, Identity
from cellmorph_cli.cells.identity import merge_copies
from cellmorph_cli.errors import CellmorphError, listed
from cellmorph_cli.jobs.sources import Sources
from cellmorph_cli.jobs.study.description import Described, describe
from cellmorph_cli.jobs.study.pools import Pools, Totals, cell_blocks
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.learn.examples import Blocks
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.storage.model import Model

log = logging.getLogger(__name__)


class Pooled(NamedTuple):
    patients: list[str]  # sorted, so that the order of the databases does not matter
    sizes: list[int]  # cells
    blocks: Blocks
    cells: list[Cell]
    kept: list[Described]  # the cells' own features, if they were asked for


def patients_cells(sources: Sources) -> list[Cell]:
    """The cells of exactly one patient. One that two share would be tested where it was learned."""
    owners: dict[Identity, set[str]] = {}
    # No label is read, so copies that disagree on one need no note.
    distinct = merge_copies(cell._replace(label=None, name=None) for cell in sources.mentions)
    for cell in sources.mentions:
        owners.setdefault(cell.identity, set()).update([cell.patient] if cell.patient else [])
    if not any(owners.values()):
        raise CellmorphError(
            f"{distinct[0].image}: no cell has a patient; give --patient REGEX to find one in "
            "each path"
        )
    if nobodys := sum(not names for names in owners.values()):
        log.warning("cells that are left out, as they have no patient: %d", nobodys)
    if shared := [names for names in owners.values() if len(names) > 1]:
        sharers = listed(sorted(set().union(*shared)))
        log.warning("%d cells are left out, as patients share them: %s", len(shared), sharers)
    if cells := [cell for cell in distinct if len(owners[cell.identity]) == 1]:
        return cells
    raise CellmorphError("every cell is filed under several patients; remove the copies")


def pool_patients(
    sources: Sources, cells: Sequence[Cell], recipe: Recipe, model: Model | None, pools: Pools,
    workers: Workers, keep: bool = False,
) -> Pooled:  # fmt: skip
    totals, done, kept = Totals(), [], []
    for described in describe(sources, cells, recipe, model, workers):
        totals.add([str(cell.patient) for cell in described.cells], cell_blocks(described, pools))
        done += described.cells
        kept += [described] if keep else []
    sizes = Counter(str(cell.patient) for cell in done)
    if lost := sorted({str(cell.patient) for cell in cells} - sizes.keys()):
        log.warning("left out, as none of their cells could be described: %s", listed(lost))
    patients = sorted(sizes)
    return Pooled(patients, [sizes[each] for each in patients], totals.means(patients), done, kept)
