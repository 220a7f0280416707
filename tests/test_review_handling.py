"""The review page is plain to read, and can be worked with the keyboard alone."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from exports import put_image, write_slide
from PIL import Image

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.xml_writing import native_xml

pytest_plugins = ["browsing"]


@pytest.fixture
def two_slides(review, synthetic, tmp_path):
    first = write_slide(tmp_path / "a.xml", synthetic, {0: 1, 1: 3, 2: 2, 4: 2}, "A")
    return review(first, write_slide(tmp_path / "b.xml", synthetic, {0: 1}, "B"), "--labels")


def selected(r):
    return r.selected().evaluate_all("all => all.map(tile => +tile.dataset.index)")


def test_one_key_accepts_the_guess(review, synthetic, synthetic_model, tmp_path):
    r = review(write_slide(tmp_path / "a.xml", synthetic, {0: 2, 5: 1}), "-l", synthetic_model)
    assert "? segmented neutrophil" in r.tiles(0).first.text_content()
    r.press("ArrowRight", "=", "Enter")
    r.page.click("footer [data-action=acceptGuess]")
    assert (r.reviewed(), r.sizes()) == (3, {0: 1, 1: 2})


def test_a_screen_reader_hears_what_was_decided(two_slides):
    two_slides.tiles(2).first.locator(".tick").click()
    assert two_slides.page.get_by_role("option", name="SNE_1.jpg confirmed").count() == 1


def test_tiles_are_at_one_scale_or_say_that_they_are_not(review, synthetic, tmp_path):
    cells = []
    for name, side, resolution in ("usual", 360, 0.0986), ("large", 360, 0.2), ("tight", 180, 0.1):
        corner = (360 - side) // 2
        image = Image.open(synthetic / "images/MO_5.jpg").crop([corner] * 2 + [corner + side] * 2)
        image.save(path := tmp_path / f"{name}.png", compress_level=len(cells))
        cells.append(Cell(str(path), label=5, resolution=resolution))
    (tmp_path / "a.xml").write_bytes(native_xml(cells))
    r = review("a.xml", "--labels")
    assert ["shrunk to" in text for text in r.tiles(5).all_text_contents()] == [False, True, False]
    usual, _, tight = (image.bounding_box()["width"] for image in r.tiles(5).locator("img").all())
    assert tight / usual == pytest.approx(18 / 24, abs=0.01)


def test_slides_and_cells_are_told_apart(review, synthetic, tmp_path):
    for patient in "Patient_01", "Patient_02":
        for number in "007", "012":
            folder = tmp_path / "x" / patient / f"2020-01-{patient[-2:]}/Unsigned slides"
            put_image(folder / f"10027_{number}.jpg", synthetic)
    r = review("x", "--labels")
    assert r.text("#slide-name") == "Patient_01 · 2020-01-01"
    assert "Patient" not in r.text("#slide-about")
    assert r.page.locator(".caption").all_text_contents() == ["007", "012"]
    assert r.text("#review strong") == "Needs review"
    r.press("ArrowRight", "x", "x")
    assert r.text("#review strong") == "Reviewed, with findings"
    assert "blasts: 2" in r.differential()[1]
    marks = [text.rpartition(" · ")[2] for text in r.page.locator("option").all_text_contents()]
    assert marks == ["reviewed, with findings", "needs review"]


def test_long_names_are_shown_whole(review, synthetic, tmp_path):
    names = [f"large cell with coarse granules and a folded nucleus, {kind}" for kind in "AB"]
    slide = write_slide(tmp_path / "a.xml", synthetic, dict.fromkeys(names, 2))
    r = review(slide, "--labels", size={"width": 853, "height": 480})
    r.press("ArrowRight", "x", ".")
    cut = r.page.locator(".line th, .gallery h2, .caption span, #menu span").evaluate_all(
        """all => all.filter(node => node.textContent.includes("folded"))
                     .map(node => node.scrollWidth > node.clientWidth)"""
    )
    assert cut == [False] * 7


def test_a_selection_survives_enlarging_and_a_click_on_a_corner(two_slides):
    r = two_slides
    r.tiles(1).first.click()
    r.tiles(2).first.locator(".tick").click(modifiers=["Control"])
    assert (selected(r), r.reviewed()) == ([1, 4], 0)
    r.press("Space", "ArrowLeft")
    assert r.text("#enlarged h2") == "segmented neutrophil"
    r.press("Space")
    assert selected(r) == [1, 4]


def test_the_keyboard_reaches_everything_and_comes_back(two_slides):
    r = two_slides
    r.page.focus("#panel")
    r.press("Tab", "Tab")  # past the gallery's button
    assert selected(r) == [0]
    r.press("Tab", "Tab")
    assert selected(r) == [1]
    r.press("j", "j", "k")
    assert selected(r) == [4]
    r.page.focus("#slides")
    r.press("Escape", "x")
    assert r.sizes()[11] == 1
    for opener in ".", "?":
        r.press(opener)
        with r.page.expect_download():
            r.press("Control+s")
        assert r.sees("#saved")


def test_printing_gives_the_differential_even_while_a_cell_is_enlarged(two_slides):
    r = two_slides
    r.press("ArrowRight", "Space")
    r.page.emulate_media(media="print")
    assert (r.page.is_visible("#differential"), r.page.is_visible("#enlarged")) == (True, False)


def test_axe_finds_no_fault(review, predicted):
    axe = Axe()
    r = review(*predicted, size={"width": 853, "height": 480})
    assert ["blast", "not assessed"] in r.differential()[0]
    for keys in (
        ["ArrowRight", "Enter", "x", "Control+s"],
        ["Space"],
        ["Escape", "."],
        ["Escape", "?"],
    ):
        r.press(*keys)
        r.page.evaluate("document.getAnimations().forEach(each => each.finish())")
        assert [fault["id"] for fault in axe.run(r.page).response["violations"]] == []
