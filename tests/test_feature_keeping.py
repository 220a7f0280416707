"""What a feature file remembers, what it may replace, and what a rerun must say."""

import errno
import os
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cellmorph_cli import api
from cellmorph_cli.cells.classes import own_number
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.formats.listing import Listing
from cellmorph_cli.descriptors.thesis import color_layout
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.jobs.batch import Batch
from cellmorph_cli.jobs.workers import Workers
from cellmorph_cli.storage import feature_cells
from cellmorph_cli.storage.feature_file import FeatureFile

OUT = "cellfeatures.data"


@pytest.fixture
def put(run, synthetic):
    """Copies drawn cells, chosen by id, into a folder."""

    def put(folder, *ids):
        Path(folder).mkdir(parents=True, exist_ok=True)
        for id_ in ids:
            shutil.copy(next(synthetic.glob(f"images/*_{id_}.jpg")), f"{folder}/{id_}.jpg")

    return put


@pytest.fixture
def extract(run):
    def extract(*words, code=0):
        quick = "--preset", "thesis", "--descriptors", "color_layout", "-j", 1
        return run("cellfeatures", *words, *quick, code=code).stderr

    return extract


def listed(part):
    with FeatureFile(OUT) as file:
        return [(Path(cell.slide).name, cell.id) for cell in getattr(file, part)]


def exported_labels(run):
    return sorted(int(line.split()[0]) for line in run("tolibsvm").stdout.splitlines())


def test_each_mention_and_each_skipped_image_is_kept_with_its_slide(put, extract):
    put("anna/monocyte", 1, 2)
    put("bob/monocyte", 1, 3)
    Path("bob/monocyte/4.jpg").write_text("no image")
    Path("carl.xml").write_text('<cells><cell id="5" slide="carl" image="gone.jpg"/></cells>')
    extract("anna", "bob", "carl.xml", code=3)
    assert listed("cells") == [("anna", 1), ("anna", 2), ("bob", 3)]
    assert listed("mentions") == [("anna", 1), ("bob", 1), ("anna", 2), ("bob", 3)]
    assert listed("skipped") == [("bob", 4), ("carl", 5)]
    os.remove("bob/monocyte/1.jpg"), put("bob/monocyte", 4)
    extract("anna", "bob")
    assert listed("mentions") == listed("cells") and listed("skipped") == []


def test_append_keeps_the_mentions_and_skipped_images_of_other_slides(put, extract):
    put("anna/monocyte", 1, 2)
    put("bob/monocyte", 1)
    Path("anna/monocyte/9.jpg").write_text("no image")
    extract("anna", code=3)
    extract("bob", "--append")
    assert listed("mentions") == [("anna", 1), ("bob", 1), ("anna", 2)]
    assert listed("skipped") == [("anna", 9)]
    assert "nothing to do" in extract("bob", "--append")
    os.rename("bob", "carl"), put("anna/monocyte", 9)
    extract("anna", "carl", "--append")
    assert listed("mentions") == [("anna", 1), ("carl", 1), ("anna", 2), ("anna", 9)]
    assert listed("skipped") == []


def test_a_released_file_has_its_cells_as_mentions():
    with FeatureFile(str(Path(__file__).parent / "stored/format1.data")) as file:
        assert file.mentions == file.cells != [] == file.skipped


def test_a_frozen_file_with_copies_and_skipped_cells_reads_the_same():
    with FeatureFile(str(Path(__file__).parent / "stored/format1-copies.data")) as file:
        assert [(cell.slide, cell.id) for cell in file.mentions] == [("anna", 1), ("bob", 2)]
        assert [cell.image for cell in file.skipped] == ["/films/bob/3.jpg"]
        assert file.blocks(file.cells)["color_layout"].tolist() == [list(range(20))]


def test_after_append_the_mentions_agree_on_the_later_label(put, extract):
    put("anna", 1)
    for name, label in ("a.xml", 2), ("b.xml", 11):
        Path(name).write_text(f'<cells><cell class="{label}" image="anna/1.jpg"/></cells>')
        extract(name, "--append")
    with FeatureFile(OUT) as file:
        assert [cell.label for cell in (*file.cells, *file.mentions)] == [11, 11, 11]


def test_a_review_counts_the_same_from_its_feature_file(put, extract, run):
    put("anna", 1), put("bob/monocyte", 2)
    Path("review.xml").write_text(
        '<cells><cell class="Mott" white="yes" slide="s" image="anna/1.jpg"/>'
        '<skipped slide="s" count="3"/></cells>'
    )
    extract("review.xml")
    assert "nothing to do" in extract("review.xml", "--append")
    extract("bob", "--append")
    counts = [run("count", *db, "--labels", "--csv") for db in ([OUT], ["review.xml", "bob"])]
    assert counts[0].stdout == counts[1].stdout


def test_a_changed_mention_is_noticed(put, extract):
    put("anna", 1), put("bob", 1)
    extract("anna", "bob")
    with sqlite3.connect(OUT) as database:
        database.execute("UPDATE copies SET slide = 'carl'")
    with pytest.raises(CellmorphError, match="damaged feature file"):
        listed("mentions")
    extract("anna", "bob", "--replace")
    assert listed("mentions") == [("anna", 1), ("bob", 1)]


def test_a_file_that_is_changed_in_a_copy_equals_a_fresh_one(put, extract, run, monkeypatch):
    monkeypatch.setattr(feature_cells, "ROWS_AT_ONCE", 4)
    put("films/anna/monocyte", *range(1, 13)), put("films/secret/basophil", 13)
    extract("films")
    shutil.rmtree("films/secret"), put("films/bob/basophil", 14, 15)
    extract("films")
    monkeypatch.setattr(feature_cells, "ROWS_AT_ONCE", 5)
    extract("films", "-o", "fresh")
    assert run("tolibsvm").stdout == run("tolibsvm", "--data", "fresh").stdout
    assert sqlite3.connect(OUT).execute("SELECT count(*) FROM blocks").fetchone() == (14,)
    assert b"films/secret" not in Path(OUT).read_bytes()
    assert sorted(os.listdir()) == [OUT, f"{OUT}.bak", "films", "fresh"]


@pytest.mark.parametrize("victim", ["my.model", "anna/1.jpg", "anna/2.jpg", "db.xml", "empty.xml"])
def test_replace_never_replaces_another_kind(put, extract, run, synthetic_model, victim):
    put("anna", 1, 2)
    shutil.copy(synthetic_model, "my.model")
    Path("db.xml").write_text('<cells><cell image="anna/1.jpg"/></cells>')
    Path("empty.xml").touch()
    before = Path(victim).read_bytes()
    assert victim in extract("db.xml", "empty.xml", "-o", victim, "--replace", code=1)
    if before:
        run("jpeg-genfeature", "-i", "anna/1.jpg", "-o", victim, code=1)
    assert Path(victim).read_bytes() == before


def test_a_feature_file_that_is_cut_short_can_be_replaced(put, extract):
    put("anna", 1)
    extract("anna")
    os.truncate(OUT, 9000)
    assert "--replace" in extract("anna", code=1)
    assert "1 computed" in extract("anna", "--replace")


def test_a_dash_is_no_feature_file(put, extract, run):
    put("anna", 1)
    extract("anna", "-o", "-", code=2)
    run("jpeg-genfeature", "-i", "anna/1.jpg", "-o", "-", code=2)
    assert os.listdir() == ["anna"]


def test_any_loss_of_labels_is_reported_under_quiet(put, extract):
    put("films/monocyte", *range(1, 13))
    extract("films")
    os.remove("films/monocyte/12.jpg")
    assert extract("films", "-q") == ""
    os.rename("films/monocyte/3.jpg", "films/3.jpg")
    [line] = extract("films", "-q").splitlines()
    assert "lost 1 of its 11 labels" in line and "3.jpg" in line
    assert extract("films", "-q") == ""
    assert "lost 10 of its 10 labels" in extract("films/3.jpg", "--replace", "-q")


def test_a_run_that_sets_bad_files_aside_is_silent_again(put, extract):
    put("films/monocyte", 1, 2)
    Path("films/monocyte/3.jpg").write_text("no image")
    Path("bad.txt").write_text("monocyte/3.jpg\n")
    assert "3.jpg" in extract("films", "-q", code=3)
    assert extract("films", "-q", "--except", "image=@bad.txt") == ""
    assert len(listed("cells")) == 2 and listed("skipped") == []


def test_a_cell_that_a_descriptor_fails_on_costs_no_other(put, extract, monkeypatch):
    sound = color_layout.describe

    def describe(patch):
        return sound(patch) * (np.nan if patch.rgb.shape[0] == 50 else 1)

    put("anna", 1, 3)
    Image.new("RGB", (50, 50)).save("anna/2.jpg")
    monkeypatch.setattr(color_layout, "describe", describe)
    assert "2.jpg: a descriptor gave a value that is not finite" in extract("anna", code=3)
    assert listed("cells") == [("anna", 1), ("anna", 3)] and listed("skipped") == [("anna", 2)]


def test_a_share_may_have_no_links_chmod_or_locks_for_sqlite(put, extract, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    put("anna", 1)
    extract("anna")
    put("anna", 2)
    monkeypatch.setattr(os, "link", refuse), monkeypatch.setattr(os, "chmod", refuse)
    before = Path(OUT).read_bytes()

    def connect_beside_a_lock(name, connect=sqlite3.connect, **settings):
        others.append(connect(f"{OUT}.partial", timeout=0) if len(others) == 1 else None)
        if len(others) == 2:  # the draft is about to be opened
            others[1].execute("PRAGMA journal_mode = OFF").execute("BEGIN EXCLUSIVE")
        return connect(name, **settings, timeout=0)

    others = []
    monkeypatch.setattr(sqlite3, "connect", connect_beside_a_lock)
    assert "2 cells" in extract("anna")
    assert Path(f"{OUT}.bak").read_bytes() == before


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="lists open files as Linux does")
@pytest.mark.parametrize("first", [(1,), (1, 2, 3)])
def test_no_file_is_open_when_it_is_renamed(put, extract, monkeypatch, first):
    def replace_as_windows_does(source, target, replace=os.replace):
        opened = {os.path.realpath(f"/proc/self/fd/{n}") for n in os.listdir("/proc/self/fd")}
        assert opened.isdisjoint(map(os.path.realpath, (source, target)))
        replace(source, target)

    put("anna", *first)
    extract("anna")
    put("anna", 4)
    monkeypatch.setattr(os, "replace", replace_as_windows_does)
    assert "1 computed" in extract("anna")


def extract_with_own_classes(folder):
    """As when the table did not yet know the names of these folders."""
    names = [(c, Path(c.image).parent.name) for c in Databases([folder]).mentions()]
    cells = [cell._replace(label=own_number(name), name=name) for cell, name in names]
    Batch(OUT, "thesis", ["color_layout"], workers=Workers(1)).run(lambda: Listing(cells))


@pytest.mark.parametrize("words", [["old", "new"], ["new", "--append"]])
def test_a_class_that_has_joined_the_table_keeps_its_number(put, extract, run, words):
    put("old/RBC", 1, 2), put("old/hairy cell", 3), put("new/erythrocyte", 4)
    extract_with_own_classes("old")
    assert "nothing to do" in extract("old")
    assert extract(*words, "-q") == ""
    assert exported_labels(run) == sorted(map(own_number, ["RBC"] * 3 + ["hairy cell"]))
    assert "(RBC) is now 106 (red cell)" in extract("old", "new", "--replace", "-q")
    assert exported_labels(run) == [106, 106, 106, 107]


def test_classes_that_the_table_takes_as_one_are_merged_aloud_for_a_new_cell(put, extract, run):
    put("old/myeloblast", 1), put("old/lymphoblast", 2), put("new/lymphoblast", 3)
    extract_with_own_classes("old")
    assert "nothing to do" in extract("old")
    assert "(myeloblast) is now 11 (blast)" in extract("new", "--append", "-q")
    assert exported_labels(run) == [11, 11, 11]


def decide(name, label, saved, queue=False):
    root = f'saved="2026-0{saved}-01T00:00:00.000Z"' + ' queue="disputed"' * queue
    cell = f'<cell class="{label}" review="moved" image="anna/1.jpg"/>'
    Path(name).write_text(f"<cells {root}>{cell}</cells>")


@pytest.mark.parametrize("queue", [True, False])
@pytest.mark.parametrize("older", ["database.xml", "review.xml", "queue.xml"])
def test_an_older_label_never_undoes_a_stored_decision(put, extract, run, older, queue):
    put("anna", 1)
    Path("database.xml").write_text('<cells><cell class="2" image="anna/1.jpg"/></cells>')
    decide("review.xml", 4, saved=1), decide("queue.xml", 5, saved=2, queue=True)
    decide("correction.xml", 11, saved=3, queue=queue), decide("newest.xml", 3, saved=4)
    extract("correction.xml")
    assert [cell.label for cell in api.read_cells(OUT, older)] == [11]
    assert "yield to a later review" in extract(older, "--append")
    assert [cell.label for cell in api.read_cells(OUT)] == [11]
    assert [cell.label for cell in api.read_cells(OUT, "newest.xml")] == [3]
    extract("newest.xml", "--append")
    assert [cell.label for cell in api.read_cells(OUT)] == [3]


def test_a_feature_file_remembers_what_came_from_a_queue(put, extract, run):
    put("anna", 1)
    decide("review.xml", 4, saved=1), decide("queue.xml", 11, saved=2, queue=True)
    extract("review.xml")
    Path(OUT).rename("earlier.data")
    extract("queue.xml")
    assert "no fair sample" in run("count", OUT, "--labels").stdout
    assert [cell.label for cell in api.read_cells("earlier.data", OUT)] == [11]
