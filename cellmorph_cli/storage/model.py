"""A trained model and its file: an `.npz` archive of arrays, with one JSON document."""

import json
import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from cellmorph_cli import __version__
from cellmorph_cli.arrays import Array, Flags
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.problems import Problem, members_known_by_group
from cellmorph_cli.cells.stored_classes import model_numbers
from cellmorph_cli.errors import CellmorphError, NewerVersionError
from cellmorph_cli.files import MODEL, ZIP, check_outputs, kind_of, written_whole
from cellmorph_cli.learn.confidence.answers import Predictor
from cellmorph_cli.learn.specification import Specification
from cellmorph_cli.recipes.preset import Preset
from cellmorph_cli.recipes.presets.catalogue import preset_of
from cellmorph_cli.recipes.recipe import Layout, Recipe
from cellmorph_cli.storage import classifiers as storage
from cellmorph_cli.storage import documents
from cellmorph_cli.storage.migrations import migrated

FORMAT, FORMAT_VERSION = "cellmorph model", 2
COHORT_DOCUMENT = "cohort"  # the first member of a cohort model's archive
BUILTIN = "builtin"
BUILTIN_PATH = os.path.join(os.path.dirname(__file__), "builtin.model")
# For feature files without the network's block, which a rerun never adds by itself.
BUILTIN_WITHOUT_NETWORK = os.path.join(os.path.dirname(__file__), "builtin-without-network.model")

# A model is refused if it would unpack to more than both. `train` does not compress its models.
MOST_UNPACKED_BYTES, MOST_COMPRESSION = 64 * 2**20, 20


@dataclass(frozen=True, eq=False)
class Model:
    classifier: Predictor
    names: Mapping[int, str]
    problem: Problem
    recipe: Recipe | None  # None if it was trained on libSVM text
    layout: Layout
    trained_on: Array  # see `digests`
    specification: Specification  # how it was trained, for fitting it anew
    unproven: frozenset[int] = frozenset()  # classes that it was not seen to find in held-out cells
    white: frozenset[int] = frozenset()  # classes outside the table that are white cells

    @property
    def preset(self) -> Preset:
        return preset_of(self.recipe)

    @property
    def assessed(self) -> frozenset[int]:
        """The classes for which a count of 0 means something."""
        return frozenset(self.names) - self.unproven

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
        """Its class mapping, with members merged where the model knows only their group.

        A class of its own that has since joined the table keeps the model's number.
        """
        problem = self.problem.then_merge(model_numbers(self.names))
        return problem.then_merge(members_known_by_group(self.names, self.preset.group_of))

    def save(self, path: str | os.PathLike[str], compressed: bool = False) -> None:
        """A file that is no model is not replaced."""
        check_outputs([(path := os.fspath(path), MODEL)])
        arrays = {"trained_on": self.trained_on}  # first, for `kind_of` knows a model by it
        document = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "software": {"cellmorph": __version__, "numpy": np.__version__},
            "recipe": self.recipe and documents.recipe_data(self.recipe),
            "layout": documents.layout_data(self.layout),
            "classes": sorted(self.names.items()),
            "unproven": sorted(self.unproven),
            "white": sorted(self.white),
            "problem": documents.problem_data(self.problem),
            "specification": documents.specification_data(self.specification),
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


def load_model(path: str | os.PathLike[str] | None = None) -> Model:
    """Without a path, or with `builtin`, the model that comes with the package."""
    path = BUILTIN_PATH if path is None or path == BUILTIN else os.fspath(path)
    with open(path, "rb") as file:
        if not (head := file.peek()[:100]).startswith(ZIP):
            raise CellmorphError(f"{path}: not a cellmorph model, but {kind_of(head)}")
        try:
            _check_unpacked_size(file, path)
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


def _check_unpacked_size(file: BinaryIO, path: str) -> None:
    """By the archive's own list, for `zipfile` reads no member past the size listed there."""
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > max(MOST_UNPACKED_BYTES, MOST_COMPRESSION * os.fstat(file.fileno()).st_size):
        raise CellmorphError(
            f"{path}: it would unpack to {unpacked >> 20} MB, over {MOST_COMPRESSION} times its "
            "size, which no model does; restore it, or train again"
        )
    file.seek(0)


def _read(archive: Mapping[str, Array], path: str) -> Model:
    document = json.loads(archive["model"].tobytes()) if "model" in archive else {}
    if COHORT_DOCUMENT in archive:
        raise CellmorphError(f"{path}: a model of patients, not of cells; give it to cohort -l")
    if document.get("format") != FORMAT:
        raise CellmorphError(f"{path}: not a cellmorph model, but another archive")
    if document["version"] > FORMAT_VERSION:
        raise NewerVersionError(f"format {document['version']}")
    arrays = dict(archive)
    document = migrated(document, arrays)
    return Model(
        storage.rebuild(document["classifier"], arrays),
        dict(document["classes"]),
        documents.read_problem(document["problem"]),
        document["recipe"] and documents.read_recipe(document["recipe"]),
        documents.read_layout(document["layout"]),
        arrays["trained_on"],
        documents.read_specification(document["specification"]),
        frozenset(document["unproven"]),
        frozenset(document.get("white", ())),
    )
