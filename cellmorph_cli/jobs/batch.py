"""Bring a feature file up to date with some cells, computing only what it lacks."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from cellmorph_cli.cells.cell import Cell, Identity
from cellmorph_cli.cells.formats.listing import Listing, Remarks
from cellmorph_cli.cells.identity import differing, identify, merge_copies, repeated
from cellmorph_cli.cells.verdicts import without_outdated
from cellmorph_cli.errors import CellmorphError, NewerVersionError, NoCellsError, NotACellError
from cellmorph_cli.files import FEATURES, check_outputs, locked
from cellmorph_cli.jobs.extraction import describe_cells
from cellmorph_cli.jobs.rerun.appending import appended
from cellmorph_cli.jobs.rerun.fingerprints import add_new_files
from cellmorph_cli.jobs.rerun.losses import Losses, losses
from cellmorph_cli.jobs.rerun.numbering import in_one_numbering, renumbered_classes
from cellmorph_cli.jobs.workers import OnSkip, Workers
from cellmorph_cli.recipes.presets.catalogue import choose_recipe
from cellmorph_cli.recipes.recipe import MIXED, Recipe
from cellmorph_cli.storage.feature_cells import Contents
from cellmorph_cli.storage.feature_draft import Draft, open_draft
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


class Progress(NamedTuple):
    is_new: bool  # the draft holds blocks that the file needs
    computed: int
    failures: dict[Identity, bool]  # False for a picture that is no cell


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
    alert: Callable[[str], None] = log.warning  # for what even a quiet run must say

    def run(self, find: Callable[[], Listing], inputs: Iterable[str | None] = ()) -> Summary:
        """`find` gives the mentions of cells. It is called once the output is locked."""
        check_outputs([(self.output, FEATURES)], inputs)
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
            return self._update(output, old, *self._identified(find(), old))

    def _earlier_file(self, output: str) -> FeatureFile | None:
        if not os.path.exists(output) or not os.path.getsize(output):
            return None
        with ExitStack() as stack:
            try:
                old = stack.enter_context(FeatureFile(output))
                if self.replace:
                    old.contents, old.fingerprints(()), old.finished(0, verify=True)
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

    def _identified(
        self, listing: Listing, old: FeatureFile | None
    ) -> tuple[list[Cell], list[Cell], Remarks]:
        """The mentions whose image can be read, the others, and what else the databases say."""
        found, remarks = listing.cells, listing.remarks
        known = old.fingerprints({cell.image for cell in found}) if old else {}

        def load_kernels() -> None:
            describe_cells(self._recipe(old.recipe if old else None, self.replace), found[:1])

        add_new_files(known, found, self.workers, meanwhile=load_kernels)
        mentions = identify(found, known)
        if len(mentions) == len(found):
            return mentions, [], remarks
        readable = {cell.image for cell in mentions}
        unread = [c._replace(content=c.image) for c in found if c.image not in readable]
        return mentions, unread, remarks

    def _update(
        self,
        output: str,
        old: FeatureFile | None,
        mentions: list[Cell],
        skipped: list[Cell],
        remarks: Remarks,
    ) -> Summary:
        before = carried = old.contents if old else Contents([], [], [])
        if self.append:
            stored = Listing(before.cells, remarks=before.remarks)
            mentions = without_outdated(Listing(mentions, remarks=remarks), stored)
            remarks = Remarks.joined([before.remarks, remarks])
        if not self.replace:
            cells, mentions = in_one_numbering(before.cells, mentions)
            carried = before._replace(cells=merge_copies(cells) if _is_afresh(old) else cells)
        contents = self._gather(carried, mentions, skipped)
        recipe = self._choose_recipe(old.recipe if old else None)
        self._guard(old, recipe, contents.cells)
        files = {cell.image: cell for cell in mentions}
        with open_draft(output, recipe) as draft:
            is_new, computed, failures = self._compute(draft, recipe, contents.cells, old)
            if failures:
                skipped = [c for c in mentions if failures.get(c.identity)] + skipped
                mentions = [cell for cell in mentions if cell.identity not in failures]
                contents = self._gather(carried, mentions, skipped)
            cells, contents = contents.cells, contents._replace(remarks=remarks)
            if not cells:
                raise NoCellsError("no cell could be described")
            duplicates = 0 if self.afresh else len(mentions) - len({c.identity for c in mentions})
            recipe = recipe.framed(cells)
            lost = self._guard(old, recipe, cells)
            if old and old.recipe == recipe and contents == before and not is_new:
                draft.discard()
                return Summary(len(cells), 0, 0, duplicates, written=False)
            if recipe.framing == MIXED:
                log.warning("some cells have boxes and some do not; their features differ for that")
            for cell in cells:
                files.pop(cell.image, None)
            if old:
                old.close()  # Windows replaces no file that is open
            command, sound = AFRESH if self.afresh else KEEPER, [] if self.replace else before.cells
            draft.publish(recipe, contents, files.values(), command, sound)
        self._report(before.cells, cells, lost)
        return Summary(len(cells), computed, len(lost.dropped), duplicates, written=True)

    def _gather(self, before: Contents, mentions: list[Cell], skipped: list[Cell]) -> Contents:
        if self.afresh:
            return Contents(mentions, [], skipped)
        if self.append:
            return appended(before, mentions, skipped)
        return Contents(merge_copies(mentions), repeated(mentions), skipped)

    def _compute(
        self, draft: Draft, recipe: Recipe, cells: Sequence[Cell], old: FeatureFile | None
    ) -> Progress:
        """Fill the draft with the blocks that `old` cannot give."""
        # The cells whose stored blocks came from the very pixels that this recipe would describe.
        stored: set[Key] = set()
        if old and not self.replace:  # so the recipe is the same
            earlier, cells = differing(old.cells, cells)
            stored = set(map(key_of, earlier))
        elif old and not recipe.patch_difference(old.recipe, copies=recipe.copies > 0):
            stored = old.finished(recipe.copies, verify=True)
        reusable = stored if old and old.recipe.descriptors == recipe.descriptors else set()
        lacking = {key: cell for cell in cells if (key := key_of(cell)) not in reusable}
        todo = [cell for key, cell in lacking.items() if key not in draft.finished]
        if draft.finished:
            log.info("resuming: %d cells were finished earlier", len(draft.finished))
        failures: dict[Identity, bool] = {}

        def on_skip(cell: Cell, error: CellmorphError) -> None:
            failures[cell.identity] = not isinstance(error, NotACellError)

        computed = 0
        for cell, rows in self._describe(recipe, todo, old, stored, on_skip):
            draft.add(cell, rows)
            computed += 1
        return Progress(not draft.finished.isdisjoint(lacking), computed, failures)

    def _recipe(self, current: Recipe | None, renew: bool) -> Recipe:
        return choose_recipe(self.preset, self.descriptors, self.copies, current, renew)

    def _choose_recipe(self, current: Recipe | None) -> Recipe:
        """With the framing that the file has so far."""
        recipe, newest = self._recipe(current, self.replace), self._recipe(current, renew=True)
        if newest.patch_difference(recipe) or newest.descriptors != recipe.descriptors:
            log.warning(
                "%s keeps its columns, which differ from those that --preset %s gives a new file; "
                "add --replace to take those",
                *(self.output, self.preset),
            )
        return replace(recipe, framing=current.framing if current else None)

    def _describe(
        self,
        recipe: Recipe,
        cells: Sequence[Cell],
        old: FeatureFile | None,
        stored: set[Key],
        on_skip: OnSkip,
    ) -> Iterator[tuple[Cell, list[FeatureRow]]]:
        """For the cells among `stored`, only the blocks that `old` lacks are computed."""
        if old and (begun := [cell for cell in cells if key_of(cell) in stored]):
            yield from self._complete(recipe, begun, old, on_skip)
        new = [cell for cell in cells if key_of(cell) not in stored]
        yield from self.workers.map(partial(describe_cells, recipe), new, on_skip)

    def _complete(
        self, recipe: Recipe, cells: Sequence[Cell], old: FeatureFile, on_skip: OnSkip
    ) -> Iterator[tuple[Cell, list[FeatureRow]]]:
        held = recipe.blocks_in(old.recipe)
        lacking = recipe.with_blocks(name for name in recipe.block_names() if name not in held)
        layout, lacking_layout = recipe.layout(), lacking.layout()
        log.info("%d of the %d blocks are taken from the file", len(held), len(layout))
        described: Iterator[tuple[Cell, list[FeatureRow]]] = ((cell, []) for cell in cells)
        if lacking.descriptors:
            described = self.workers.map(partial(describe_cells, lacking), cells, on_skip)
        for cell, rows in described:
            earlier = old.blocks([cell], 1 + recipe.copies)
            blocks = {name: earlier[source] for name, source in held.items()}
            yield cell, unstack(layout, {**blocks, **stack(lacking_layout, rows)})

    def _guard(self, old: FeatureFile | None, recipe: Recipe, cells: Sequence[Cell]) -> Losses:
        """What `old` would lose, if the change is allowed."""
        if old is None:
            return Losses([], [])
        lost = losses(old.cells, cells)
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
        dropped, stripped = map(len, lost)
        if dropped > LARGEST_LOSS * len(old.cells):
            raise CellmorphError(
                f"{self.output}: this run would drop {dropped} of its {len(old.cells)} cells; "
                "give --append to keep them, --replace to drop them, or another -o"
            )
        if stripped > 1 and stripped > LARGEST_LOSS_OF_LABELS * _count_labels(old.cells):
            raise CellmorphError(
                f"{self.output}: this run would take the label from {stripped} of its cells; "
                "give --append to keep them, --replace to lose them, or another -o"
            )
        return lost

    def _report(self, before: Sequence[Cell], cells: Sequence[Cell], lost: Losses) -> None:
        if labels := lost.labels():
            self.alert(
                f"{self.output} has lost {len(labels)} of its {_count_labels(before)} labels, "
                f"first that of {labels[0]}; its backup still has them"
            )
        if changes := renumbered_classes(before, cells):
            self.alert(
                f"{self.output}: class {', '.join(changes)}; "
                "a LIBSVM model that was trained on its export has the old numbers"
            )


def _is_afresh(old: FeatureFile | None) -> bool:
    """Such a file may list a cell twice."""
    return old is not None and old.command == AFRESH


def _count_labels(cells: Iterable[Cell]) -> int:
    return sum(cell.label is not None for cell in cells)
