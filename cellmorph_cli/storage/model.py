"""A trained model and its file: an `.npz` archive of arrays, with one JSON document."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cellmorph_cli import __version__
from cellmorph_cli.arrays import Array, Flags
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import GROUP_OF
from cellmorph_cli.cells.problems import Problem
from cellmorph_cli.errors import CellmorphError, NewerVersionError
from cellmorph_cli.files import ZIP, kind_of, written_whole
from cellmorph_cli.learn.confidence.calibration import Judge
from cellmorph_cli.recipes.recipe import BlockLayout, Layout, Recipe
from cellmorph_cli.storage import classifiers as storage

FORMAT, FORMAT_VERSION = "cellmorph model", 1
BUILTIN = "builtin"
BUILTIN_PATH = os.path.join(os.path.dirname(__file__), "builtin.model")


@dataclass(frozen=True, eq=False)
class Model:
    classifier: Judge
    names: Mapping[int, str]
    problem: Problem
    recipe: Recipe | None  # None if it was trained on libSVM text
    layout: Layout
    trained_on: Array  # see `digests`

    def has_seen(self, cells: Sequence[Cell]) -> Flags:
        """Whether each cell was trained on: the same image, in a box that holds its centre."""
        boxes: dict[int, list[list[int]]] = {}
        for content, *box in self.trained_on.tolist():
            boxes.setdefault(content, []).append(box)
        seen = [
            any(_same_cell(box, other) for other in boxes.get(content, ()))
            for content, *box in digests(cells).tolist()
        ]
        return np.array(seen, bool)

    def coarsened_problem(self) -> Problem:
        """Its class mapping, with members merged where the model knows only their group."""
        group_of, names = GROUP_OF if self.recipe else {}, self.names
        merge = {m: group for m, group in group_of.items() if group in names and m not in names}
        return self.problem.then_merge(merge)

    def save(self, path: str, compressed: bool = False) -> None:
        arrays = {"trained_on": self.trained_on}  # first, for `kind_of` knows a model by it
        document = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "software": {"cellmorph": __version__, "numpy": np.__version__},
            "recipe": self.recipe and self.recipe.as_data(),
            "layout": self.layout,
            "classes": sorted(self.names.items()),
            "problem": self.problem.as_data(),
            "classifier": storage.flatten(self.classifier, arrays, "classifier"),
        }
        arrays["model"] = np.frombuffer(json.dumps(document).encode(), np.uint8)
        with written_whole(path) as file:
            (np.savez_compressed if compressed else np.savez)(file, allow_pickle=False, **arrays)


def digests(cells: Sequence[Cell]) -> Array:
    """For each cell, 60 bits of its image's hash and its box (zeros if none). No name is kept."""
    rows = [(int(cell.content[:15], 16), *(cell.box or (0, 0, 0, 0))) for cell in cells]
    return np.array(rows, np.int64).reshape(-1, 5)


def _same_cell(box: Sequence[int], other: Sequence[int]) -> bool:
    if not box[2] or not other[2]:
        return True
    return all(0 <= box[k] + box[k + 2] / 2 - other[k] <= other[k + 2] for k in (0, 1))


def load_model(path: str | None = None) -> Model:
    """Without a path, or with `builtin`, the model that comes with the package."""
    if path is None or path == BUILTIN:
        path = BUILTIN_PATH
    with open(path, "rb") as file:
        if not (head := file.peek()[:100]).startswith(ZIP):
            raise CellmorphError(f"{path}: not a cellmorph model, but {kind_of(head)}")
        try:
            with np.load(file, allow_pickle=False) as archive:
                return _read(archive, path)
        except NewerVersionError as error:
            raise NewerVersionError(
                f"{path}: a model from a newer release ({error}); upgrade cellmorph"
            ) from None
        except CellmorphError:
            raise
        except Exception as error:  # zipfile, NumPy and json each have their own ways to fail
            raise CellmorphError(
                f"{path}: damaged model ({error}); restore it, or train again"
            ) from None


def _read(archive: Mapping[str, Array], path: str) -> Model:
    document = json.loads(archive["model"].tobytes()) if "model" in archive else {}
    if document.get("format") != FORMAT:
        raise CellmorphError(f"{path}: not a cellmorph model, but another archive")
    if document["version"] > FORMAT_VERSION:
        raise NewerVersionError(f"format {document['version']}")
    return Model(
        storage.rebuild(document["classifier"], archive),
        dict(document["classes"]),
        Problem.from_data(document["problem"]),
        document["recipe"] and Recipe.from_data(document["recipe"]),
        tuple(BlockLayout(*block) for block in document["layout"]),
        archive["trained_on"],
    )
