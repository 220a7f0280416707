"""What `extractcellinfo` finds, what `segment` leaves behind, and rows that stay rows."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
from exports import put_image
from PIL import Image, ImageOps

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.report.text import tab_separated


def test_faults_are_totalled_by_kind_and_by_patient(run, synthetic):
    sound = (synthetic / "images/SNE_1.jpg").read_bytes()
    Path("sound.jpg").write_bytes(sound)
    Path("short.jpg").write_bytes(sound[:-2000])
    Path("holed.jpg").write_bytes(sound[:-4000] + sound[-2000:])
    Path("db.xml").write_text(
        """<cells patient="A"><cell image="sound.jpg"/><cell image="holed.jpg"/>
        <cell image="short.jpg" patient="B"/><cell image="gone.jpg"/><cell class="2"/>
        <cell image="sound.jpg"><box left="300" top="0" width="99" height="9"/></cell></cells>"""
    )
    faults = {"faulty entry": 1, "missing file": 1, "unusable image": 1, "box outside its image": 1}
    quick = json.loads(run("extractcellinfo", -1, "db.xml", "--json", code=3).stdout)
    assert (quick["cells"], quick["faults"]) == (2, faults)
    full = json.loads(run("extractcellinfo", -1, "db.xml", "--json", "--check", code=3).stdout)
    assert (full["cells"], full["faults"]) == (1, faults | {"unusable image": 2})
    last = run("extractcellinfo", -1, "db.xml", code=3).stdout.splitlines()[-3:]
    assert [line.split() for line in last] == [
        ["patient", "slides", "cells", "unlabelled", "skipped"],
        ["A", "0", "2", "2", "2"],
        ["B", "0", "0", "0", "1"],
    ]


def segment(run, *arguments, method="otsu"):
    return run("segment", *arguments, "--method", method, "-j", 1).stdout.splitlines()


def test_masks_among_their_cells_are_no_cells(run, synthetic):
    put_image("a/monocyte/x.jpg", synthetic)
    first = segment(run, "a/monocyte", "-o", "a/monocyte", "--overlay")
    assert len(Databases(["a"]).cells()) == 1
    assert segment(run, "a/monocyte", "-o", "a/monocyte", "--overlay") == first


def test_a_rerun_replaces_its_own_mask_but_no_retouched_one(run, synthetic, monkeypatch):
    put_image("a/x.jpg", synthetic)
    segment(run, "a", "-o", "masks")
    with monkeypatch.context() as patch:
        empty = np.zeros(Image.open("a/x.jpg").size[::-1], np.uint8)
        patch.setattr("cellmorph_cli.jobs.masks.look_up", lambda *_: lambda *_: empty)
        assert segment(run, "a", "-o", "masks") == ["masks/x.png"]
    mask = Image.open("masks/x.png")
    assert not np.asarray(mask).any()
    mask.point(lambda _: 128).save("masks/x.png")
    assert segment(run, "a", "-o", "masks") == ["masks/x-2.png"]


def test_a_mask_may_be_drawn_on_the_turned_picture(run, synthetic):
    exif = Image.Exif()
    exif[274] = 6
    Image.open(synthetic / "images/SNE_1.jpg").save("x.jpg", exif=exif)
    segment(run, "x.jpg", "-o", "stored")
    shutil.copytree("stored", "shown")
    ImageOps.exif_transpose(Image.open("stored/x.png")).save("shown/x.png")
    for truth in ("stored", "shown"):
        assert segment(run, "x.jpg", "--truth", truth)[1].split()[2] == "1.0000"


def test_a_row_keeps_its_fields_and_holds_no_formula():
    row = tab_separated(['"A', "=1+1", "-1", -1, None, 'a"b', "@x"])
    assert list(csv.reader([row, "next"], delimiter="\t")) == [
        ['"A', "'=1+1", "-1", "-1", "", 'a"b', "'@x"],
        ["next"],
    ]


def test_every_copy_of_a_damaged_file_is_named_so_that_one_list_sets_them_aside(run, synthetic):
    sound = (synthetic / "images/SNE_1.jpg").read_bytes()
    for name, data in ("sound", sound), ("a", sound[:-2000]), ("b", sound[:-2000]):
        Path(f"{name}.jpg").write_bytes(data)
    named = run("extractcellinfo", -1, ".", code=3).stderr.splitlines()
    Path("bad.lst").write_text("\n".join(line.split(": ")[1] for line in named))
    assert not run("extractcellinfo", -1, ".", "--except", "image=@bad.lst").stderr


def test_with_a_preset_it_names_just_what_cellfeatures_skips(run, synthetic):
    Path("db.xml").write_text(
        f"""<cells><cell image="{synthetic}/images/SNE_1.jpg" patient="A"/>
        <cell image="{synthetic}/images/EO_2.jpg" patient="A" resolution="10"/></cells>"""
    )
    assert not run("extractcellinfo", -1, "db.xml", "--preset", "thesis").stderr
    found = run("extractcellinfo", -1, "db.xml", "--preset", "blood", "--json", "-q", code=3)
    assert found.stderr == run("cellfeatures", "db.xml", "-q", code=3).stderr
    figures = json.loads(found.stdout)
    assert (figures["cells"], figures["faults"]) == (1, {"refused by the preset": 1})
    assert figures["by_patient"][0]["skipped"] == 1
