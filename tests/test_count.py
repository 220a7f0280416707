import csv
import io
import os
import shutil
from collections import Counter
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from types import SimpleNamespace

import pytest
from exports import counted, put_image, write_slide, write_unlabelled
from PIL import Image
from scipy.stats import binom

from cellmorph_cli.cells.classes import TABLE, own_number, parse_class
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.jobs.prediction import Prediction
from cellmorph_cli.jobs.sources import Sources
from cellmorph_cli.report.counting import slides
from cellmorph_cli.report.counting.differential import (
    binomial_limits,
    differential,
    make_scheme,
    tenths,
)
from cellmorph_cli.report.counting.thresholds import Thresholds
from cellmorph_cli.storage.model import load_model

NORMAL = {1: 55, 6: 5, 4: 30, 5: 6, 2: 3, 3: 1}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(("k", "n"), [(1, 100), (60, 100), (3, 7), (2500, 5000)])
def test_limits_leave_two_and_a_half_percent_in_each_tail(k, n):
    low, high = binomial_limits(k, n)
    assert binom.sf(k - 1, n, low / 100) == pytest.approx(0.025)
    assert binom.cdf(k, n, high / 100) == pytest.approx(0.025)


def test_limits_at_the_ends():
    assert binomial_limits(0, 100) == (0, pytest.approx(100 * (1 - 0.025**0.01)))
    assert binomial_limits(1, 1) == (pytest.approx(2.5), 100)
    assert tenths(6.25) == "6.3"


def test_every_class_of_the_table_is_counted_once():
    counts = Counter({entry.number: 1 for entry in TABLE})
    result = differential(counts, make_scheme({}, None, Thresholds()))
    assert result.white_cells == sum(entry.white for entry in TABLE)
    assert sum(f.cells for f in result.figures if not f.line.members) == len(TABLE)
    top = [f.per_100 for f in result.figures if f.line.white and not f.line.indented]
    assert sum(top) == pytest.approx(100)


@pytest.mark.parametrize(
    ("number", "most", "reason"),
    [
        (11, 0, "blasts: 1"),
        (9, 3, "immature cells: 4, or 4.0 per 100 white cells, more than 3"),
        (132, 3, "immature"),
        (103, 0, "blasts: 1 (promonocytes: 1 of these)"),
        (24, 20, "smudge cells: 21"),
        (7, 5, "atypical"),
        (107, 5, "atypical"),
        (1234, 5, "atypical"),
        (102, 5, "erythroblasts"),
        (0, 5, "unidentified"),
        (-1, 5, "unlabelled"),
        (-2, 5, "unlabelled or skipped"),
    ],
)
def test_each_threshold_is_passed_by_one_cell_more(number, most, reason):
    scheme = make_scheme({1234: "mott cell"}, None, Thresholds(), [1234])
    white = next(line.white for line in scheme.lines if line.number == number)
    passed, marked = (
        differential(Counter({1: 100 - white * cells, number: cells}), scheme).review
        for cells in (most, most + 1)
    )
    assert passed == []
    assert len(marked) == 1
    assert marked[0].startswith(reason)


def test_a_group_that_the_model_names_has_no_assessed_members():
    scheme = make_scheme({}, [30, 31, 11], Thresholds())
    result = differential(Counter({30: 80}), scheme)
    cells = {figures.line.name: figures.cells for figures in result.figures}
    assert cells["neutrophil"] == cells["neutrophil, not subtyped"] == 80
    assert cells["lymphocytes and variants"] == cells["blast"] == cells["unidentified"] == 0
    assert cells["band neutrophil"] is cells["immature granulocyte"] is None
    assert result.review == []
    assert differential(Counter({30: 79}), scheme).review == [
        "too few white cells: 79, fewer than 80"
    ]


def test_other_cells_stay_outside_the_total(run, synthetic, tmp_path):
    others = {102: 4, 24: 10, 25: 20, 21: 1, 0: 2, None: 3}
    write_slide(tmp_path / "a.xml", synthetic, NORMAL | others, "S-1")
    (slide,) = counted(run, "a.xml", "--labels")
    assert (slide["slide"], slide["white_cells"], slide["review"]) == ("S-1", 100, [])
    present = {int(number): count for number, count in slide["counts"].items() if count}
    assert present | {None: slide["unlabelled"]} == NORMAL | others
    assert slide["counts"]["11"] == 0
    lines = {line["name"]: line for line in slide["lines"]}
    assert [lines["neutrophil"][key] for key in ("percent", "low", "high")] == [60, 49.72, 69.67]
    assert (lines["smudge cell"]["per_100"], lines["smudge cell"]["percent"]) == (10, None)
    assert slide["thresholds"]["immature"] == 3


def test_groups_and_own_classes_add_up(run, synthetic, tmp_path):
    write_slide(tmp_path / "a.xml", synthetic, {1: 3, 30: 2, "Mott cell": 5})
    (slide,) = counted(run, "a.xml", "--labels", "--white-cell", "mott cell")
    mott = str(parse_class("mott cell").number)
    assert {n: count for n, count in slide["counts"].items() if count} == {
        "1": 3, "30": 2, mott: 5,
    }  # fmt: skip
    assert [line["percent"] for line in slide["lines"] if line["class"] == 30] == [50, 20]


def test_a_model_that_knows_no_blasts_says_so_in_every_format(
    run, synthetic, tmp_path, synthetic_model
):
    arguments = write_unlabelled(tmp_path / "a.xml", synthetic), "-l", synthetic_model
    (slide,) = counted(run, *arguments, "--threshold", "white-cells=10")
    assert slide["review"] == ["the model does not know blasts"]
    assert [slide["counts"][n] for n in ("0", "1", "5", "6", "11")] == [0, 4, 4, None, None]
    table = run("count", *arguments, "-j", 1).stdout
    assert "needs review: the model does not know blasts" in table
    assert ["blast", "not", "assessed"] in [line.split() for line in table.splitlines()]
    assert "fewer than 80 white cells" in table
    rows = rows_of(run("count", *arguments, "--csv", "-j", 1).stdout)
    assert {row["status"] for row in rows} == {"needs review"}
    assert all("does not know blasts" in row["review"] for row in rows)
    assert [row["count"] for row in rows if row["class"] == "11"] == ["not assessed"]


def test_a_model_counts_its_own_classes_and_not_the_labels(
    run, synthetic, tmp_path, synthetic_model
):
    write_slide(tmp_path / "a.xml", synthetic, {11: 1})
    (slide,) = counted(run, "a.xml", "-l", synthetic_model)
    assert (slide["counts"]["1"], slide["counts"]["11"]) == (1, None)


def test_a_stored_own_class_that_the_table_has_gained_counts_as_the_tables(monkeypatch, synthetic):
    stored = own_number("lymphoblast")
    names = {4: "lymphocyte", stored: "lymphoblast"}
    monkeypatch.setattr(
        "cellmorph_cli.jobs.sources.predict_cells",
        lambda _, cells, *__: [Prediction(c, stored, names[stored], stored, 1) for c in cells],
    )
    databases = Databases([synthetic / "images/SNE_1.jpg"])
    [slide] = slides.count_slides(Sources(databases, []), SimpleNamespace(names=names), None)
    scheme = make_scheme(names, names, Thresholds(white_cells=1))
    assert differential(slide.counts(), scheme).review == ["blasts: 1"]


def test_a_count_does_not_depend_on_the_other_slides(run, synthetic, tmp_path):
    files = [write_slide(tmp_path / f"{n}.xml", synthetic, {1: n}) for n in (3, 5)]
    together = counted(run, *files, files[0], "--labels")
    assert together == [counted(run, file, "--labels")[0] for file in files]
    assert [(s["slide"], s["white_cells"]) for s in together] == [
        (str(files[0]), 3), (str(files[1]), 5),
    ]  # fmt: skip


def test_an_untidy_export(run, synthetic, tmp_path):
    signed, unsigned = tmp_path / "x/P1/Signed slides", tmp_path / "x/P1/Unsigned slides"
    put_image(signed / "Eosinophils/EO_1.jpg", synthetic)
    put_image(unsigned / "7_001.jpg", synthetic)
    (unsigned / "7_002.jpg").write_bytes((signed / "Eosinophils/EO_1.jpg").read_bytes())
    (signed / "Eosinophils/EO_2.jpg").write_bytes((unsigned / "7_001.jpg").read_bytes()[:2000])
    Image.new("RGB", (2400, 60)).save(unsigned / "overview.jpg")
    lost = tmp_path / "x/P2/Signed slides/Monocytes"
    lost.mkdir(parents=True)
    (lost / "MO_1.jpg").symlink_to("nowhere")
    first, second = counted(run, "x", "--labels", code=3)
    keys = "white_cells", "unlabelled", "skipped"
    assert [first[key] for key in ("patient", *keys)] == ["P1", 1, 1, 1]
    assert [second[key] for key in keys] == [0, 0, 1]
    assert second["status"] == "needs review"
    assert "nan" not in run("count", "x", "--labels", code=3).stdout.replace(str(tmp_path), "")


@pytest.mark.parametrize("name", ["=1+1", " @SUM(A1)", "+1", "-1", "＝1"])
def test_formulas_stay_text_in_csv(run, synthetic, tmp_path, name):
    write_slide(tmp_path / "a.xml", synthetic, {name + "x": 1}, name)
    row = next(
        r for r in rows_of(run("count", "a.xml", "--labels", "--csv").stdout) if r["count"] == "1"
    )
    assert (row["slide"], row["name"]) == (f"'{name.strip()}", f"'{name.strip()}x")


def test_odd_names_keep_to_their_line(run, synthetic, tmp_path):
    folder = tmp_path / os.fsdecode(b'a"\n\x1b,\xff') / "Signed slides" / os.fsdecode(b"b\n\xfe")
    put_image(folder / "1.jpg", synthetic)
    text = run("count", ".", "--labels", "--csv").stdout_bytes.decode()
    rows = rows_of(text)
    assert len(rows) == text.count("\n") - 1
    assert rows[0]["patient"] == r'a"\n\x1b,\xff'
    table = run("count", ".", "--labels").stdout_bytes.decode()
    assert "\x1b" not in table
    assert r"b\n\xfe" in table


@pytest.mark.parametrize(
    "options",
    [
        "--csv --json",
        "--labels -l a.model",
        "--threshold colour=1",
        "--threshold immature",
        "--threshold immature=-1",
        "--threshold immature=nan",
        "--threshold white-cells=1.5",
    ],
)
def test_wrong_usage(run, options):
    assert run("count", "a.xml", *options.split(), code=2).stdout == ""


def test_folders_of_unlabelled_cells_are_slides_to_a_model(run, synthetic):
    for name in ("lab/slideA/1.jpg", "lab/slideA/2.jpg", "lab/slideB/1.jpg"):
        put_image(name, synthetic)
    assert counted(run, "lab") == counted(run, "lab/slideA", "lab/slideB")
    assert len(counted(run, "lab")) == 2


def test_a_reason_gives_the_rate_that_it_tests():
    scheme = make_scheme({}, None, Thresholds())
    reasons = [
        differential(Counter({1: n, 102: k}), scheme).review for k, n in [(5, 90), (10, 199)]
    ]
    assert reasons == [
        ["erythroblasts: 5, or 5.6 per 100 white cells, more than 5"],
        ["erythroblasts: 10, or 5.1 per 100 white cells, more than 5"],
    ]


def test_an_own_class_is_no_white_cell_until_the_user_says_so(run, synthetic, tmp_path):
    write_slide(tmp_path / "a.xml", synthetic, NORMAL | {"#1 plaquettes": 3, "RBC": 9})
    (slide,) = counted(run, "a.xml", "--labels")
    assert slide["white_cells"] == 100
    assert slide["review"] == [
        "own class outside the total: 3 of #1 plaquettes; "
        "if they are white cells, give --white-cell '#1 plaquettes'"
    ]
    (slide,) = counted(run, "a.xml", "--labels", "--white-cell", "#1 plaquettes")
    assert (slide["white_cells"], slide["review"]) == (103, [])
    assert "no white cell" in run("count", "a.xml", "--white-cell", "RBC", code=2).stderr
    assert "no cell has" in run("count", "a.xml", "--labels", "--white-cell", "mott").stderr


@pytest.mark.parametrize(
    ("attributes", "white_cells"),
    [
        ('white="yes"', 2),
        ('review="moved" previous="4"', 2),
        ('review="moved" white="no"', 1),
        ('review="confirmed" previous="mott"', 1),
    ],
)
def test_a_review_says_which_own_classes_are_white(
    run, synthetic, tmp_path, attributes, white_cells
):
    path = write_slide(tmp_path / "a.xml", synthetic, {1: 1, "mott": 1})
    path.write_text(path.read_text().replace('class="mott"', f'class="mott" {attributes}'))
    assert counted(run, path, "--labels")[0]["white_cells"] == white_cells


def test_skipped_images_survive_a_review(run, synthetic, tmp_path):
    path = write_slide(tmp_path / "a.xml", synthetic, NORMAL, "S")
    skipped = '<skipped slide="S" count="8"/><skipped slide="T" count="2"/></cells>'
    path.write_text(path.read_text().replace("</cells>", skipped))
    first, second = counted(run, path, path, "--labels")
    assert (first["skipped"], first["status"], second["skipped"]) == (8, "needs review", 2)


def test_a_class_that_the_model_was_not_seen_to_find_is_not_assessed(
    run, synthetic, synthetic_model, tmp_path
):
    replace(load_model(synthetic_model), unproven=frozenset({3})).save("a.model")
    write_slide(tmp_path / "a.xml", synthetic, {1: 1})
    (slide,) = counted(run, "a.xml", "-l", "a.model")
    assert (slide["counts"]["2"], slide["counts"]["3"]) == (0, None)


@pytest.mark.parametrize("options", [[], ["--labels"], ["--except", "patient=P1"]])
def test_a_feature_file_gives_the_counts_of_its_images(run, synthetic, options):
    first, second = Path("x/P1/Signed slides"), Path("x/P2/Signed slides")
    for path in (
        first / "EO/1.jpg",
        first / "LY/2.jpg",
        second / "LY/3.jpg",
        "y/a/1.jpg",
        "y/b/1.jpg",
    ):
        put_image(path, synthetic)
    (second / "EO").mkdir()
    shutil.copy(first / "EO/1.jpg", second / "EO")
    (second / "LY/4.jpg").write_bytes(b"damaged")
    Image.new("RGB", (2400, 60)).save(second / "overview.jpg")
    run("cellfeatures", "x", "y", "-j", 1, code=3)
    from_images = counted(run, "x", "y", *options, code=3)
    assert [slide["skipped"] for slide in from_images if slide["patient"] == "P2"] == [1]
    by_name = itemgetter("slide")
    from_file = counted(run, "cellfeatures.data", *options)
    assert sorted(from_file, key=by_name) == sorted(from_images, key=by_name)


def test_a_model_remembers_which_own_classes_are_white_cells(run, synthetic):
    text = (synthetic / "cells.xml").read_text().replace('image="', f'image="{synthetic}/')
    text = text.replace('class="2"', 'class="Mott" review="moved" white="yes"')
    Path("review.xml").write_text(text.replace('class="3"', 'class="dirt"'))
    run("cellfeatures", "review.xml", "--preset", "thesis", "-j", 1)
    run("train", "-o", "own.model")
    run("train", "--adapt", "own.model", "--only", "class=1", "-o", "again.model")
    run("train", "--merge", "Mott,4=round", "--merge", "dirt,5=mixed", "-o", "merged.model")
    for model, kinds in {
        "own.model": {"Mott": "white cell", "dirt": "other"},
        "again.model": {"Mott": "white cell", "dirt": "other"},
        "merged.model": {"round": "white cell", "mixed": "other"},
    }.items():
        (slide,) = counted(run, synthetic, "-l", model)
        assert kinds.items() <= {line["name"]: line["kind"] for line in slide["lines"]}.items()
