"""Which classes are told apart: the thesis's data views as one relabelling map."""

import logging
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cellmorph_cli.cells.cell import Cell, class_names
from cellmorph_cli.cells.classes import BY_NUMBER, GROUP_OF, UNIDENTIFIED, class_numbered

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Problem:
    merge: Mapping[int, int] = field(default_factory=dict)
    drop: frozenset[int] = frozenset()  # before merging or after
    keep: frozenset[int] | None = None  # after merging; None keeps all
    names: Mapping[int, str] = field(default_factory=dict)  # of classes that merging makes

    def merged(self, label: int) -> int:
        return self.merge.get(label, label)

    def relabel(self, label: int | None) -> int | None:
        """None if the cell is left out."""
        if label is None:
            return None
        merged = self.merged(label)
        kept = self.keep is None or merged in self.keep
        return merged if kept and self.drop.isdisjoint((label, merged)) else None

    def then_merge(self, merge: Mapping[int, int]) -> "Problem":
        then = Problem(merge).merged
        chained = {label: then(merged) for label, merged in self.merge.items()}
        keep = self.keep and frozenset(map(then, self.keep))
        return replace(self, merge={**merge, **chained}, keep=keep)

    def own_white(self, labels: Iterable[int | None], declared: Collection[int]) -> frozenset[int]:
        """The resulting classes outside the table that are white cells.

        Those are the `declared` ones, and any that is merged from white cells alone.
        """
        white = {*declared, *(number for number, entry in BY_NUMBER.items() if entry.white)}
        parts: dict[int, set[int | None]] = {}
        for label in set(labels):
            if (merged := self.relabel(label)) is not None and merged not in BY_NUMBER:
                parts.setdefault(merged, set()).add(label)
        return frozenset(own for own in parts if own in white or parts[own] <= white)

    def view(self, cells: Sequence[Cell], blood: bool = True) -> list[Cell]:
        """The cells that take part, relabelled. Without `blood`, labels are plain numbers."""
        names = {**self.names, **class_names(cells)}
        for made in set(self.merge.values()) - names.keys():
            names[made] = class_numbered(made).name if blood else str(made)
        viewed, left_out = [], Counter[str]()
        for cell in cells:
            label = self.relabel(cell.label)
            if cell.label is None:
                left_out["unlabelled"] += 1
            elif blood and UNIDENTIFIED in (cell.label, label):
                left_out["unidentified"] += 1
            elif label is None:
                left_out["of classes outside the problem"] += 1
            elif label == cell.label:
                viewed.append(cell)
            else:
                viewed.append(cell._replace(label=label, name=names[label]))
        if left_out:
            reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
            log.warning("left out %d of %d cells: %s", left_out.total(), len(cells), reasons)
        return viewed


PROBLEMS = {
    "primary": Problem(),
    "simplified": Problem({1: 30, 6: 30, 4: 31, 7: 31}, keep=frozenset({30, 2, 3, 31, 5})),
}


def outnumbered_members(labels: Iterable[int | None]) -> dict[int, int]:
    """Each lone member of a group that has more cells than it, with that group.

    A few segmented neutrophils among many plain "neutrophils" must not make a model call every
    band cell segmented.
    """
    counts, merge = Counter(labels), {}
    for member, group in GROUP_OF.items():
        siblings = [other for other in GROUP_OF if GROUP_OF[other] == group and counts[other]]
        if siblings == [member] and counts[group] > counts[member]:
            merge[member] = group
    return merge


def members_known_by_group(known: Container[int], group_of: Mapping[int, int]) -> dict[int, int]:
    """Each member that is not among the `known` classes although its group is, with that group."""
    return {m: group for m, group in group_of.items() if group in known and m not in known}
