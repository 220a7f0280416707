"""A user's own network as a descriptor."""

import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from cellmorph_cli import api
from cellmorph_cli.descriptors.external import onnx_file
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.recipes.presets.catalogue import choose_recipe
from cellmorph_cli.storage.feature_file import FeatureFile

COLOUR = np.array([200, 100, 50])
PLAIN = Patch(np.tile(COLOUR.astype(np.uint8), (20, 30, 1)))
NORMALISED = (COLOUR / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]


def save(path, nodes, shape, outputs=("y",), kind=TensorProto.FLOAT, weights=(), **options):
    taken = [helper.make_tensor_value_info("x", kind, shape)]
    given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    graph = helper.make_graph(nodes, "network", taken, given, weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, path, **options)
    return path


def unchanged(path, shape, kind=TensorProto.FLOAT):
    return save(path, [helper.make_node("Cast", ["x"], ["y"], to=1)], shape, kind=kind)


def convolution(path, seed=0, **options):
    filters = np.random.default_rng(seed).normal(size=(16, 3, 3, 3)).astype(np.float32)
    nodes = [helper.make_node("Conv", ["x", "w"], ["c"]), helper.make_node("Relu", ["c"], ["y"])]
    weights = [numpy_helper.from_array(filters, "w")]
    return save(path, nodes, ["n", 3, 16, 16], weights=weights, **options)


def described(text, patch=PLAIN):
    return onnx_file.describe(patch, **onnx_file.parameters_for(str(text)))


@pytest.mark.parametrize(
    ("shape", "kind", "settings", "expected"),
    [
        (["n", 3, 8, 8], TensorProto.FLOAT, "", NORMALISED),
        (["n", "c", "h", "w"], TensorProto.FLOAT, ":size=14", NORMALISED),
        ([4, 8, 6, 3], TensorProto.FLOAT16, "", NORMALISED),
        ([1, 8, 8, 3], TensorProto.UINT8, "", COLOUR),
        ([1, 1, 8, 8], TensorProto.FLOAT, ":mean=0:std=1", [124 / 255]),
        ([1, 3, 8, 8], TensorProto.FLOAT, ":mean=0/0/1:std=0.5", 2 * COLOUR / 255 - [0, 0, 2]),
    ],
)
def test_pixels_are_prepared_as_the_network_takes_them(tmp_path, shape, kind, settings, expected):
    path = unchanged(tmp_path / "n.onnx", shape, kind)
    assert described(f"{path}{settings}") == pytest.approx(expected, abs=2e-3)


def test_version_1_keeps_its_values(tmp_path):
    rgb = (np.arange(5 * 7 * 3).reshape(5, 7, 3) ** 2 % 256).astype(np.uint8)
    path = save(tmp_path / "n.onnx", [helper.make_node("Flatten", ["x"], ["y"])], [1, 3, 3, 4])
    values = described(path, Patch(rgb))
    assert values @ np.cos(np.arange(36)) == pytest.approx(-4.482998, rel=1e-4)


def test_a_vector_is_preferred_and_tokens_are_pooled(tmp_path):
    tokens = numpy_helper.from_array(np.array([[[1, 2], [3, 6]]], np.float32))
    nodes = [
        helper.make_node("Constant", [], ["tokens"], value=tokens),
        helper.make_node("ReduceMean", ["x"], ["pooled"], axes=[2, 3], keepdims=0),
    ]
    path = save(tmp_path / "n.onnx", nodes, [1, 3, 8, 8], ["tokens", "pooled"])
    assert described(path) == pytest.approx(NORMALISED, abs=1e-5)
    assert described(f"{path}:output=tokens").tolist() == [2, 4]
    assert described(f"{path}:output=tokens:pool=first").tolist() == [1, 2]


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        ([1, 10], "", "not one batch of images"),
        ([1, 5, 8, 8], "", "5 channels"),
        ([1, 3, 8, 8], ":size=9", "only images of 8 × 8"),
        ([1, 3, "h", "w"], ":size=big", "number of pixels"),
        ([1, 3, 8, 8], ":std=0", "std=0 is not valid"),
        ([1, 3, 8, 8], ":output=z", "there are y"),
        ([1, 3, 8, 8], ":colour=bgr", "no setting is called 'colour'"),
    ],
)
def test_what_cannot_work_is_refused_by_name(tmp_path, shape, settings, message):
    with pytest.raises(CellmorphError, match=f"n.onnx: .*{message}"):
        described(f"{unchanged(tmp_path / 'n.onnx', shape)}{settings}")


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a checkpoint"])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "n.onnx").write_bytes(content)
    with pytest.raises(CellmorphError, match="not a network"):
        described(tmp_path / "n.onnx")


@pytest.mark.parametrize("preset", ["hep2", "erp", "blood"])
def test_a_network_joins_a_presets_own_descriptors(tmp_path, preset):
    recipe = choose_recipe(preset, ["preset", f"ONNX:{convolution(tmp_path / 'Net.onnx')}"])
    assert recipe.descriptors[:-1] == choose_recipe(preset).descriptors
    assert recipe.layout()[-1][:2] == ("onnx", [f"value{n}" for n in range(16)])


def test_weights_in_a_file_of_their_own_are_hashed_too(tmp_path):
    options = {"save_as_external_data": True, "location": "n.onnx.data"}
    recipe = choose_recipe("hep2", [f"onnx:{convolution(tmp_path / 'n.onnx', **options)}"])
    weights = tmp_path / "n.onnx.data"
    weights.write_bytes(weights.read_bytes()[::-1])
    with pytest.raises(CellmorphError, match="has changed"):
        recipe.located()


def test_a_model_needs_the_very_network_wherever_it_lies(run, synthetic, tmp_path, monkeypatch):
    def extract(*descriptors):
        options = {"preset": "thesis", "descriptors": descriptors, "jobs": 1}
        api.extract(synthetic, output="cellfeatures.data", **options)

    def predict(code=0):
        return run("predict", "-l", "m", synthetic, "-j", 1, code=code)

    convolution(tmp_path / "n.onnx")
    extract("onnx:n.onnx")
    with FeatureFile("cellfeatures.data") as features:
        assert features.blocks(features.cells)["onnx"].shape == (60, 16)
    run("train", "-o", "m")
    answers = predict().stdout

    (tmp_path / "moved").mkdir()
    shutil.move("n.onnx", "moved")
    (error,) = predict(code=1).stderr.splitlines()
    assert "n.onnx: the network is missing" in error
    run("predict", "-l", "m", "-f", "cellfeatures.data")  # stored features need no network
    extract("onnx:moved/n.onnx")  # the same recipe, so it needs no --replace

    convolution(tmp_path / "n.onnx", seed=1)
    (error,) = predict(code=1).stderr.splitlines()
    assert "n.onnx: the network has changed" in error
    with pytest.raises(CellmorphError, match="a changed or other network"):
        extract("onnx:n.onnx")

    monkeypatch.setenv("CELLMORPH_NETWORKS", str(tmp_path / "moved"))
    assert predict().stdout == answers


def test_the_option_names_a_network_whose_stored_values_outlast_it(run, synthetic, tmp_path):
    network = convolution(tmp_path / "My_Net.onnx")
    options = "--preset", "pixelmap", "--descriptors", "preset, onnx:My_Net.onnx:std=1", "-j", 1
    run("cellfeatures", synthetic, *options)
    network.unlink()
    header = run("measure", "cellfeatures.data", "--all").stdout.splitlines()[0]
    assert '.row0_column0"' in header and header.endswith('"onnx.value15"')
    run("train", "-o", "m")
    run("report", "cellfeatures.data", "--only", "image=SNE_1.jpg", "-l", "m", "-o", "page.html")
