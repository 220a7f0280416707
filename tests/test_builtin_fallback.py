"""`builtin` on a feature file of the release, which lacks the network's features."""

import json
import tarfile
from pathlib import Path

import pytest

from cellmorph_cli import api
from cellmorph_cli.storage.model import BUILTIN_WITHOUT_NETWORK, load_model

ARCHIVE = Path(__file__).parent / "stored/release-0.1.0.tar.xz"
EARLIER = "the built-in model for features without the network"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The release's files, and its cells' features of today in new.data."""
    folder = tmp_path_factory.mktemp("fallback")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    api.extract(folder / "cells.xml", output=folder / "new.data", jobs=1)
    return folder


def probabilities(*files, model=None):
    return [each.probabilities for each in api.predict(*files, model=model)]


def test_the_order_of_old_and_new_files_does_not_choose_the_model(run, folder):
    files = folder / "new.data", folder / "blood.data"
    for order in files, files[::-1]:
        assert json.loads(run("count", *order, "--json").stdout)["source"] == EARLIER
        earlier = probabilities(*order, model=load_model(BUILTIN_WITHOUT_NETWORK))
        assert probabilities(*order) == probabilities(*order, model="builtin") == earlier
    assert probabilities(files[0]) != earlier


def test_a_verification_says_which_built_in_model_it_is_of(run, folder):
    for name, model in ("blood.data", EARLIER), ("new.data", "the built-in model"):
        output = run("verify", folder / name, "--against", "builtin", "--json", "-q")
        figures = json.loads(output.stdout)
        assert figures["model"]["name"] == figures["against"]["model"]["name"] == model


def test_a_model_that_the_release_adapted_reads_new_features(folder):
    model = folder / "blood-adapted.model"
    old, new = (api.predict(folder / name, model=model) for name in ("blood.data", "new.data"))
    assert [each.guess for each in new] == [each.guess for each in old]
