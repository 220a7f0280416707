"""What a review page shows, and how that is gathered for whole slides."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cellmorph_cli.cells.cell import Identity
from cellmorph_cli.jobs.sources import Sources
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.learn.examples import matrix
from cellmorph_cli.report.counting.slides import Finding, Slide, count_slides, on_slides
from cellmorph_cli.report.pictures import Picture
from cellmorph_cli.report.review.examination import (
    PicturingSources,
    examine,
    pictures_of,
    recipe_of,
)
from cellmorph_cli.report.review.sizes import Ranges, Sizes, is_measurable, sizes_of, usual_in_model
from cellmorph_cli.storage.model import Model


class Heading(NamedTuple):
    """What a queue's page has in place of a differential."""

    kind: str
    title: str
    about: str
    judge: str = "Model"  # whose the guesses are
    example: Picture | None = None


class Contents(NamedTuple):
    slides: Sequence[Slide]  # a queue is one of these, whose cells keep their own slides
    model: Model | None
    pictures: Mapping[Identity, Picture]
    sizes: Mapping[Identity, Sizes]
    usual: Mapping[int, Ranges]  # by class
    queue: Heading | None = None
    filed_as: Mapping[Identity, Sequence[str]] = {}  # the classes of cells that have several
    names: Mapping[int, str] = {}  # of classes that may be guessed although there is no model


def whole_slides(sources: Sources, model: Model | None, workers: Workers) -> Contents:
    sources = PicturingSources(sources.for_model(model).databases, sources.files)
    sizes: dict[Identity, Sizes] = {}
    if model:
        findings: list[Finding] = []
        recipe = recipe_of(model, sources)
        for some, blocks in examine(sources, sources.cells, recipe, model, workers):
            findings += some
            if is_measurable(model.layout):
                sizes |= sizes_of([cell for cell, _ in some], matrix(blocks), model.layout)
        slides = on_slides(sources, findings)
    else:
        slides = count_slides(sources, None, workers)
    cells = (cell for slide in slides for cell, _ in slide.findings)
    lacking = [cell for cell in cells if cell.identity not in sources.pictures]
    pictures = sources.pictures | pictures_of(lacking, workers)
    return Contents(slides, model, pictures, sizes, usual_in_model(model))
