"""Open features of either kind: a feature file, or libSVM text; and read them as a model does."""

import copy
import logging
import sys
from dataclasses import replace
from io import BufferedReader, RawIOBase
from typing import cast

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.files import SQLITE, ZIP
from cellmorph_cli.recipes.recipe import BOXES, Recipe
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.libsvm_text import LibsvmText
from cellmorph_cli.storage.model import BUILTIN, BUILTIN_WITHOUT_NETWORK, Model, load_model

log = logging.getLogger(__name__)

Features = FeatureFile | LibsvmText


def open_features(path: str) -> Features:
    piped = path == "-"
    with BufferedReader(cast(RawIOBase, sys.stdin.buffer)) if piped else open(path, "rb") as file:
        if not file.peek().startswith((SQLITE, ZIP)):
            return LibsvmText(path, file)
        if piped or not file.seekable():
            raise CellmorphError(f"{path}: only libSVM text can be piped; name the file")
    return FeatureFile(path)


def model_for(path: str | None, *files: Features) -> Model:
    """The model to use on all these features, and on images. No path is the same as `builtin`."""
    model = load_model(path)
    if path in (None, BUILTIN) and (lacking := [file for file in files if misfit(model, file)]):
        simpler = load_model(BUILTIN_WITHOUT_NETWORK)
        if not any(misfit(simpler, file) for file in lacking):
            log.warning(
                "%s lacks the network's features, so a less accurate built-in model is used; "
                "add them with cellfeatures --preset blood --replace",
                lacking[0].path,
            )
            return simpler
    return model


def misfit(model: Model, features: Features) -> str | None:
    """Why the model cannot read these features, and what to do; None if it can."""
    if model.recipe and features.recipe:
        reason = model.recipe.mismatch(features.recipe)
        return reason and (
            f"the features do not fit the model: they have {reason}; "
            + remedy(model.recipe, features.recipe)
        )
    if model.recipe:
        return "libSVM text has no recipe to check; give a feature file"
    if features.recipe:
        return "the model was trained on libSVM text; convert this with tolibsvm"
    return None


def remedy(wanted: Recipe, found: Recipe) -> str:
    """For features of the recipe `found`, which a model of the recipe `wanted` cannot read."""
    if wanted.mismatch(replace(found, framing=wanted.framing)) is None:
        give = "give each cell a box" if wanted.framing == BOXES else "leave the boxes out"
        return f"{give}, or train on {found.framing}"
    return f"extract as for the model (--preset {wanted.preset}), or give predict the images"


def as_read_by(model: Model, features: Features) -> Features:
    """The model's own blocks, in its order. libSVM text takes on the model's width."""
    if reason := misfit(model, features):
        raise CellmorphError(f"{features.path}: {reason}")
    if isinstance(features, FeatureFile) and model.recipe:
        return features.narrowed(model.recipe, model.layout)
    text = copy.copy(features)
    text.layout = model.layout
    return text
