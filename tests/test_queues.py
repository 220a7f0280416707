"""`report --queue`, and what else a page is made from, without a browser."""

import csv
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from exports import put_image, write_unlabelled
from lxml import etree

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.learn.confidence.answers import Answers
from cellmorph_cli.learn.queues import unsure
from cellmorph_cli.learn.queues.disputed import most_disputed
from cellmorph_cli.segmentation import leukocyte


@pytest.fixture
def page(run):
    """The data of a page."""

    def page(*arguments, code=0):
        run("report", *arguments, "-o", "page.html", "-j", 1, code=code)
        data = json.loads(re.search(r'json">([^<]*)', Path("page.html").read_text("utf-8"))[1])
        return data | {"cells": [cell for slide in data["slides"] for cell in slide["cells"]]}

    return page


@pytest.fixture
def stored(synthetic_model):
    """The features of `synthetic`."""
    return synthetic_model.with_name("cellfeatures.data")


@pytest.mark.parametrize("pool", [100, 4000])
def test_doubtful_cells_are_chosen_for_variety(monkeypatch, pool):
    monkeypatch.setattr(unsure, "POOL", pool)
    rng = np.random.default_rng(0)
    kinds = np.repeat([0, 1, 2, 3, 4], [40, 100, 100, 100, 400])  # blanks first, sure cells last
    x = rng.normal(size=(5, 30))[kinds] + 0.5 * rng.normal(size=(740, 30)) * (kinds > 0)[:, None]
    confidences = np.array([0.1, 0.5, 0.5, 0.5, 0.999])[kinds]
    chosen = unsure.most_informative(x, confidences, 30)
    taken = Counter(kinds[chosen].tolist())
    assert (len(set(chosen)), taken[0]) == (30, 1)
    assert taken[4] <= 1 and min(taken[1], taken[2], taken[3]) >= 5
    assert list(unsure.most_informative(x, confidences, 7)) == list(chosen[:7])
    assert sorted(unsure.most_informative(x, confidences, 1000)) == list(range(740))


def test_lazy_covering_equals_plain_greed():
    rng = np.random.default_rng(1)
    likeness, weights = rng.random((40, 40), np.float32), rng.random(40, np.float32)
    chosen = []
    for _ in range(10):
        chosen.append(max(range(40), key=lambda n: weights @ likeness[[*chosen, n]].max(axis=0)))
    assert unsure._covering(likeness, weights, 10) == chosen


def test_a_member_does_not_dispute_its_group():
    shares = np.array([[0.9, 0.05, 0.0, 0.05], [0.3, 0.2, 0.5, 0.0], [0.9, 0.05, 0.0, 0.05]])
    answers = Answers(np.array([1, 2, 6, 30]), shares, None, None)
    assert most_disputed(answers, np.array([30, 6, 2]), {1: 30, 6: 30}).tolist() == [2, 1, 0]


def test_disputed_puts_double_filings_and_wrong_labels_first(page, stored, synthetic, tmp_path):
    cells = Databases([synthetic]).mentions()
    wrong = {Path(cell.image).name: cell.label for cell in (cells[3], cells[27])}
    changed = [
        c._replace(label=c.label % 5 + 1) if Path(c.image).name in wrong else c for c in cells
    ]
    twice = cells[11]._replace(label=cells[11].label % 5 + 1)
    (tmp_path / "a.xml").write_bytes(native_xml([*changed, twice]))
    data = page("a.xml", "-l", stored.with_name("cells.model"), "--queue", "disputed", "--limit", 5)
    first, *others = data["cells"]
    assert (first["file"], len(first["filed"])) == (Path(twice.image).name, 2)
    assert first["guess"] == cells[11].label
    assert {cell["file"]: cell["guess"] for cell in others[:2]} == wrong
    assert [cell["disputed"] for cell in others] == [True, True, False, False]


def test_like_finds_the_same_kind_from_a_feature_file(page, stored, synthetic, tmp_path):
    example = next((synthetic / "images").glob("EO_*"))
    shutil.copy(example, "rare.jpg")
    data = page(stored, "--labels", "--queue", "like=rare.jpg", "--limit", 8)
    assert data["cells"][0]["file"] == example.name
    assert [cell["label"] for cell in data["cells"]] == [2] * 8
    assert data["queue"]["example"]["url"] and all(data["pictures"])


def test_unsure_asks_only_about_cells_that_nobody_has_labelled(page, run, synthetic, tmp_path):
    for number, name in enumerate(sorted(p.name for p in (synthetic / "images").iterdir())[::10]):
        put_image(tmp_path / f"x/P{number % 2}/{number}.jpg", synthetic, name)
    put_image(tmp_path / "x/P0/Monocytes/known.jpg", synthetic)
    data = page("x", "--queue", "unsure")
    assert sorted(cell["file"] for cell in data["cells"]) == [f"{n}.jpg" for n in range(6)]
    slides = etree.fromstring(data["xml"]).xpath("cell/@slide")
    assert {Path(slide).name for slide in slides} == {"P0", "P1"}
    assert page("x", "--queue", "unsure", "--limit", 2)["cells"] == data["cells"][:2]


def test_the_next_round_passes_over_cells_that_were_learned(page, synthetic, synthetic_model):
    slide = write_unlabelled(Path("a.xml"), synthetic, 3)
    put_image("new.jpg", synthetic)
    cell = Databases([slide]).mentions()[0]._replace(image=str(Path("new.jpg").resolve()))
    Path("b.xml").write_bytes(native_xml([cell]))
    queue = "-l", synthetic_model, "--queue", "unsure"
    assert [cell["file"] for cell in page(slide, "b.xml", *queue)["cells"]] == ["new.jpg"]
    assert len(page(slide, *queue)["cells"]) == 3


def test_two_cells_make_a_queue(page, synthetic, synthetic_model):
    Path("a.xml").write_bytes(native_xml(Databases([synthetic]).mentions()[:2]))
    assert len(page("a.xml", "-l", synthetic_model, "--queue", "disputed")["cells"]) == 2


def test_a_queue_that_cannot_be_made_says_why(run, stored, synthetic, tmp_path):
    def error(*arguments, code):
        return run("report", *arguments, "-o", "page.html", "-j", 1, code=code).stderr

    assert "like=IMAGE" in error(stored, "--queue", "like", code=2)
    assert "only with --queue" in error(stored, "--limit", 5, code=2)
    assert "needs a model" in error(stored, "--queue", "unsure", "--labels", code=2)
    assert "one class" in error(stored, "--queue", "disputed", "--only", "class=2", code=1)
    bare = write_unlabelled(tmp_path / "a.xml", synthetic, 2)
    assert "no cell has a label" in error(bare, "--queue", "disputed", code=1)
    (tmp_path / "text.jpg").write_text("no image")
    for image in "text.jpg", "absent.jpg":
        message = error(bare, "--queue", f"like={image}", code=1)
        assert image in message and message.count("\n") == 1
    assert not (tmp_path / "page.html").exists()


def test_a_feature_file_gives_the_page_of_its_images(page, run, synthetic, tmp_path, monkeypatch):
    for name in "P1/a.jpg", "P1/b.jpg", "P2/c.jpg":
        put_image(tmp_path / "x" / name, synthetic)
    run("cellfeatures", "x", "-o", "x.data", "-j", 1)
    calls, segment = [], leukocyte._segment
    monkeypatch.setattr(leukocyte, "_segment", lambda *a: calls.append(a) or segment(*a))
    from_images = page("x")
    assert len(calls) == 3  # once for both features and picture
    assert page("x.data") == from_images
    assert [c["file"] for c in page("x.data", "--except", "image=b.jpg")["cells"]] == [
        "a.jpg", "c.jpg",
    ]  # fmt: skip

    put_image(tmp_path / "x/P1/a.jpg", synthetic)  # no longer the cell that was described
    assert list(map(bool, page("x.data", code=3)["pictures"])) == [False, True, True]
    shutil.rmtree("x")
    assert "cellfeatures" in run("report", "x.data", "-o", "page.html", code=1).stderr


def test_sizes_are_those_of_measure_and_usual_ranges_are_the_models(page, run, synthetic, tmp_path):
    slide = write_unlabelled(tmp_path / "a.xml", synthetic, 1)
    data = page(slide)
    [row] = csv.DictReader(run("measure", slide).stdout.splitlines())
    wanted = float(row["cell_diameter_um"]), float(row["nucleus_to_cell_ratio"])
    assert tuple(data["cells"][0]["sizes"].values()) == pytest.approx(wanted, abs=0.01)
    lymphocyte, neutrophil = data["usual"]["4"], data["usual"]["1"]
    assert np.greater(lymphocyte["ratio"], neutrophil["ratio"]).all()
    assert 8 < neutrophil["diameter"][0] < 13 < neutrophil["diameter"][1] < 20
