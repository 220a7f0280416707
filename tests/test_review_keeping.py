"""The review page loses no work: in the browser's storage, or by way of a saved file."""

import hashlib
import json
from pathlib import Path

import pytest
from exports import counted, put_image, write_slide
from lxml import etree

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import parse_class
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.jobs.prediction import Prediction
from cellmorph_cli.report.counting.slides import Finding, Slide
from cellmorph_cli.report.review.first_format import legends

pytest_plugins = ["browsing"]

NO_STORAGE = """Object.defineProperty(window, "localStorage", {
    get() { throw new DOMException("denied", "SecurityError"); }})"""
# What Chromium does now and then on a busy machine.
SLOW_TO_REGISTER = """{
    const real = Object.getOwnPropertyDescriptor(window, "localStorage").get;
    const cookies = Object.getOwnPropertyDescriptor(Document.prototype, "cookie").get;
    let registered = false, given;
    Object.defineProperty(document, "cookie", {
        get() { registered = true; return cookies.call(document); }});
    Object.defineProperty(window, "localStorage", {
        get: () => (given ??= registered ? real.call(window) : sessionStorage)});
}"""
SEZARY = parse_class("Sézary cell").number
DIRT = parse_class("dirt")[:2]

# A page of cellmorph 0.1.0 without its pictures, its images' digests, and what it stored. It had
# the built-in model and offered two classes. Cells 0 and 7 were confirmed, 1 moved to Sézary cell,
# 2 to hairy cell, 3 moved and reset; a move of 4 to smudge cell was undone.
FROZEN = json.loads((Path(__file__).parent / "stored/format1-review.json").read_text())


def test_work_outlives_another_model_other_classes_and_more_cells(
    review, predicted, synthetic, tmp_path
):
    r = review(*predicted, "--class", "Sézary cell")
    r.press("ArrowRight", "Enter", "1", "1")
    before = r.differential()

    r = review(*predicted)
    assert (r.reviewed(), r.sizes()[SEZARY], r.differential()) == (3, 2, before)
    r.press("ArrowRight", "x")

    r = review(predicted[0], write_slide(tmp_path / "b.xml", synthetic, {5: 1}), "--labels")
    assert r.reviewed() == 4
    names = sorted(cell.name for cell in r.save(tmp_path / "saved.xml") if cell.name)
    assert names == ["Sézary cell", "Sézary cell", "blast", "segmented neutrophil"]
    r.press("Control+z", "Control+z", "Control+z", "Control+y")
    assert r.reviewed() == 2

    r = review(*predicted)  # whose own entry is now the older
    assert (r.reviewed(), r.sizes()[SEZARY]) == (2, 1)


def test_pages_share_storage_but_not_work(review, synthetic, tmp_path):
    first = review(write_slide(tmp_path / "a.xml", synthetic, {1: 2}), "--labels")
    twin = review()
    first.press("ArrowRight", "e")
    twin.page.wait_for_function(
        "dispatchEvent(new Event('focus')) && decisions.revision", polling=50
    )
    assert twin.tiles(2).count() == 1
    assert review("a.xml", "--labels", name="second opinion.html").reviewed() == 0
    other = review(write_slide(tmp_path / "a.xml", synthetic, {5: 1, 4: 1}), "--labels")
    assert other.reviewed() == 0  # for the database has a newer word on the cell
    other.page.evaluate(
        """localStorage.setItem(FAMILY + data.key, JSON.stringify({time: 1, undone: [], own: [],
            touched: [cells[0].key], done: [{verb: "move", cells: [0], classes: ["<b>"]}]}))"""
    )
    other.page.reload()
    assert other.sizes() == {5: 1, 4: 1}


def test_work_is_kept_by_a_browser_that_is_slow_to_register_the_page(review, synthetic, tmp_path):
    slide = write_slide(tmp_path / "a.xml", synthetic, {1: 2})
    r = review(slide, "--labels", script=SLOW_TO_REGISTER)
    r.press("ArrowRight", "e")
    r.page.close()
    assert review().sizes() == {1: 1, 2: 1}


def test_without_storage_the_page_warns_and_survives_a_reload(review, synthetic, tmp_path):
    r = review(write_slide(tmp_path / "a.xml", synthetic, {1: 2}), "--labels", script=NO_STORAGE)
    assert r.page.is_visible("#no-storage")
    r.press("ArrowRight", "e")
    r.save(tmp_path / "saved.xml")
    assert "saved" not in r.text("#saved span").lower()  # the download may have been cancelled
    assert not r.page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")
    r.page.reload()
    assert r.sizes() == {1: 1, 2: 1}


def frozen_cells(path, images="/tmp/lab/images"):
    path.write_text(FROZEN["page"]["xml"].replace("/tmp/lab/images", str(images)))
    records = FROZEN["page"]["slides"][0]["cells"]
    cells = Databases([path]).mentions()
    return [c._replace(label=r["label"]) for c, r in zip(cells, records, strict=True)], records


def test_the_same_cells_and_predictions_give_the_first_formats_key(tmp_path):
    cells, records = frozen_cells(tmp_path / "a.xml")
    findings = [
        Finding(
            cell._replace(content=content),
            Prediction(cell, r["guess"], "", r["guess"], r["confidence"]),
        )
        for cell, r, content in zip(cells, records, FROZEN["contents"], strict=True)
    ]
    found = legends(
        str(tmp_path / "review.html"), "review", [Slide("A", findings, 0)], {}, "abcdefgh"
    )
    assert set(FROZEN["storage"]) < {f"cellmorph review {legend.key}" for legend in found}


@pytest.fixture
def first_format(synthetic, tmp_path):
    """Puts the frozen page and its cells in `tmp_path`. Gives a script that stores its work."""
    cells, _ = frozen_cells(tmp_path / "slide.xml", tmp_path / "images")
    for cell in cells:
        put_image(cell.image, synthetic, Path(cell.image).name)
    (tmp_path / "slide.xml").write_bytes(native_xml(cells))
    page = json.loads(json.dumps(FROZEN["page"]).replace("/tmp/lab", str(tmp_path)))
    contents = [cell.content for cell in Databases([tmp_path / "slide.xml"]).cells()]

    def as_json(value):
        return json.dumps(value, separators=(",", ":")).replace("<", r"\u003c")

    identity = as_json([page["title"], page["slides"], page["xml"], contents])
    page["key"] = hashlib.sha256(identity.encode()).hexdigest()[:32]
    markup = f'<!doctype html>\n<script id="data" type="application/json">{as_json(page)}</script>'
    (tmp_path / "review.html").write_text(markup)
    (work,) = FROZEN["storage"].values()
    storing = f"localStorage.setItem('cellmorph review {page['key']}', {json.dumps(work)})"
    return f"document.cookie; {storing}"  # storage.js says why the cookies come first


def test_work_in_the_first_format_is_found_under_any_model(
    review, run, first_format, synthetic_model, tmp_path
):
    run("report", "slide.xml", "-l", synthetic_model, "-o", "review.html", "-j", 1)
    r = review("slide.xml", "--labels", script=first_format)
    assert [cell.name for cell in r.save(tmp_path / "saved.xml")] == [
        "segmented neutrophil", "Sézary cell", "hairy cell", None, None, None, None, "basophil",
    ]  # fmt: skip
    assert r.sizes()[parse_class("hairy cell").number] == 1
    r.press("Control+y")
    assert r.sizes()[24] == 1
    r.press("Control+z", "Control+z")
    r.page.click(".tile[data-index='5']")
    r.press("e")
    r.page.reload()
    assert (r.reviewed(), r.gallery(3).locator(".unreviewed").count()) == (4, 1)


def test_work_in_the_first_format_does_not_reach_other_images(
    review, first_format, synthetic, tmp_path
):
    put_image(tmp_path / "images/SNE_1.jpg", synthetic, "MO_5.jpg")
    assert review("slide.xml", "--labels", script=first_format).reviewed() == 0


def test_a_page_made_from_a_saved_review_goes_on_from_it(
    review, synthetic, synthetic_model, tmp_path
):
    def saved(r, name):
        r.save(tmp_path / name)
        return [dict(cell.attrib) for cell in etree.parse(tmp_path / name).getroot()]

    write_slide(tmp_path / "a.xml", synthetic, {5: 1, 2: 1, 4: 1, None: 3})
    r = review("a.xml", "-l", synthetic_model)
    for index, key in (0, "Enter"), (1, "x"), (3, "Enter"), (4, "d"):
        r.page.click(f".tile[data-index='{index}']")
        r.press(key)
    first = saved(r, "first.xml")
    assert [cell.get("review") for cell in first] == [
        "confirmed", "moved", None, "confirmed", "moved", None,
    ]  # fmt: skip
    for name, counting in ("b.html", ["-l", synthetic_model]), ("c.html", ["--labels"]):
        r = review("first.xml", *counting, name=name)
        assert r.reviewed() == 4
        assert "was eosinophil" in r.tiles(11).text_content()
        assert saved(r, "again.xml") == first
    r.tiles(11).click()
    r.press("Backspace")
    r.page.reload()
    assert (r.reviewed(), r.sizes()[2]) == (3, 1)


def test_a_count_of_the_saved_file_has_the_skipped_images(review, run, synthetic, tmp_path):
    put_image(tmp_path / "x/Monocytes/1.jpg", synthetic)
    for name in "x/Monocytes/2.jpg", "x/Monocytes/3.jpg", "y/Monocytes/4.jpg":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"no image {name}")
    r = review("x", "y", "--labels", code=3)
    r.press("ArrowRight", "Enter")
    r.save(tmp_path / "saved.xml")
    before = counted(run, "x", "y", "--labels", code=3)
    assert [slide["skipped"] for slide in before] == [2, 1]
    assert counted(run, "saved.xml", "--labels") == before
    review("saved.xml", "--labels", name="again.html").save(tmp_path / "again.xml")
    assert counted(run, "again.xml", "--labels") == before


def test_own_classes_are_counted_as_on_the_page_that_offered_them(review, run, synthetic, tmp_path):
    slide = write_slide(tmp_path / "a.xml", synthetic, {1: 3})
    dirt = tmp_path / "dirt.xml"
    dirt.write_bytes(native_xml([Cell(str(synthetic / "images/MO_5.jpg"), None, 9, *DIRT)]))
    r = review(slide, dirt, "--labels", "--class", "Sézary cell")
    r.press("ArrowRight", "Enter", "1", "2")
    shown = r.differential()
    assert ["dirt", "1", "50.0"] in shown[0]
    r = review(slide, "--labels")  # which knows both classes only from the stored work
    assert r.differential() == shown
    r.save(tmp_path / "saved.xml")
    [count] = counted(run, "saved.xml", "--labels")
    assert (count["white_cells"], count["review"]) == (2, shown[1])
