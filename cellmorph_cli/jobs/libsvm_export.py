"""A feature file as libSVM text, a few cells at a time."""

from collections.abc import Iterator, Sequence

from cellmorph_cli.cells.cell import Cell, by_content
from cellmorph_cli.cells.classes import UNIDENTIFIED
from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.learn.examples import matrix
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.feature_rows import vector_names
from cellmorph_cli.storage.libsvm_writing import libsvm_text

VALUES_AT_ONCE = 2**15  # few enough for the processor's cache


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
    """Several whole lines at a time."""
    count = 1 + VALUES_AT_ONCE // (1 + len(vector_names(features.layout)))
    for start in range(0, len(cells), count):
        some = cells[start : start + count]
        labels = [cell.label or UNIDENTIFIED for cell in some]
        yield libsvm_text(labels, matrix(features.blocks(some)))
