"""What is decided in a queue corrects the labels that were there before."""

import shutil
from pathlib import Path

from exports import put_image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.storage.feature_file import FeatureFile

pytest_plugins = ["browsing"]

LYMPHOCYTE, MONOCYTE, BLAST = 4, 5, 11


def decide(review, name, key, *arguments):
    r = review(*arguments, "--labels", name=f"{name}.html")
    r.page.get_by_role("option", name="a.jpg").first.click()
    r.press(key)
    r.save(Path(f"{name}.xml").resolve())


def label(*sources):
    [cell] = [c for c in Databases(sources).cells() if c.image.endswith("a.jpg")]
    return cell.label


def test_a_queue_corrects_the_folder_and_what_was_saved_before(review, run, synthetic, tmp_path):
    for name in "Monocytes/a.jpg", "Monocytes/b.jpg", "Basophils/c.jpg", "Basophils/d.jpg":
        put_image(tmp_path / "x" / name, synthetic)
    queue = "--queue", "disputed"
    decide(review, "slide", "l", "x")
    decide(review, "one", "x", "x", "slide.xml", *queue)
    assert label("x", "slide.xml", "one.xml") == label("one.xml", "slide.xml") == BLAST
    decide(review, "two", "l", "x", "slide.xml", "one.xml", *queue)
    sources = "x", "two.xml", "slide.xml", "one.xml"
    assert "unlabelled" not in run("cellfeatures", *sources, "--preset", "pixelmap", "-j", 1).stderr
    with FeatureFile("cellfeatures.data") as features:
        assert [c.label for c in features.cells if c.image.endswith("a.jpg")] == [LYMPHOCYTE]

    decide(review, "later", "m", "x")  # whose reviewer never saw the queues
    assert label(*sources, "later.xml") is None


def test_a_queue_settles_copies_that_two_databases_file_differently(review, synthetic, tmp_path):
    put_image(first := tmp_path / "p/a.jpg", synthetic)
    shutil.copytree(first.parent, tmp_path / "q")
    for folder, number in ("p", LYMPHOCYTE), ("q", MONOCYTE):
        cell = Cell(str(tmp_path / folder / "a.jpg"), label=number, name="")
        Path(f"{folder}.xml").write_bytes(native_xml([cell]))
    decide(review, "queue", "x", "p.xml", "q.xml", "--queue", "disputed")
    assert label("p.xml", "q.xml", "queue.xml") == BLAST
