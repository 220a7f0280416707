"""The review page decides no cell that its reviewer has not been shown."""

import pytest
from exports import write_slide

pytest_plugins = ["browsing"]

SMALL = {"width": 853, "height": 480}  # 1280 × 720 at 150%
SELECTED = ".tile[aria-selected='true']"


@pytest.fixture
def slide(synthetic, tmp_path):
    """The arguments for a slide with so many cells of each class."""
    return lambda mixture: (write_slide(tmp_path / "a.xml", synthetic, mixture), "--labels")


@pytest.fixture
def three_slides(synthetic, tmp_path):
    mixtures = {"A": {1: 2}, "B": {2: 3}, "C": {4: 4}}
    paths = [write_slide(tmp_path / f"{n}.xml", synthetic, m, n) for n, m in mixtures.items()]
    for shift, path in enumerate(paths):  # other boxes, so other cells
        path.write_text(path.read_text().replace('width="160"', f'width="16{shift}"'))
    return *paths, "--labels"


def confirmed(r, number):
    return r.gallery(number).locator(".confirmed").count()


def test_gallery_keys_act_on_the_gallery_in_view(review, slide):
    r = review(*slide({0: 20, 11: 10, 1: 14}), size=SMALL)
    r.tiles(0).first.click()
    r.page.click(".line[data-target='11']")
    r.press("Shift+Enter")
    assert (confirmed(r, 0), confirmed(r, 11), r.reviewed()) == (0, 10, 10)

    r.tiles(0).first.click()
    r.scroll_to_end()
    r.press("Control+a")
    assert r.selected().count() == r.gallery(1).locator(SELECTED).count() == 14
    r.tiles(0).first.click()
    r.press("Space", "Shift+Enter", "Escape")  # the gallery is hidden
    assert r.reviewed() == 10
    r.scroll_to_end()
    r.press("Shift+Enter")
    assert (confirmed(r, 0), confirmed(r, 1)) == (0, 14)


def test_a_selection_out_of_view_is_shown_before_it_is_decided(review, slide):
    r = review(*slide({1: 30}), size=SMALL)
    r.tiles(1).first.click()
    for key in "Enter", "x":
        r.scroll_to_end()
        r.press(key)
        assert r.reviewed() == 0
        assert r.sees(SELECTED)
        assert "Nothing decided" in r.text("#last")
    r.press("x")
    assert r.sizes() == {11: 1, 1: 29}


def test_a_double_click_is_one_decision(review, slide):
    r = review(*slide({1: 12}))
    r.tiles(1).first.click()
    r.page.dblclick("footer [data-action=confirm]")
    assert r.reviewed() == 1
    r.press("Space")
    r.page.dblclick("#enlarged [data-action=confirm]")
    r.page.dblclick("#enlarged [data-moves='2']")
    assert (r.reviewed(), r.sizes()) == (3, {1: 11, 2: 1})
    r.press("Escape", ".")
    r.page.dblclick("#menu [data-moves='1']")  # over a tile
    assert (r.reviewed(), r.page.locator("dialog[open]").count()) == (4, 0)


def test_keeping_labels_and_resetting_leave_other_slides_alone(review, three_slides, tmp_path):
    r = review(*three_slides)
    r.save(tmp_path / "first.xml")
    assert "leaves out 9 labels" in r.text("#saved")
    assert "the 2 on this slide" in r.text("#keep-labels")
    cells = r.save(tmp_path / "second.xml", "#keep-labels")
    assert [cell.slide for cell in cells if cell.label] == ["A", "A"]

    r.press("]", "ArrowRight", "Enter")
    for r.agrees, left in (False, 1), (True, 0):
        r.press("?")
        r.page.click("#start-over")
        assert r.reviewed() == left
    assert r.questions == ["Reset 1 reviewed cell of B?"] * 2
    r.press("[")
    assert r.reviewed() == 2


def test_the_enlarged_view_decides_only_the_cell_that_it_shows(review, slide):
    r = review(*slide({1: 10, 2: 1}))
    r.press("ArrowRight", "Control+a", "m")
    r.tiles(2).click()
    r.press("Space", "Control+z")
    assert "1 of 10 selected" in r.text("#enlarged-about")
    r.press("x")
    assert r.sizes() == {11: 1, 1: 9, 2: 1}
    assert "1 of 9 selected" in r.text("#enlarged-about")


def test_a_small_window_shows_what_the_keys_act_on(review, synthetic, tmp_path):
    write_slide(tmp_path / "a.xml", synthetic, {1: 21}, "A")
    write_slide(tmp_path / "b.xml", synthetic, {1: 1}, "B")
    r = review("a.xml", "b.xml", "--labels", size=SMALL)
    for key in ["ArrowDown"] * 6 + ["ArrowUp"] * 2 + ["ArrowDown"] * 2 + ["Control+s"]:
        r.press(key)
        assert r.sees(SELECTED)
    assert r.sees("#saved")
    r.press("ArrowUp", "Space")
    assert r.sees("#enlarged .view")
    r.page.click("#enlarged [data-moves='0']")  # the last, which has to be scrolled to
    assert r.sees("#enlarged .view")
    r.press("Escape")
    r.page.locator("#method").scroll_into_view_if_needed()
    r.press("]")
    assert r.sees("#slide-name")
    assert r.text("#slide-name") == "B"


def test_the_footer_and_a_reopened_page_keep_to_their_slide(review, three_slides):
    r = review(*three_slides)
    r.press("ArrowRight", "x")
    assert r.text("#last") == "Moved 1 cell to blast"
    r.press("]")
    assert r.text("#last") == ""
    r.page.close()
    assert review().text("#slide-name") == "B"
