"""The cells of `report --queue`: one list across slides, with the most rewarding first."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from cellmorph_cli.arrays import Floats, Integers
from cellmorph_cli.cells.cell import Cell, Identity, by_content, class_names
from cellmorph_cli.cells.classes import UNIDENTIFIED
from cellmorph_cli.cells.identity import identify
from cellmorph_cli.cells.images import read_cell_image
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.extraction import describe_cells
from cellmorph_cli.jobs.prediction import predictions
from cellmorph_cli.jobs.sources import Sources
from cellmorph_cli.jobs.study.description import vector_blocks
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.learn.confidence.answers import Answers
from cellmorph_cli.learn.examples import Examples, matrix
from cellmorph_cli.learn.queues.disputed import judged, most_disputed
from cellmorph_cli.learn.queues.likeness import most_alike
from cellmorph_cli.learn.queues.unsure import most_informative
from cellmorph_cli.recipes.presets.catalogue import choose_recipe, preset_of
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.report.counting.slides import Finding, Slide
from cellmorph_cli.report.pictures import outlined_picture
from cellmorph_cli.report.review.contents import Contents, Heading
from cellmorph_cli.report.review.examination import examine, pictures_of, recipe_of
from cellmorph_cli.report.review.sizes import Ranges, sizes_of, usual_in_model, usual_ranges
from cellmorph_cli.storage.feature_rows import VECTORS
from cellmorph_cli.storage.model import Model

log = logging.getLogger(__name__)


def queued(
    kind: str, image: str, limit: int, sources: Sources, model: Model | None, workers: Workers
) -> Contents:
    if model:
        recipe = recipe_of(model, sources)
    else:
        recipe = sources.files[0].recipe if sources.files else choose_recipe()
    if not (recipe := vector_blocks(recipe)).descriptors:
        raise CellmorphError("a queue needs a descriptor that gives one vector a cell")
    if kind == "disputed":  # a model may have learned these very labels, so it has no say
        return Queues(sources, None, recipe, workers, limit).disputed()
    queues = Queues(sources.for_model(model), model, recipe, workers, limit)
    return queues.unsure() if kind == "unsure" else queues.like(image)


class Pool(NamedTuple):
    """Cells to choose from, in an order that depends on no file's name."""

    findings: list[Finding]
    features: Floats

    @property
    def cells(self) -> list[Cell]:
        return [cell for cell, _ in self.findings]

    def take(self, rows: Integers) -> "Pool":
        return Pool([self.findings[row] for row in rows], self.features[rows])


@dataclass(frozen=True)
class Queues:
    sources: Sources
    model: Model | None
    recipe: Recipe  # whose features are compared
    workers: Workers
    limit: int

    def unsure(self) -> Contents:
        pool = self._pool(self._waiting())
        confidences = np.array([each.confidence for _, each in pool.findings if each])
        rows = most_informative(pool.features, confidences, self.limit)
        about = (
            f"Of {len(pool.findings)} cells, these are a varied choice of those that the model is "
            "unsure of. Labelling them teaches it the most."
        )
        return self._contents(pool.take(rows), Heading("unsure", "Worth labelling", about))

    def like(self, image: str) -> Contents:
        example = self._example(image)
        [described] = describe_cells(self.recipe.posed(1), [example])
        if isinstance(described, CellmorphError):
            raise CellmorphError(str(described))
        pool = self._pool(self.sources.cells)
        rows = most_alike(pool.features, described[0][VECTORS], self.limit)
        about = f"Of {len(pool.findings)} cells, these are the most like {os.path.basename(image)}."
        picture = outlined_picture(read_cell_image(example), example)
        heading = Heading("like", "Like this cell", about, example=picture)
        return self._contents(pool.take(rows), heading)

    def disputed(self) -> Contents:
        filed_as = self._filed_twice()
        cells = [c for c in self.sources.cells if c.label or c.identity in filed_as]
        if not cells:
            raise CellmorphError("no cell has a label to dispute; try --queue unsure")
        pool = self._pool(cells)
        is_labelled = np.array([cell.label is not None for cell in pool.cells])
        labelled, twice = (pool.take(np.flatnonzero(rows)) for rows in (is_labelled, ~is_labelled))
        usual: Mapping[int, Ranges] = {}
        if len(names := class_names(labelled.cells)) > 1:
            examples = _examples(labelled)
            own, others = judged(examples, twice.features)
            order = most_disputed(own, examples.labels, preset_of(self.recipe).group_of)
            labelled = _with_answers(labelled, own, names).take(order[: self.limit])
            twice = _with_answers(twice, others, names)
            x, layout = matrix(examples.blocks), self.recipe.layout()
            usual = usual_ranges(x, layout, examples.labels, examples.weights)
        elif twice.findings:
            labelled = labelled.take(np.arange(0))
        else:
            raise CellmorphError("labels of one class cannot be disputed; give cells of two")
        both = Pool(
            twice.findings + labelled.findings, np.vstack([twice.features, labelled.features])
        )
        about = (
            f"Of {len(pool.findings)} labelled cells, these agree least with the others. Cells "
            "that are filed under two classes come first."
        )
        heading = Heading("disputed", "Disputed labels", about, judge="By the other labels")
        contents = self._contents(both.take(np.arange(len(both.findings))[: self.limit]), heading)
        return contents._replace(usual=usual, filed_as=filed_as, names=names)

    def _waiting(self) -> list[Cell]:
        """The cells that have no label and are new to the model, or else the nearest thing."""
        cells = new = self.sources.cells
        if self.model:
            new = list(compress(cells, ~self.model.has_seen(cells)))
        labelled = {cell.identity for cell in self.sources.mentions if cell.label is not None}
        waiting = [cell for cell in new if cell.identity not in labelled]
        if not new:
            log.warning("the model was trained on all these cells, so they can teach it little")
        elif not waiting:
            log.warning("every cell has a label already, so the queue is of labelled cells")
        elif left := len(cells) - len(waiting):
            log.warning("the queue leaves out %d cells that have been labelled", left)
        return waiting or new or cells

    def _filed_twice(self) -> dict[Identity, list[str]]:
        """Copies that disagree leave their cell without a label."""
        bare = {cell.identity for cell in self.sources.cells if cell.label is None}
        names: dict[Identity, set[str]] = {}
        for cell in self.sources.mentions:
            if cell.identity in bare and cell.label not in (None, UNIDENTIFIED):
                names.setdefault(cell.identity, set()).add(cell.name or "")
        return {identity: sorted(each) for identity, each in names.items()}

    def _example(self, image: str) -> Cell:
        """As the databases give it, if they have just one cell in that image."""
        path = os.path.abspath(image)
        [cell] = identify([Cell(path, resolution=self.sources.databases.resolution)])
        known = [other for other in self.sources.cells if other.content == cell.content]
        if len(known) == 1:
            return known[0]._replace(image=path)
        framed = self.recipe.framed(self.sources.cells)
        if framed.mismatch(framed.framed([cell])):
            raise CellmorphError(
                f"{image}: it has no box, so these features cannot compare it with cells that "
                "have; name the image of one cell of the database"
            )
        return cell

    def _pool(self, cells: Sequence[Cell]) -> Pool:
        findings, parts = list[Finding](), []
        for some, blocks in examine(self.sources, cells, self.recipe, self.model, self.workers):
            findings += some
            parts.append(matrix(blocks))
        order = sorted(range(len(findings)), key=lambda row: by_content(findings[row].cell))
        return Pool(findings, np.concatenate(parts)).take(np.array(order))

    def _contents(self, chosen: Pool, heading: Heading) -> Contents:
        pictures = pictures_of(chosen.cells, self.workers)
        findings = [
            Finding(cell._replace(slide=cell.slide or cell.database), prediction)
            for cell, prediction in chosen.findings
            if cell.identity in pictures
        ]
        sizes = sizes_of(chosen.cells, chosen.features, self.recipe.layout())
        slide = Slide(heading.title, findings, 0, self.sources.listing.remarks.white)
        return Contents([slide], self.model, pictures, sizes, usual_in_model(self.model), heading)


def _examples(pool: Pool) -> Examples:
    """Boxes in one image may show one cell twice, so they stay in one fold."""
    images = np.unique([cell.content for cell in pool.cells], return_inverse=True)[1]
    examples = Examples.of(pool.features, np.array([cell.label for cell in pool.cells]))
    return replace(examples, groups={"cell": images})


def _with_answers(pool: Pool, answers: Answers, names: Mapping[int, str]) -> Pool:
    found = predictions(pool.cells, answers, names)
    return pool._replace(findings=[Finding(each.cell, each) for each in found])
