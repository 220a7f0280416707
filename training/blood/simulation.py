"""Cells that the training sets lack, pieced together from the cells that they have.

The only blasts come from one scanner and nearly everything else from another, so a learner that
is given them as they are learns the scanner. Here blasts are also made from CellaVision chromatin
and cytoplasm, and lymphocytes and monocytes from Munich's. Several classes are made in each way,
so that neither the scanner nor the seams say anything about the class.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from retouching import (
    bent,
    cast,
    moulded,
    nuclear_diameter,
    reddened,
    rescanned,
    resized,
    retouched,
    trimmed,
    with_nucleoli,
    with_rim,
)
from smudges import bare_nucleus, smudged
from sources import BLAST, SMUDGE

from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.regions import regions
from cellmorph_cli.imaging.stain import normalised

Item = TypeVar("Item")

NEUTROPHIL, LYMPHOCYTE, MONOCYTE, MYELOCYTE, PROMYELOCYTE = 1, 4, 5, 9, 101
EOSINOPHIL, BASOPHIL, BAND, METAMYELOCYTE, THROMBOCYTE, ERYTHROBLAST = 2, 3, 6, 10, 25, 102
GRANULOCYTES = NEUTROPHIL, BAND, METAMYELOCYTE, MYELOCYTE, PROMYELOCYTE
DONORS = *GRANULOCYTES, EOSINOPHIL, BASOPHIL, LYMPHOCYTE, MONOCYTE, BLAST, THROMBOCYTE, ERYTHROBLAST


class Workshop:
    """Each public method makes one cell. Sizes are nuclear diameters in µm."""

    def __init__(self, donors: Mapping[int, Sequence[Patch]]) -> None:
        self.donors = donors
        self.any = {c: [p for p in donors[c] if nuclear_diameter(p) > 7] for c in DONORS}
        self.round = {c: list(filter(_has_round_nucleus, self.any[c])) for c in DONORS}
        self.wide = {c: list(filter(_has_wide_cytoplasm, self.any[c])) for c in DONORS}

    def using(self, rng: np.random.Generator) -> "Workshop":
        self.rng, self.uniform = rng, rng.uniform
        return self

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.rng.integers(len(items)))]

    def _from(self, stock: Mapping[int, Sequence[Patch]], *classes: int) -> Patch:
        return self._pick(stock[self._pick(classes)])

    def _sized(self, patch: Patch, smallest: float, largest: float) -> Patch:
        return resized(patch, self.uniform(smallest, largest) / nuclear_diameter(patch))

    def _as_blast(self, patch: Patch) -> Patch:
        """Fine, rather pale chromatin with nucleoli, and cytoplasm without granules."""
        uniform = self.uniform
        density = uniform(0.6, 0.88) / patch.derive(normalised).strength
        patch = retouched(patch, density, uniform(0.35, 1), uniform(0.55, 1.1), uniform(0.3, 0.9))
        patch = with_rim(patch, uniform(-0.1, 0.9), self.rng)
        return with_nucleoli(patch, int(self.rng.integers(4)), self.rng)

    def cast_blast(self) -> Patch:
        mould = self._from(self.any, BLAST)
        size = min(max(nuclear_diameter(mould), 10.7), 14)
        chromatin = self._from(self.round, MONOCYTE, MONOCYTE, MYELOCYTE, LYMPHOCYTE)
        cytoplasm = self._from(self.wide, LYMPHOCYTE, MONOCYTE)
        mould = self._sized(mould, size, 1.15 * size)
        return self._as_blast(cast(mould, chromatin, cytoplasm, self.rng))

    def blast_from_lymphocyte(self) -> Patch:
        mould = self._sized(self._from(self.wide, LYMPHOCYTE), 11.5, 14.5)
        chromatin = self._pick([None, self._from(self.round, MONOCYTE, PROMYELOCYTE)])
        return self._as_blast(cast(mould, chromatin, None, self.rng))

    def blast_from_precursor(self) -> Patch:
        mould = self._from(self.round, MYELOCYTE, PROMYELOCYTE, PROMYELOCYTE)
        mould = trimmed(self._sized(mould, 11.5, 14.5), self.uniform(0.4, 1))
        chromatin = self._pick([None, self._from(self.round, MONOCYTE)])
        cytoplasm = self._from(self.wide, LYMPHOCYTE, MONOCYTE)
        return self._as_blast(cast(mould, chromatin, cytoplasm, self.rng))

    def folded_blast(self) -> Patch:
        """Monocytic and promyelocytic leukaemias have cleft nuclei that fill the cell."""
        mould = trimmed(
            self._sized(self._from(self.any, MONOCYTE), 11.5, 14.5), self.uniform(0, 0.4)
        )
        cytoplasm = self._from(self.wide, LYMPHOCYTE, MONOCYTE)
        return self._as_blast(cast(mould, None, cytoplasm, self.rng))

    def small_blast(self) -> Patch:
        mould = self._sized(self._from(self.round, LYMPHOCYTE, BLAST), 10, 11.5)
        donors = self._from(self.round, MONOCYTE), self._from(self.wide, LYMPHOCYTE)
        return self._as_blast(cast(trimmed(mould, self.uniform(0.2, 0.8)), *donors, self.rng))

    def hypogranular(self, label: int) -> Patch:
        """Granulocytes in leukaemia are often pale and poor in granules."""
        gains = self.uniform((0.85, 0.9, 0.4, 0.3), (1.05, 1.2, 0.85, 0.9))
        return retouched(self._from(self.any, label), *gains)

    def pale_eosinophil(self) -> Patch:
        gains = self.uniform((0.85, 0.9, 0.45, 0.9), (1.05, 1.2, 0.85, 1.4))
        return retouched(self._from(self.any, EOSINOPHIL), *gains)

    def rounded_up(self, label: int) -> Patch:
        """In a thick part of the film a cell spreads less, so its cytoplasm is narrow and dense."""
        patch, spread = self._from(self.any, label), self.uniform(0.3, 1.2)
        if spread < 1:
            patch = cast(trimmed(patch, spread), None, patch, self.rng)
            patch = resized(patch, 0.7 + 0.3 * spread)
        darker = self.uniform(1.2, 2.2) if label in GRANULOCYTES else self.uniform(1, 1.25)
        return retouched(patch, 1, 1, darker, self.uniform(0.4, 1))

    def spread_out(self, label: int) -> Patch:
        patch = resized(self._from(self.any, label), self.uniform(0.95, 1.15))
        return retouched(patch, *self.uniform((0.8, 0.4, 0.7, 0.6), (1, 1, 1.2, 1)))

    def packed_basophil(self) -> Patch:
        """Many stains keep so many granules that they hide nucleus and cytoplasm alike."""
        patch = resized(self._from(self.any, BASOPHIL), self.uniform(0.85, 1.2))
        return retouched(patch, *self.uniform((0.8, 0.8, 1.15, 0.9), (1.3, 1.6, 2.1, 1.7)))

    def red_erythroblast(self) -> Patch:
        gains = self.uniform((0.85, 0.9, 0.55, 0.6), (1.05, 1.2, 1, 1))
        patch = retouched(self._from(self.donors, ERYTHROBLAST), *gains)
        return reddened(patch, self.uniform(0, 0.45))

    def giant_thrombocyte(self) -> Patch:
        patch = self._from(self.donors, THROMBOCYTE)
        patch = resized(patch, min(self.uniform(4.5, 8) / _diameter(patch), 1.8))
        paler = self.uniform(0.55, 1)
        return retouched(patch, paler, 1, paler, 1)

    def large_lymphocyte(self) -> Patch:
        """PBC's lymphocytes are small, with a narrow rim. Many are not."""
        uniform = self.uniform
        mould = self._sized(self._from(self.round, MYELOCYTE, MYELOCYTE, BLAST), 8, 11)
        cytoplasm = self._from(self.wide, LYMPHOCYTE, LYMPHOCYTE, MONOCYTE)
        patch = cast(mould, self._from(self.round, LYMPHOCYTE), cytoplasm, self.rng)
        gains = uniform((0.8, 0.9, 0.3, 0.3), (1.05, 1.4, 0.9, 1))
        return with_rim(retouched(patch, *gains), uniform(-0.05, 0.4), self.rng)

    def pale_lymphocyte(self) -> Patch:
        patch = self._from(self.any, LYMPHOCYTE)
        patch = resized(patch, min(self.uniform(1, 1.15), 11.2 / nuclear_diameter(patch)))
        return retouched(patch, *self.uniform((0.75, 0.9, 0.35, 0.5), (1, 1.4, 0.9, 1)))

    def munich_lymphocyte(self) -> Patch:
        patch = self._sized(self._from(self.round, BLAST), 7.5, 10)
        return retouched(patch, *self.uniform((1, 1, 0.4, 1), (1.2, 1.8, 1, 1)))

    def cast_monocyte(self) -> Patch:
        donors = self._from(self.round, MONOCYTE), self._from(self.wide, MONOCYTE)
        patch = cast(self._from(self.wide, MONOCYTE), *donors, self.rng)
        patch = retouched(patch, *self.uniform((0.8, 0.7, 0.45, 0.6), (1.05, 1.1, 1, 1)))
        return with_rim(patch, self.uniform(0, 0.2), self.rng)

    def munich_monocyte(self) -> Patch:
        donors = self._from(self.round, BLAST), self._from(self.wide, BLAST)
        patch = cast(self._from(self.wide, MONOCYTE), *donors, self.rng)
        return retouched(patch, *self.uniform((0.8, 1, 0.45, 1), (1, 1.8, 0.9, 1.3)))

    def cast_myelocyte(self) -> Patch:
        donors = self._from(self.round, MYELOCYTE), self._from(self.wide, MYELOCYTE)
        return cast(self._from(self.any, MYELOCYTE), *donors, self.rng)

    def _in_outline(self, nucleus: Patch, smallest: float, largest: float) -> Patch:
        """A mould. The outline's diameter is so many times the nucleus's."""
        outline = self._from(self.any, MONOCYTE, MONOCYTE, MYELOCYTE, BLAST)
        wanted = min(self.uniform(smallest, largest) * nuclear_diameter(nucleus), 18.5)
        return moulded(resized(outline, wanted / _diameter(outline)), nucleus, self.rng)

    def spreading_lymphocyte(self) -> Patch:
        """Glassy cytoplasm that flows out between the red cells, around a condensed nucleus."""
        uniform = self.uniform
        nucleus = self._sized(self._from(self.round, LYMPHOCYTE), 7.6, 10.6)
        mould = self._in_outline(nucleus, 1.2, 1.75)
        chromatin = self._from(self.round, LYMPHOCYTE, LYMPHOCYTE, LYMPHOCYTE, METAMYELOCYTE)
        patch = cast(mould, chromatin, self._from(self.wide, LYMPHOCYTE, MONOCYTE), self.rng)
        patch = retouched(patch, *uniform((0.68, 0.5, 0.25, 0.1), (1.05, 1.2, 0.8, 0.7)))
        return with_rim(patch, uniform(-0.05, 0.45), self.rng)

    def reactive_lymphocyte(self) -> Patch:
        """A dense nucleus that is oval or angular, in cytoplasm that may be deep blue."""
        uniform = self.uniform
        nucleus = self._sized(self._from(self.round, LYMPHOCYTE, MYELOCYTE, BLAST), 8.3, 11.2)
        mould = self._in_outline(bent(nucleus, uniform(0.3, 1), self.rng), 1.18, 1.65)
        donors = self._from(self.round, LYMPHOCYTE), self._from(self.wide, LYMPHOCYTE, MONOCYTE)
        patch = cast(mould, *donors, self.rng)
        patch = retouched(patch, *uniform((0.75, 0.4, 0.3, 0.2), (1.1, 1.2, 1, 0.8)))
        return with_rim(patch, uniform(0, 0.7), self.rng)

    def washed_out(self, label: int) -> Patch:
        """Some stains leave the cytoplasm far paler than the red cells. It is still no smudge."""
        gains = self.uniform((0.7, 0.3, 0.18, 0.2), (1.05, 1, 0.5, 0.8))
        return retouched(resized(self._from(self.any, label), self.uniform(0.95, 1.2)), *gains)

    def spreading_blast(self) -> Patch:
        nucleus = self._sized(self._from(self.any, BLAST, BLAST, PROMYELOCYTE), 10.5, 15)
        chromatin = self._from(self.round, MONOCYTE, PROMYELOCYTE, MYELOCYTE)
        cytoplasm = self._from(self.wide, LYMPHOCYTE, MONOCYTE, MONOCYTE)
        mould = self._in_outline(nucleus, 1.03, 1.3)
        return self._as_blast(cast(mould, chromatin, cytoplasm, self.rng))

    def rescanned_blast(self) -> Patch:
        like = self._from(self.wide, LYMPHOCYTE, MONOCYTE, PROMYELOCYTE)
        patch = self._from(self.any, BLAST)
        patch = self._sized(patch, size := max(nuclear_diameter(patch), 10.3), 1.15 * size)
        patch = rescanned(patch, like, self.rng)
        density = self.uniform(0.65, 1.05) / patch.derive(normalised).strength
        patch = retouched(patch, density, 1, self.uniform(0.7, 1.3), 1)
        return with_rim(patch, self.uniform(-0.1, 0.6), self.rng)

    def smooth_lymphocyte(self) -> Patch:
        """A small lymphocyte whose chromatin shows no clumps is still no blast."""
        patch = self._sized(self._from(self.round, LYMPHOCYTE, LYMPHOCYTE, BLAST), 6.8, 9)
        patch = rescanned(patch, self._from(self.wide, LYMPHOCYTE), self.rng)
        return retouched(patch, *self.uniform((0.8, 0.2, 0.4, 0.3), (1.15, 1, 1.1, 1)))

    def pale_monocyte(self) -> Patch:
        gains = self.uniform((0.75, 0.3, 0.45, 0.4), (1.05, 1, 1.1, 1))
        return retouched(self._from(self.any, MONOCYTE), *gains)

    def bare_nucleus(self) -> Patch:
        kinds = LYMPHOCYTE, LYMPHOCYTE, MONOCYTE, MYELOCYTE, PROMYELOCYTE, PROMYELOCYTE, BLAST
        donor = self._from(self.any, kind := self._pick(kinds))
        if kind == BLAST:
            donor = rescanned(donor, self._from(self.wide, LYMPHOCYTE), self.rng)
        donor = self._sized(donor, *((7, 11.5) if kind == LYMPHOCYTE else (8.5, 15)))
        if self.rng.random() < 0.4:
            donor = with_nucleoli(donor, int(self.rng.integers(1, 4)), self.rng)
        return bare_nucleus(bent(donor, self.uniform(0, 0.8), self.rng), self.rng)

    def smudge(self) -> Patch:
        donor = self._from(self.any, LYMPHOCYTE, LYMPHOCYTE, MONOCYTE, MYELOCYTE, NEUTROPHIL)
        return smudged(donor, self.rng)


def _diameter(patch: Patch) -> float:
    parts = patch.derive(regions)
    return 2 * parts.pixel * np.sqrt((np.count_nonzero(parts.cell) + 1) / np.pi)


def _has_round_nucleus(patch: Patch) -> bool:
    return patch.derive(regions).nuclear_depth.max() > 0.36 * nuclear_diameter(patch)


def _has_wide_cytoplasm(patch: Patch) -> bool:
    parts = patch.derive(regions)
    paler = np.quantile(patch.derive(normalised).planes[0][parts.cytoplasm], 0.9) < 0.85
    return paler and np.minimum(parts.cell_depth, parts.nuclear_distance).max() > 0.8


class Kind(NamedTuple):
    make: Callable[[Workshop], Patch]
    label: int
    cells: int
    soft: bool = False  # its picture is blurred, to show the segmenter's errors


KINDS = (
    Kind(Workshop.cast_blast, BLAST, 250),
    Kind(Workshop.folded_blast, BLAST, 200),
    Kind(Workshop.small_blast, BLAST, 150),
    Kind(Workshop.blast_from_lymphocyte, BLAST, 250),
    Kind(Workshop.blast_from_precursor, BLAST, 300),
    Kind(Workshop.large_lymphocyte, LYMPHOCYTE, 300),
    Kind(Workshop.pale_lymphocyte, LYMPHOCYTE, 300),
    Kind(Workshop.munich_lymphocyte, LYMPHOCYTE, 100),
    Kind(Workshop.cast_monocyte, MONOCYTE, 300),
    Kind(Workshop.munich_monocyte, MONOCYTE, 100),
    Kind(Workshop.cast_myelocyte, MYELOCYTE, 200),
    *(Kind(partial(Workshop.hypogranular, label=label), label, 100) for label in GRANULOCYTES),
    Kind(Workshop.pale_eosinophil, EOSINOPHIL, 200),
    Kind(Workshop.red_erythroblast, ERYTHROBLAST, 200),
    Kind(Workshop.giant_thrombocyte, THROMBOCYTE, 150),
    Kind(Workshop.spreading_lymphocyte, LYMPHOCYTE, 700),
    Kind(Workshop.smooth_lymphocyte, LYMPHOCYTE, 250),
    Kind(Workshop.spreading_blast, BLAST, 400),
    Kind(Workshop.rescanned_blast, BLAST, 600),
    Kind(Workshop.pale_monocyte, MONOCYTE, 300),
    Kind(Workshop.bare_nucleus, SMUDGE, 1300),
    Kind(Workshop.smudge, SMUDGE, 500),
    *(
        Kind(partial(make, label=label), label, count, soft=True)
        for make, label, count in (
            (Workshop.rounded_up, NEUTROPHIL, 400),
            (Workshop.rounded_up, BAND, 100),
            (Workshop.rounded_up, EOSINOPHIL, 100),
            (Workshop.rounded_up, LYMPHOCYTE, 150),
            (Workshop.spread_out, MONOCYTE, 250),
            (Workshop.spread_out, BASOPHIL, 150),
            (Workshop.spread_out, LYMPHOCYTE, 100),
        )
    ),
    Kind(Workshop.reactive_lymphocyte, LYMPHOCYTE, 450),
    Kind(Workshop.reactive_lymphocyte, LYMPHOCYTE, 200, soft=True),
    Kind(partial(Workshop.washed_out, label=MONOCYTE), MONOCYTE, 400, soft=True),
    Kind(partial(Workshop.washed_out, label=LYMPHOCYTE), LYMPHOCYTE, 150, soft=True),
    Kind(partial(Workshop.washed_out, label=NEUTROPHIL), NEUTROPHIL, 100, soft=True),
    Kind(Workshop.packed_basophil, BASOPHIL, 200),
    Kind(Workshop.packed_basophil, BASOPHIL, 150, soft=True),
)
