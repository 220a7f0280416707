"""The network descriptor, and what follows from a descriptor that was fitted to labelled cells."""

import hashlib
import json

import numpy as np
import pytest
from PIL import Image

from cellmorph_cli import api
from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.descriptors.blood import embedding
from cellmorph_cli.errors import NewerVersionError
from cellmorph_cli.imaging.scene import Scene
from cellmorph_cli.jobs.extraction import Extractor
from cellmorph_cli.recipes.presets.catalogue import choose_recipe

HAND_MADE = (
    "cell_shape,nuclear_shape,region_colour,region_texture,profiles,nuclear_outline,staining"
)


def test_each_network_is_named_by_its_hash():
    paths = list(embedding.FOLDER.glob("*.onnx"))
    assert paths
    for path in paths:
        assert hashlib.sha256(path.read_bytes()).hexdigest().startswith(path.stem)
    with pytest.raises(NewerVersionError, match="lacks the network"):
        embedding.names("0123456789abcdef")


def test_a_scene_is_balanced_scaled_and_filled_with_glass():
    image = Image.new("RGB", (100, 100), (200, 180, 160))
    image.paste((100, 90, 80), (0, 40, 40, 60))
    square = Scene(image, (20, 50), 0.1, np.float32([200, 180, 160])).square(40, 0.2)
    expected = np.full((40, 40), 255)
    expected[15:25, 10:30] = 128
    assert np.mean(abs(square - expected[..., None]) <= 1) > 0.93
    assert (square[:, :10] == 255).all()


def test_varied_copies_vary_the_embedding_and_repeat(synthetic):
    image = Image.open(min((synthetic / "images").iterdir())).convert("RGB")
    extract = Extractor(choose_recipe("blood", ["embedding"], copies=2))
    rows, again = ([row["vectors"] for row in extract(image, Cell("", content="1"))] for _ in "ab")
    assert np.array_equal(rows, again)
    assert len(np.unique(rows, axis=0)) == 3


@pytest.mark.parametrize(("folder", "said"), [("train", True), ("test", False)])
def test_folds_say_when_the_network_has_seen_their_cells(run, data, folder, said):
    kinds = ("monocyte", "eosinophil")
    paths = [
        path for kind in kinds for path in sorted((data / "pbc" / folder / kind).iterdir())[:4]
    ]
    run("cellfeatures", *paths, "-j", 1)
    note = "8 of these 8 cells were among the training cells of the network"
    assert (note in run("train", "-f", 2).stderr) == said


def test_a_file_without_the_network_is_still_classified(run, synthetic):
    run("cellfeatures", synthetic, "--descriptors", HAND_MADE, "-j", 1)
    result = run("predict", "-f", "cellfeatures.data", "--json")
    assert "less accurate built-in model" in result.stderr
    assert len([json.loads(line)["guess"] for line in result.stdout.splitlines()]) == 60


def test_a_class_is_assessed_only_if_held_out_cells_show_it(tmp_path):
    rng = np.random.default_rng(0)
    lines = [
        f"{label} 1:{rng.normal(centre):f} 2:{rng.normal():f}\n"
        for label, centre, count in ((1, 0, 150), (2, 8, 150), (3, 0, 9))
        for _ in range(count)
    ]
    (tmp_path / "text").write_text("".join(lines))
    api.train(tmp_path / "text").save(tmp_path / "model")
    model = api.load_model(tmp_path / "model")
    assert (set(model.names), model.assessed) == ({1, 2, 3}, {1, 2})


@pytest.mark.parametrize("preset", ["pixelmap", "blood"])
def test_no_model_gives_a_blank_a_class(preset, data, tmp_path):
    paths = [path for kind in (data / "pbc/test").iterdir() for path in sorted(kind.iterdir())[:6]]
    api.extract(paths, output=tmp_path / "cells.data", preset=preset, jobs=1)
    model = api.train(tmp_path / "cells.data")
    noise = np.random.default_rng(0).normal(0, 2, (363, 360, 3))
    for colour in ((255, 192, 203), (225, 195, 185), (200, 170, 180), (252, 228, 200)):
        blank = (colour + noise).clip(0, 255).astype(np.uint8)
        assert api.classify(blank, model=model).verdict == 0
