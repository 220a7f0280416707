"""A feature file as libSVM text, a few cells at a time."""

from collections.abc import Iterator, Sequence

from cellmorph_cli.cells.cell import Cell, by_content
from cellmorph_cli.cells.classes import UNIDENTIFIED
from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.examples import matrix
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.libsvm_text import format_lines

CELLS_AT_ONCE = 512


def exported_cells(features: FeatureFile, problem: Problem, unlabelled: bool) -> list[Cell]:
    """In order of content. With `unlabelled`, cells that have no class are kept."""
    cells, vague = features.cells, []
    if unlabelled:
        vague = [cell for cell in cells if cell.label in (None, UNIDENTIFIED)]
        cells = [cell for cell in cells if cell.label not in (None, UNIDENTIFIED)]
    cells = problem.view(cells) + vague
    if not cells:
        raise CellmorphError(f"{features.path}: no labelled cells; --unlabelled exports the others")
    return sorted(cells, key=by_content)


def libsvm_lines(features: FeatureFile, cells: Sequence[Cell]) -> Iterator[str]:
    for start in range(0, len(cells), CELLS_AT_ONCE):
        some = cells[start : start + CELLS_AT_ONCE]
        labels = [cell.label or UNIDENTIFIED for cell in some]
        yield from format_lines(labels, matrix(features.blocks(some)))
