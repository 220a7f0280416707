"""Stored files keep opening, and damaged or foreign input is refused by name."""

import io
import json
import shutil
import sqlite3
from collections import namedtuple
from contextlib import closing, suppress
from dataclasses import fields, make_dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from test_databases import NATIVE
from test_images import CELL, saved

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.formats.xml_reading import read_xml
from cellmorph_cli.cells.images import decode
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.learn.examples import matrix
from cellmorph_cli.learn.wrappers import scaling
from cellmorph_cli.recipes.presets.catalogue import choose_recipe
from cellmorph_cli.storage import classifiers, feature_cells
from cellmorph_cli.storage.feature_cells import Contents
from cellmorph_cli.storage.feature_draft import open_draft
from cellmorph_cli.storage.feature_file import FeatureFile
from cellmorph_cli.storage.feature_rows import VECTORS
from cellmorph_cli.storage.libsvm_text import LibsvmText
from cellmorph_cli.storage.libsvm_writing import libsvm_text
from cellmorph_cli.storage.model import MOST_UNPACKED_BYTES, load_model
from cellmorph_cli.tables import imported

STORED = Path(__file__).parent / "stored"
FEATURES, MODEL = STORED / "format1.data", STORED / "format1.model"

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=80,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip


def test_files_of_format_1_still_open_whole(run):
    output = run("predict", "-l", MODEL, "-f", FEATURES, "--json").stdout
    expected = (STORED / "format1.jsonl").read_text().splitlines()
    for line, stored in zip(output.splitlines(), expected, strict=True):
        row = json.loads(stored)
        printed = {key: value for key, value in json.loads(line).items() if key in row}
        assert printed == row | {"confidence": pytest.approx(row["confidence"], abs=1e-3)}
    assert run("tolibsvm", "--data", FEATURES).stdout == (STORED / "format1.libsvm").read_text()
    cells = read_xml(str(STORED / "format1.xml")).cells
    assert [cell.label for cell in cells] == [1, 2, 3, 4, 5] * 3


@pytest.mark.parametrize("kind", ["elm", "ensemble", "network", "rvm", "threshold", "two-stage"])
def test_each_learners_model_of_format_1_still_knows_its_cells(run, kind):
    output = run("predict", "-l", STORED / f"format1-{kind}.model", "-f", FEATURES, "--json").stdout
    rows = [json.loads(line) for line in output.splitlines()]
    assert len(rows) == 15
    assert all(row["guess"] == row["label"] for row in rows)


def test_a_model_of_format_1_still_reads_images(run, synthetic):
    rows = [
        line.split("\t")
        for line in run("predict", "-l", MODEL, synthetic, "-j", 1).stdout.splitlines()
    ]
    assert np.mean([row[4] == row[6] for row in rows]) > 0.8


def test_newer_files_are_refused_and_never_replaced(run, synthetic):
    shutil.copy(FEATURES, "new.data")
    with closing(sqlite3.connect("new.data")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "upgrade cellmorph" in run("train", "--data", "new.data", code=1).stderr
    assert "upgrade" in run("cellfeatures", synthetic, "-o", "new.data", "--replace", code=1).stderr
    load_model(MODEL).save("present.model")
    arrays = dict(np.load("present.model"))
    for old, new in [
        (b'model", "version": 2', b'model", "version": 99'),
        (b'"starts": {', b'"unheard of": {'),
        (b'"kind": "svm"', b'"kind": "unheard of"'),
    ]:
        document = np.frombuffer(arrays["model"].tobytes().replace(old, new), np.uint8)
        np.savez("new.npz", **{**arrays, "model": document})
        assert "newer release" in run("predict", "-l", "new.npz", "-f", FEATURES, code=1).stderr


def test_foreign_archives_and_pickles_are_refused(run):
    np.savez("other.npz", x=np.zeros(3))
    np.savez("pickle.npz", model=np.array([print], object))
    with closing(sqlite3.connect("other.db")) as database:
        database.execute("CREATE TABLE cells (a)")
    assert (
        "other.npz: not a cellmorph"
        in run("predict", "-l", "other.npz", "-f", FEATURES, code=1).stderr
    )
    assert (
        "pickle.npz: damaged" in run("predict", "-l", "pickle.npz", "-f", FEATURES, code=1).stderr
    )
    assert "other.db: not a cellmorph" in run("train", "--data", "other.db", code=1).stderr


def test_a_model_that_would_unpack_past_the_limit_is_not_unpacked(run, monkeypatch):
    padding = np.zeros(MOST_UNPACKED_BYTES, np.uint8)
    np.savez_compressed("packed.npz", **np.load(MODEL), padding=padding)
    np.savez("large.npz", **np.load(MODEL), padding=padding)
    assert load_model("large.npz").names == load_model(MODEL).names
    monkeypatch.delattr(np, "load")
    refusal = run("predict", "-l", "packed.npz", "-f", FEATURES, code=1).stderr
    assert "packed.npz: it would unpack to 64 MB" in refusal


def test_the_format_lists_every_field_of_every_fitted_step():
    for kind in classifiers.KINDS.values():
        step = imported(f"learn.{kind.place}")
        assert {field.name for field in fields(step)} == set(kind.parts.values()), kind.place


def test_a_field_with_a_default_may_be_added_to_a_fitted_step(monkeypatch):
    expected = behaviour(MODEL)
    wider = make_dataclass("Scaling", [("added", int, 7)], bases=(scaling.Scaling,), frozen=True)
    monkeypatch.setattr(scaling, "Scaling", wider)
    monkeypatch.setitem(classifiers.KINDS["scaling"].parts, "added", "added")
    assert behaviour(MODEL) == expected
    assert load_model(MODEL).classifier.novelty.scaling.added == 7


def test_a_field_with_a_default_may_be_added_to_a_cell(monkeypatch, tmp_path):
    recipe, _, expected, values = contents(FEATURES)
    names = [*Cell._fields[:2], "added", *Cell._fields[2:]]
    monkeypatch.setattr(feature_cells, "Cell", namedtuple("Cell", names, defaults=[7] * len(names)))
    cells = contents(FEATURES)[2]
    assert [c._asdict() for c in cells] == [c._asdict() | {"added": 7} for c in expected]
    with open_draft(str(tmp_path / "out"), recipe) as draft:
        for cell, row in zip(cells, values, strict=True):
            draft.add(cell, [{VECTORS: np.float32(row)}])
        draft.publish(recipe, Contents(cells, [], []), cells[:1], "cellfeatures")
    assert contents(tmp_path / "out") == contents(FEATURES)


@st.composite
def damaged(draw, data):
    """Cut short, or with some bytes overwritten where there is something to harm."""
    place = int(draw(st.sampled_from(np.flatnonzero(np.frombuffer(data, np.uint8)).tolist())))
    patch = draw(st.binary(max_size=6))
    return data[:place] + patch + data[place + len(patch) :] if patch else data[:place]


def contents(path):
    with FeatureFile(str(path)) as file:
        return file.recipe, file.layout, file.cells, matrix(file.blocks(file.cells)).tolist()


def behaviour(path):
    model = load_model(str(path))
    scores = model.classifier.scores({"x": np.float32(contents(FEATURES)[3])})
    return model.recipe, model.names, model.problem, scores.tolist()


@pytest.mark.parametrize(("path", "read"), [(FEATURES, contents), (MODEL, behaviour)])
@seeded
@given(st.data())
def test_a_damaged_file_is_refused_by_name_or_reads_the_same(tmp_path, path, read, data):
    (tmp_path / "harmed").write_bytes(data.draw(damaged(path.read_bytes())))
    try:
        result = read(tmp_path / "harmed")
    except CellmorphError as error:
        assert "harmed" in str(error)
    else:
        assert result == read(path)


@seeded
@given(
    damaged(NATIVE.encode()), damaged(b"1 1:0.5 30:2e3\n-1 2:1 # a\n"), damaged(saved(CELL, "JPEG"))
)
def test_damaged_input_is_read_soundly_or_refused(tmp_path, xml, text, jpeg):
    (tmp_path / "db.xml").write_bytes(xml)
    with suppress(CellmorphError):
        for cell in (read_xml(str(tmp_path / "db.xml")) or [[]])[0]:
            assert cell.box is None or min(cell.box[2:]) > 0
    with suppress(CellmorphError):
        parsed = LibsvmText("text", io.BytesIO(text))
        assert np.isfinite(matrix(parsed.blocks(parsed.cells))).all()
    with suppress(CellmorphError):
        assert decode(jpeg, "image").mode == "RGB"


names = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn", "Z"]), min_size=1, max_size=9)
boxes = st.none() | st.builds(Box, *[st.integers(1, 9999)] * 4)
rows = st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=20, max_size=20)
cells = st.builds(
    Cell, st.just("/a b.jpg"), boxes, st.none() | st.integers(0, 10**17), st.just(2),
    st.just("eosinophil"), st.none() | names, st.none() | names, st.none() | st.floats(1e-3, 9),
    size=st.integers(0, 2**30), time=st.integers(-(2**62), 2**62),
)  # fmt: skip


@seeded
@given(cells, rows)
def test_what_is_written_reads_back(tmp_path, cell, row):
    (tmp_path / "db.xml").write_bytes(native_xml([cell]))
    assert read_xml(str(tmp_path / "db.xml")).cells[0][:8] == cell[:8]
    text = LibsvmText("text", io.BytesIO(libsvm_text([3], np.float32([[*row, 1]])).encode()))
    assert matrix(text.blocks(text.cells)).tolist() == [[*row, 1]]
    recipe = choose_recipe("thesis", ["color_layout"])
    with open_draft(str(tmp_path / "out"), recipe) as draft:
        draft.add(cell, [{VECTORS: np.float32(row)}])
        draft.publish(recipe, Contents([cell], [], []), [], "cellfeatures")
    assert contents(tmp_path / "out") == (recipe, recipe.layout(), [cell], [row])
