"""A model of patients and its file: an `.npz` archive of arrays, with one JSON document.

It holds a whole copy of the model that guessed the classes of its cells, so it gives the same
scores when the built-in model has changed. It holds no patient's name.
"""

import json
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cellmorph_cli import __version__
from cellmorph_cli.arrays import Array
from cellmorph_cli.errors import CellmorphError, NewerVersionError
from cellmorph_cli.files import ZIP, check_outputs, kind_of, written_whole
from cellmorph_cli.learn.cohort.pooled import Member, PooledClassifier, Standard
from cellmorph_cli.recipes.recipe import Recipe
from cellmorph_cli.storage.documents import read_recipe, recipe_data
from cellmorph_cli.storage.model import COHORT_DOCUMENT, Model, load_model

FORMAT_VERSION = 1
MEMBER_PARTS = "centre", "unit", "weights"  # the arrays of member N are N.centre, and so on


@dataclass(frozen=True, eq=False)
class CohortModel:
    classifier: PooledClassifier
    outcomes: Sequence[str]
    positive: int  # the outcome whose probability is the score, if there are two
    recipe: Recipe
    cell_model: Model | None
    pools: Mapping[str, Sequence[int]]  # the cell model's classes in each
    trained_on: Array  # see `model.digests`

    def save(self, path: str) -> None:
        check_cohort_output(path)
        members = self.classifier.members
        document = {
            "version": FORMAT_VERSION,
            "software": {"cellmorph": __version__, "numpy": np.__version__},
            "outcomes": self.outcomes,
            "positive": self.positive,
            "recipe": recipe_data(self.recipe),
            "pools": self.pools,
            "members": [[pool, member.share] for pool, member in members.items()],
        }
        arrays: dict[str, Array] = {
            COHORT_DOCUMENT: np.frombuffer(json.dumps(document).encode(), np.uint8),
            "trained_on": self.trained_on,
            "biases": self.classifier.biases,
        }
        for place, (standard, weights, _) in enumerate(members.values()):
            for part, array in zip(MEMBER_PARTS, (*standard, weights), strict=True):
                arrays[f"{place}.{part}"] = array
        if self.cell_model:
            with tempfile.TemporaryDirectory() as folder:
                self.cell_model.save(copy := Path(folder, "model"))
                arrays["cell_model"] = np.fromfile(copy, np.uint8)
        with written_whole(path) as file:
            np.savez(file, allow_pickle=False, **arrays)


def _head(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(100)


def _is_cohort_model(head: bytes) -> bool:
    return head.startswith(ZIP) and head[30:].startswith(f"{COHORT_DOCUMENT}.npy".encode())


def check_cohort_output(path: str) -> None:
    """Only a cohort model is replaced; not even a model of cells."""
    check_outputs([(path, None)])
    if Path(path).is_file() and (head := _head(path)) and not _is_cohort_model(head):
        raise CellmorphError(f"{path}: this is no cohort model and would be lost; choose another")


def load_cohort_model(path: str) -> CohortModel:
    if not _is_cohort_model(head := _head(path)):
        raise CellmorphError(
            f"{path}: not a cohort model, but {kind_of(head)}; give one that `cellmorph cohort -o` "
            "wrote, and a model of cells with --cell-model"
        )
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it is compressed")  # and so might unpack to any size
        with np.load(path, allow_pickle=False) as arrays:
            return _read(arrays)
    except NewerVersionError:
        raise NewerVersionError(
            f"{path}: a model from a newer release; upgrade cellmorph"
        ) from None
    except Exception as error:  # zipfile, NumPy and json each have their own ways to fail
        raise CellmorphError(
            f"{path}: damaged model ({error}); restore it, or fit it again"
        ) from None


def _read(arrays: Mapping[str, Array]) -> CohortModel:
    document = json.loads(arrays[COHORT_DOCUMENT].tobytes())
    if document["version"] > FORMAT_VERSION:
        raise NewerVersionError
    members = {}
    for place, (pool, share) in enumerate(document["members"]):
        centre, unit, weights = (arrays[f"{place}.{part}"] for part in MEMBER_PARTS)
        members[pool] = Member(Standard(centre, unit), weights, share)
    cell_model = None
    if "cell_model" in arrays:
        with tempfile.TemporaryDirectory() as folder:
            arrays["cell_model"].tofile(copy := Path(folder, "model"))
            cell_model = load_model(copy)
    return CohortModel(
        PooledClassifier(np.arange(len(document["outcomes"])), members, arrays["biases"]),
        document["outcomes"],
        document["positive"],
        read_recipe(document["recipe"]).resolved(),
        cell_model,
        document["pools"],
        arrays["trained_on"],
    )
