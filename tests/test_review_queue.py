"""A queue's page, and the enlarged view's reasons, in a browser."""

import json
import re
from datetime import UTC, datetime

from exports import counted, write_unlabelled
from lxml import etree
from PIL import Image

from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml

pytest_plugins = ["browsing"]


def test_a_queue_is_one_gallery_and_saves_only_decisions(
    review, run, synthetic, synthetic_model, tmp_path
):
    cells = Databases([synthetic]).mentions()[:30]
    cells = [cell._replace(slide=f"S{place % 3}") for place, cell in enumerate(cells)]
    true, cells[7] = cells[7].label, cells[7]._replace(label=cells[7].label % 5 + 1)
    (tmp_path / "a.xml").write_bytes(native_xml(cells))
    r = review("a.xml", "-l", synthetic_model, "--queue", "disputed", "--limit", 12)
    tiles = r.page.locator(".tile")
    order = tiles.evaluate_all("all => all.map(tile => tile.title)")
    assert (r.page.locator(".gallery").count(), len(order)) == (1, 12)
    assert not r.page.is_visible("#differential") and not r.page.is_visible(".gallery button")
    r.press("ArrowRight", "Shift+Enter", "Control+s")
    assert r.reviewed() == 0 and "nothing to save" in r.text("#saved")

    r.press("Space")
    assert "S1" in r.text("#enlarged-about") and "other labels" in r.text("#likeliest")
    r.press("=", "Escape", "x")
    tiles.nth(1).click()
    r.page.locator("#panel").get_by_text("Smudge cell").click()
    assert tiles.nth(1).locator(".caption").text_content() == "smudge cell"
    r.press("Enter")
    r.page.reload()
    assert tiles.evaluate_all("all => all.map(tile => tile.title)") == order
    before = datetime.now(UTC).replace(microsecond=0)
    saved = r.save(tmp_path / "Downloads/queue.xml")
    assert [cell.label for cell in saved[:2]] == [true, 24]
    assert (len(saved), saved[0].image, saved[0].slide) == (3, cells[7].image, "S1")
    root = etree.parse(tmp_path / "Downloads/queue.xml").getroot()
    assert root.get("queue") == "disputed"
    assert before <= datetime.fromisoformat(root.get("saved")) <= datetime.now(UTC)
    assert root.xpath("cell/@review") == ["moved", "moved", "confirmed"]

    for sources, is_queue in (["Downloads"], True), (["Downloads", "a.xml"], False):
        slides = counted(run, *sources, "--labels")
        assert {"review queue" in slide["review"][0] for slide in slides} == {is_queue}
    again = review("Downloads", "--labels", name="again.html")
    assert "review queue" in again.differential()[1][0]
    again.save(tmp_path / "again.xml")
    assert counted(run, "again.xml", "--labels") == counted(run, "Downloads", "--labels")
    run("cellfeatures", "Downloads", "--preset", "thesis", "-j", 1)
    run("train", "--adapt", synthetic_model, "-o", "adapted")


def test_like_works_on_features_that_no_model_reads(review, run, synthetic, tmp_path):
    slide = write_unlabelled(tmp_path / "a.xml", synthetic, 5)
    run("cellfeatures", slide, "--preset", "pixelmap", "-o", "a.data", "-j", 1)
    example = Databases([slide]).mentions()[3].image
    r = review("a.data", "--queue", f"like={example}")
    r.press("ArrowRight", "Enter")  # there is no class to confirm
    assert r.reviewed() == 0
    r.page.locator(".tile").first.click()
    r.press("x")
    assert [(cell.image, cell.label) for cell in r.save(tmp_path / "b.xml")] == [(example, 11)]


def test_the_enlarged_view_says_why(review, run, synthetic, tmp_path):
    Image.new("RGB", (360, 363), (40, 200, 40)).save(tmp_path / "green.png")
    inputs = write_unlabelled(tmp_path / "a.xml", synthetic, 1), "green.png"
    cell, green = map(json.loads, run("predict", *inputs, "--json").stdout.splitlines())
    r = review(*inputs)
    r.press("ArrowRight", "Space")
    shown = [int(text[:-1]) for text in r.page.locator("#likeliest td").all_text_contents()[1:]]
    wanted = sorted(cell["probabilities"].values(), reverse=True)[:3]
    assert all(abs(a - 100 * b) <= 1 for a, b in zip(shown, wanted, strict=True))
    assert re.search(r"Diameter.*\d µm[\d.]+–[\d.]+Nucleus", r.text("#measures"))
    assert bool(r.text("#abstention")) == bool(cell["reason"])
    r.press("Escape", "]", "ArrowRight", "Space")
    assert green["reason"] == "novel" and "unlike the cells" in r.text("#abstention")
