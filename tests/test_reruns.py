"""What a second run of cellfeatures computes, keeps and refuses."""

import json
import os
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest
from PIL import Image

from cellmorph_cli.cells import identity
from cellmorph_cli.jobs.rerun import fingerprints
from cellmorph_cli.storage.feature_file import FeatureFile

OUT, BACKUP = Path("cellfeatures.data"), Path("cellfeatures.data.bak")


@pytest.fixture
def again(run, synthetic):
    """The archive holds 20 cells and has been extracted once."""
    for id_, prefix in enumerate(["SNE", "EO", "BA", "LY", "MO"] * 4, 1):
        Path("archive", prefix).mkdir(parents=True, exist_ok=True)
        shutil.copy(synthetic / f"images/{prefix}_{id_}.jpg", f"archive/{prefix}")
    run("cellfeatures", "archive", "--preset", "thesis", "-j", 1)
    return lambda *words, code=0: run("cellfeatures", *words, "-j", 1, code=code).stderr


def labels():
    with FeatureFile(str(OUT)) as file:
        file.blocks(file.cells)
        return {cell.id: cell.label for cell in file.cells}


def test_nothing_to_do_leaves_the_file_and_its_backup_alone(again):
    BACKUP.write_text("older")
    before = OUT.stat()
    assert "nothing to do" in again("archive")
    assert (OUT.stat().st_ino, OUT.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert BACKUP.read_text() == "older"
    assert sorted(os.listdir()) == ["archive", OUT.name, BACKUP.name]
    assert again("archive", "-q") == ""


def test_only_new_and_changed_cells_are_computed(again, synthetic, run):
    OUT.chmod(0o600)
    before = OUT.read_bytes()
    shutil.copy(synthetic / "images/SNE_21.jpg", "archive/SNE")
    shutil.copy(synthetic / "images/EO_22.jpg", "archive/EO/EO_2.jpg")
    shutil.copy("archive/LY/LY_4.jpg", "archive/LY/copy_4.jpg")
    shutil.move("archive/BA/BA_3.jpg", "archive/MO")
    os.remove("archive/MO/MO_5.jpg")
    assert "20 cells (2 computed, 1 dropped, 1 duplicates)" in again("archive")
    assert labels()[3] == 5 and 5 not in labels()
    assert BACKUP.read_bytes() == before
    assert OUT.stat().st_mode & 0o777 == 0o600
    again("archive", "-o", "fresh", "--preset", "thesis")
    assert run("tolibsvm").stdout == run("tolibsvm", "--data", "fresh").stdout


def test_a_large_loss_needs_replace_and_append_avoids_it(again):
    before = OUT.read_bytes()
    assert "would drop 16 of its 20 cells" in again("archive/EO", code=1)
    assert "nothing to do" in again("archive/EO", "--append")
    Path("unmounted").mkdir()
    assert "no cells in unmounted" in again("unmounted", "--replace", code=1)
    assert OUT.read_bytes() == before
    assert "4 cells (0 computed, 16 dropped" in again("archive/EO", "--replace")


def test_images_that_have_become_unreadable_count_as_a_loss(again):
    for path in Path("archive/EO").iterdir():
        path.write_text(path.name)
    assert "would drop 4" in again("archive", code=1)
    assert len(labels()) == 20


def test_append_loses_no_cell_to_an_unreadable_image(again):
    Path("archive/EO/EO_2.jpg").write_bytes(b"")
    again("archive", "--append", code=3)
    assert labels()[2] == 2


def test_append_takes_new_labels_and_keeps_reviewed_ones(again):
    Path("review.xml").write_text(
        '<cells><cell id="2" class="11" image="archive/EO/EO_2.jpg"/></cells>'
    )
    again("review.xml", "--append")
    shutil.move("archive/BA/BA_3.jpg", "archive/MO")
    shutil.copy("archive/LY/LY_4.jpg", "unlabelled_4.jpg")
    again("archive/EO", "archive/MO", "unlabelled_4.jpg", "--append")
    assert len(labels()) == 20
    assert [labels()[id_] for id_ in (2, 3, 4)] == [11, 5, 4]


@pytest.mark.parametrize("change", ["--descriptors color_layout", "--augment 1", "--preset hep2"])
def test_a_new_recipe_needs_replace_and_then_stays(again, change):
    assert "change its recipe" in again("archive", *change.split(), code=1)
    assert "20 computed" in again("archive", *change.split(), "--replace")
    assert "nothing to do" in again("archive")


def test_boxes_in_place_of_whole_images_are_a_new_recipe(again, synthetic):
    assert "change its recipe" in again(synthetic, "--append", code=1)


def test_a_bad_cell_is_named_each_night_and_an_overview_is_only_noted(again):
    Image.new("RGB", (3000, 900)).save("archive/EO/overview.jpg")
    assert "Note: " in again("archive")
    Path("archive/EO/EO_99.jpg").write_bytes(Path("archive/EO/EO_2.jpg").read_bytes()[:4000])
    [line] = again("archive", "-q", code=3).splitlines()
    assert "EO_99.jpg: damaged image" in line
    assert len(labels()) == 20
    assert "nothing to do" in again("archive", code=3)


def test_replace_mends_damaged_features(again, run):
    expected = run("tolibsvm").stdout
    with sqlite3.connect(OUT) as database:
        database.execute("UPDATE blocks SET data = zeroblob(length(data)) WHERE rowid = 3")
    assert "damaged feature file" in run("tolibsvm", code=1).stderr
    assert "1 computed" in again("archive", "--replace")
    assert run("tolibsvm").stdout == expected


def boxes(name, *lefts, ids=False):
    box = '<box left="{}" top="0" width="99" height="99"/>'
    start = '<cell id="{}" ' if ids else "<cell "
    cells = (
        f'{start.format(n)}image="archive/EO/EO_2.jpg">{box.format(left)}</cell>'
        for n, left in enumerate(lefts)
    )
    Path(name).write_text(f"<cells>{''.join(cells)}</cells>")
    return name, "-o", "boxes", "--preset", "thesis"


@pytest.mark.parametrize("ids", [False, True])
def test_other_boxes_in_an_image_are_other_cells(again, ids):
    again(*boxes("a.xml", 0, 1, ids=ids))
    assert "would drop 2" in again(*boxes("b.xml", 2, ids=ids), code=1)
    assert "3 cells" in again(*boxes("b.xml", 2, ids=ids), "--append")
    assert f"{4 - ids} cells" in again(*boxes("a.xml", 0, 5, ids=ids), "--append")


def test_append_keeps_a_cell_whose_file_name_is_used_again(again, synthetic):
    shutil.copy(synthetic / "images/EO_22.jpg", "archive/EO/EO_2.jpg")
    assert "21 cells (1 computed, 0 dropped" in again("archive", "--append")
    assert "nothing to do" in again("archive", "--append")


def test_a_run_may_not_quietly_strip_the_labels(again):
    Path("flat").mkdir()
    for path in Path("archive").glob("*/*"):
        shutil.copy(path, "flat")
    assert "take the label from 20" in again("flat", code=1)
    assert None not in labels().values()


def test_pictures_written_into_their_own_tree_do_not_join_it(again, run):
    run("extractcelltype", 2, "archive", "-o", "archive/pictures")
    run("segment", "archive/BA", "archive", "-o", "archive/masks", "--method", "otsu", "-j", 1)
    assert "nothing to do" in again("archive")
    assert "4 cells" in again("archive/pictures", "-o", "named", "--preset", "thesis")
    run("extractcelltype", 2, "archive", "-o", "set/eosinophil")
    assert len(os.listdir("set/eosinophil")) == 4


@pytest.mark.parametrize(
    "command",
    [
        "train -o book.xlsx",
        "train -o db.xml",
        "train -f 2 --predictions cells.model",
        "train -f 2 --report db.xml",
        "tolibsvm --cells db.xml",
        "tolibsvm --names archive/EO/EO_2.jpg",
        "jpeg-genfeature -i archive/EO/EO_2.jpg --preset thesis -o cellfeatures.data",
        "jpeg-genfeature -i archive/EO/EO_2.jpg --preset thesis -o other.sqlite",
    ],
)
def test_an_output_replaces_only_its_own_kind(again, run, synthetic_model, command):
    shutil.copy(synthetic_model, "cells.model")
    shutil.move(shutil.make_archive("book", "zip", "archive/BA"), "book.xlsx")
    Path("db.xml").write_text("<cells/>")
    sqlite3.connect("other.sqlite").execute("CREATE TABLE notes (text)")
    before = (victim := Path(command.split()[-1])).read_bytes()
    assert "would be lost" in run(*command.split(), code=1).stderr
    assert victim.read_bytes() == before


def test_a_group_stands_for_its_members_in_drop_and_merge(again, run):
    def classes(*options):
        return json.loads(run("train", "--json", *options).stdout)["classes"]

    assert classes("--drop", "neutrophil") == [2, 3, 4, 5]
    assert classes("--merge", "31,5=100") == [1, 2, 3, 100]
    assert "no cell of class 77" in run("train", "--drop", 77).stderr
    run("train", "--merge", "2,5=-4", code=2)


@pytest.mark.skipif(sys.platform != "linux", reason="only forked workers see the patches")
@pytest.mark.parametrize("they_die", [False, True])
def test_files_that_workers_hash_give_the_same_file(again, run, monkeypatch, they_die):
    Path("archive/LY/LY_99.jpg").symlink_to("lost.jpg")
    hashed_here, digest, parent = [], identity.digest, os.getpid()
    monkeypatch.setattr(identity, "digest", lambda data: hashed_here.append(1) or digest(data))
    monkeypatch.setattr(fingerprints, "FILES_A_CHUNK", 6)
    if they_die:
        monkeypatch.setattr(fingerprints, "digest", lambda _: os.getpid() == parent or os._exit(1))
    done = run("cellfeatures", "archive", "--preset", "thesis", "-j", 2, "-o", "other", code=3)
    assert "LY_99.jpg" in done.stderr
    assert len(hashed_here) == 20 * they_die
    with FeatureFile(str(OUT)) as alone, FeatureFile("other") as helped:
        assert helped.cells == alone.cells
