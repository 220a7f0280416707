"""Bring a feature file up to date with some cells, computing only what it lacks."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.identity import identify, merge_copies
from cellmorph_cli.errors import CellmorphError, NewerVersionError, NoCellsError
from cellmorph_cli.files import FEATURES, check_outputs, locked
from cellmorph_cli.jobs.extraction import describe_cells
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.recipes.presets.catalogue import choose_recipe
from cellmorph_cli.recipes.recipe import MIXED, Recipe
from cellmorph_cli.storage.feature_draft import open_draft
from cellmorph_cli.storage.feature_file import FeatureFile, Key, key_of
from cellmorph_cli.storage.feature_rows import FeatureRow, stack, unstack

log = logging.getLogger(__name__)

LARGEST_LOSS, LARGEST_LOSS_OF_LABELS = 0.1, 0.5
KEEPER, AFRESH = "cellfeatures", "jpeg-genfeature"


class Summary(NamedTuple):
    cells: int
    computed: int
    dropped: int
    duplicates: int
    written: bool

    def __str__(self) -> str:
        counts = f"{self.computed} computed, {self.dropped} dropped, {self.duplicates} duplicates"
        return f"{self.cells} cells ({counts if self.written else 'nothing to do'})"


@dataclass(frozen=True)
class Batch:
    output: str
    preset: str | None = None
    descriptors: Sequence[str] = ()
    copies: int | None = None  # varied copies of each cell
    append: bool = False  # keep the cells that are no longer found
    replace: bool = False  # allow a large loss of cells, and another recipe
    afresh: bool = False  # ignore what the file holds, and keep a row for every mention
    workers: Workers = field(default_factory=Workers)

    def run(self, find: Callable[[], Sequence[Cell]]) -> Summary:
        """`find` gives the mentions of cells. It is called once the output is locked."""
        check_outputs([(self.output, FEATURES if self.afresh else None)])
        output = os.path.realpath(self.output) if os.path.islink(self.output) else self.output
        if os.path.exists(output) and not os.path.isfile(output):
            raise CellmorphError(f"{self.output}: features need an ordinary file")
        with locked(output), ExitStack() as stack:
            old = self._earlier_file(output)
            if old:
                stack.enter_context(old)
                try:
                    old.recipe = old.recipe.resolved()  # with any parameter that was added since
                except NewerVersionError as error:
                    raise NewerVersionError(f"{output}: {error}") from None
            return self._update(output, old, find())

    def _earlier_file(self, output: str) -> FeatureFile | None:
        if not os.path.exists(output) or not os.path.getsize(output):
            return None
        with ExitStack() as stack:
            try:
                old = stack.enter_context(FeatureFile(output))
                if self.replace:
                    old.fingerprints(), old.finished(0, verify=True)
            except CellmorphError as error:
                if (self.replace or self.afresh) and not isinstance(error, NewerVersionError):
                    return None
                raise
            if not self.afresh:
                stack.pop_all()
                return old
            if old.command != AFRESH:
                raise CellmorphError(
                    f"{output}: its {len(old.cells)} cells are from {KEEPER} and would be lost; "
                    "choose another -o"
                )
        return None

    def _update(self, output: str, old: FeatureFile | None, found: Sequence[Cell]) -> Summary:
        before = old.cells if old else []
        known = old.fingerprints() if old else {}
        mentions = identify(found, known)
        kept = _kept(before, mentions) if self.append else []
        cells = mentions if self.afresh else merge_copies([*mentions, *kept])
        duplicates = len(mentions) + len(kept) - len(cells)
        if self.append:
            cells = _in_earlier_order(cells, before)
        recipe = self._choose_recipe(old.recipe if old else None)
        self._guard(old, recipe, cells)

        # The cells whose stored blocks came from the very pixels that this recipe would describe.
        stored: set[Key] = set()
        if old and not recipe.patch_difference(old.recipe, copies=recipe.copies > 0):
            stored = old.finished(recipe.copies, verify=self.replace)
        reusable = stored if old and old.recipe.descriptors == recipe.descriptors else set()
        with open_draft(output, recipe) as draft:
            missing = {key_of(cell): cell for cell in cells}
            todo = [c for k, c in missing.items() if k not in reusable and k not in draft.finished]
            if draft.finished:
                log.info("resuming: %d cells were finished earlier", len(draft.finished))
            computed = 0
            for cell, rows in self._describe(recipe, todo, old, stored):
                draft.add(cell, rows)
                computed += 1
            if computed < len(todo):
                available = reusable | draft.finished
                cells = [cell for cell in cells if key_of(cell) in available]
                if self.append:
                    cells = _in_earlier_order(cells + _gone(before, cells), before)
            if not cells:
                raise NoCellsError("no cell could be described")
            recipe = recipe.framed(cells)
            dropped = self._guard(old, recipe, cells)
            unchanged = old and old.recipe == recipe and cells == before
            if unchanged and draft.finished.isdisjoint(missing.keys() - reusable):
                draft.discard()
                return Summary(len(cells), 0, 0, duplicates, written=False)
            if recipe.framing == MIXED:
                log.warning("some cells have boxes and some do not; their features differ for that")
            own = {cell.image for cell in cells}
            others = {cell.image: cell for cell in mentions if cell.image not in own}
            earlier, command = output if reusable else None, AFRESH if self.afresh else KEEPER
            draft.publish(recipe, cells, others.values(), earlier, command)
        return Summary(len(cells), computed, dropped, duplicates, written=True)

    def _choose_recipe(self, current: Recipe | None) -> Recipe:
        """With the framing that the file has so far."""
        choose = partial(choose_recipe, self.preset, self.descriptors, self.copies, current)
        recipe, newest = choose(renew=self.replace), choose(renew=True)
        if newest.patch_difference(recipe) or newest.descriptors != recipe.descriptors:
            log.warning(
                "%s keeps its columns, which differ from those that --preset %s gives a new file; "
                "add --replace to take those",
                *(self.output, self.preset),
            )
        return replace(recipe, framing=current.framing if current else None)

    def _describe(
        self, recipe: Recipe, cells: Sequence[Cell], old: FeatureFile | None, stored: set[Key]
    ) -> Iterator[tuple[Cell, list[FeatureRow]]]:
        """For the cells among `stored`, only the blocks that `old` lacks are computed."""
        if old and (begun := [cell for cell in cells if key_of(cell) in stored]):
            yield from self._complete(recipe, begun, old)
        new = [cell for cell in cells if key_of(cell) not in stored]
        yield from self.workers.map(partial(describe_cells, recipe), new)

    def _complete(
        self, recipe: Recipe, cells: Sequence[Cell], old: FeatureFile
    ) -> Iterator[tuple[Cell, list[FeatureRow]]]:
        held = recipe.blocks_in(old.recipe)
        lacking = recipe.with_blocks(name for name in recipe.block_names() if name not in held)
        layout, lacking_layout = recipe.layout(), lacking.layout()
        log.info("%d of the %d blocks are taken from the file", len(held), len(layout))
        described: Iterator[tuple[Cell, list[FeatureRow]]] = ((cell, []) for cell in cells)
        if lacking.descriptors:
            described = self.workers.map(partial(describe_cells, lacking), cells)
        for cell, rows in described:
            earlier = old.blocks([cell], 1 + recipe.copies)
            blocks = {name: earlier[source] for name, source in held.items()}
            yield cell, unstack(layout, {**blocks, **stack(lacking_layout, rows)})

    def _guard(self, old: FeatureFile | None, recipe: Recipe, cells: Sequence[Cell]) -> int:
        """The number of cells that `old` would lose, if the change is allowed."""
        if old is None:
            return 0
        if cells == old.cells and recipe == old.recipe:
            return 0
        lost = _count_dropped(old.cells, cells)
        if self.replace:
            return lost
        if recipe != old.recipe:
            change = old.recipe.mismatch(recipe)
            if change is None and recipe.descriptors != old.recipe.descriptors:
                change = "further or reordered descriptors"
            if change is None and recipe.framing != old.recipe.framing:
                return lost  # a mixed file has become uniform
            raise CellmorphError(
                f"{self.output}: this run would change its recipe, with "
                f"{change or 'other varied copies'}; give --replace, or another -o"
            )
        if lost > LARGEST_LOSS * len(old.cells):
            raise CellmorphError(
                f"{self.output}: this run would drop {lost} of its {len(old.cells)} cells; "
                "give --append to keep them, --replace to drop them, or another -o"
            )
        labelled = {cell.identity for cell in old.cells if cell.label is not None}
        stripped = sum(cell.label is None and cell.identity in labelled for cell in cells)
        if stripped > max(LARGEST_LOSS_OF_LABELS * len(labelled), 1):
            raise CellmorphError(
                f"{self.output}: this run would take the label from {stripped} of its cells; "
                "give --append to keep them, --replace to lose them, or another -o"
            )
        return lost


def _in_earlier_order(cells: Sequence[Cell], before: Sequence[Cell]) -> list[Cell]:
    places = {cell.identity: place for place, cell in enumerate(before)}
    return sorted(cells, key=lambda cell: places.get(cell.identity, len(places)))


def _absent(before: Sequence[Cell], now: Sequence[Cell]) -> list[Cell]:
    identities = {cell.identity for cell in now}
    return [cell for cell in before if cell.identity not in identities]


def _gone(before: Sequence[Cell], now: Sequence[Cell]) -> list[Cell]:
    """The absent cells, except those whose box was only corrected in their database."""
    moved = {(c.content, c.id, c.database) for c in _absent(now, before) if c.id is not None}
    return [c for c in _absent(before, now) if (c.content, c.id, c.database) not in moved]


def _count_dropped(before: Sequence[Cell], now: Sequence[Cell]) -> int:
    """Not counting a cell whose place is taken by one with another image or box."""
    left, came = (
        Counter((cell.image, cell.id, cell.database) for cell in cells)
        for cells in (_absent(before, now), _absent(now, before))
    )
    return (left - came).total()


def _kept(before: Sequence[Cell], mentions: Sequence[Cell]) -> list[Cell]:
    """What --append carries over: cells that are gone, and labels that still stand for copies."""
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
