"""The review page, in a browser: the usual path."""

import os
import random
import shutil
from collections import Counter

from exports import counted, put_image, write_slide

from cellmorph_cli.cells.classes import TABLE, parse_class
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.report.counting.differential import differential, make_scheme, tenths
from cellmorph_cli.report.counting.thresholds import Thresholds

pytest_plugins = ["browsing"]


def as_printed(run, *arguments):
    """The table of `count`, in the form of `Review.differential`."""
    lines = run("count", *arguments, "-j", 1).stdout.splitlines()
    reasons = [line.removeprefix("needs review: ") for line in lines if "needs review:" in line]
    body = lines[1 + len(reasons) : next(i for i, s in enumerate(lines) if s.startswith("Counted"))]
    rows = [[part.strip() for part in line.split("  ") if part] for line in body]
    rows = [row for row in rows if row and row[0] not in ("count", "white cells")]
    return [[row[0], *(value.replace("-", "–") for value in row[1:])] for row in rows], reasons


def test_the_page_agrees_with_count_before_and_after_a_review(review, run, predicted, tmp_path):
    r = review(*predicted)
    assert r.differential() == as_printed(run, *predicted)
    assert ["blast", "not assessed"] in r.differential()[0]
    r.tiles(4).first.click()
    r.press("x", "u", "n", "r")
    assert "blasts: 1" in r.differential()[1]
    assert "the model does not know blasts" in r.differential()[1]
    for number in (1, 2, 3, 5):
        r.gallery(number).get_by_text("Confirm all").click()
    r.save(tmp_path / "Downloads/review.xml")
    assert r.differential() == as_printed(run, "Downloads", "--labels")
    assert r.sizes() == {0: 1, 11: 1, 102: 1, 1: 4, 30: 1, 2: 4, 3: 4, 5: 4}


def test_the_arithmetic_agrees_on_random_counts(review, synthetic, tmp_path):
    r = review(write_slide(tmp_path / "a.xml", synthetic, {1: 1}), "--labels")
    own = {5001: "Sézary cell", 5002: "dirt #2"}
    rng, numbers = random.Random(0), [-2, -1, *(entry.number for entry in TABLE), *own]
    for most in [1, 2, 8, 30, 3000] * 6:
        counts = Counter({n: rng.randint(0, most) for n in rng.sample(numbers, rng.randint(0, 9))})
        nameable = rng.choice([None, rng.sample(numbers[3:], 8)])
        scheme = make_scheme(own, nameable, Thresholds(immature=rng.choice([0, 2.5])), [5001])
        plain = scheme._asdict() | {
            key: [each._asdict() for each in getattr(scheme, key)] for key in ("lines", "rules")
        }
        found = r.page.evaluate(
            """([counts, scheme]) => {
                const { figures, review } = differential(new Map(counts), scheme);
                const shown = (f) => f.per100 === null ? [] : [f.per100, ...f.limits ?? []];
                return [figures.map((f) => [f.cells, ...shown(f).map(tenths)]), review];
            }""",
            [list(counts.items()), plain],
        )
        wanted = differential(counts, scheme)
        figures = [
            [f.cells, *(tenths(v) for v in (f.per_100, *(f.limits or ())) if v is not None)]
            for f in wanted.figures
        ]
        assert found == [figures, wanted.review]


def test_keyboard_undo_and_reload(review, predicted):
    r = review(*predicted)
    shown = [int(text.split("%")[0][-2:]) for text in r.tiles(1).all_text_contents()]
    assert shown == sorted(shown)
    r.press("ArrowRight", "Enter", "Shift+ArrowRight", "b", "ArrowDown", "Shift+Enter")
    assert (r.reviewed(), r.sizes()[6]) == (3, 2)  # the bands were decided already
    r.press("ArrowRight", "Control+a", "Enter")
    assert r.reviewed() == 7
    r.page.reload()
    assert (r.reviewed(), r.sizes()[6]) == (7, 2)
    r.press("Control+z", "Control+z")
    assert (r.reviewed(), r.sizes()[1]) == (1, 4)
    r.press("Control+Shift+z")
    assert r.sizes()[6] == 2
    r.press("Backspace")
    assert (r.reviewed(), r.sizes()[1]) == (1, 4)

    r.press("Space")
    assert r.page.is_visible("#enlarged img")
    assert not r.page.is_visible("#enlarged .nucleus")
    r.press("o")
    assert r.page.is_visible("#enlarged .nucleus")
    r.press("m", "Escape", ".", "ArrowDown", "Enter")
    assert (r.sizes()[5], r.sizes()[6], r.page.locator("dialog[open]").count()) == (5, 1, 0)


def test_mouse_and_what_is_saved(review, run, predicted, tmp_path):
    r = review(*predicted, "--class", "Sézary cell")
    r.tiles(1).first.locator(".tick").click()
    r.tiles(2).first.click()
    r.tiles(2).last.click(modifiers=["Control"])
    r.tiles(2).last.drag_to(r.page.locator(".line[data-target='24']"))
    r.tiles(3).first.drag_to(r.tiles(3).last)  # decides nothing
    r.tiles(3).first.drag_to(r.tiles(4).last)
    r.tiles(5).first.click(button="right")
    r.page.locator("#menu").get_by_text("Sézary cell").click()
    r.tiles(1).last.dblclick()
    r.page.locator("#enlarged").get_by_text("Band neutrophil").click()
    r.page.locator("#enlarged").get_by_text("Close").click()
    r.page.click("#undo")
    cells = r.save(tmp_path / "Downloads/review (1).xml")
    assert Counter(cell.name for cell in cells) == {
        None: 15, "segmented neutrophil": 1, "smudge cell": 2, "lymphocyte": 1, "Sézary cell": 1,
    }  # fmt: skip
    smudged = [os.path.basename(cell.image)[:2] for cell in cells if cell.label == 24]
    assert smudged == ["EO", "EO"]
    original = Databases([predicted[0]]).cells()
    assert [c._replace(label=None, name=None, database=None) for c in cells] == [
        c._replace(database=None) for c in original
    ]
    assert (tmp_path / "Downloads/review (1).xml").read_text().count(" guess=") == 20


def test_labels_come_first_and_are_saved_only_if_confirmed(
    review, synthetic, synthetic_model, tmp_path
):
    write_slide(tmp_path / "a.xml", synthetic, {1: 1, 30: 1, 5: 1, None: 1})
    r = review("a.xml", "-l", synthetic_model)
    assert r.sizes() == {1: 2, 30: 1, 5: 1}
    assert "? segmented neutrophil" in r.tiles(5).text_content()
    assert "labelled" in r.tiles(30).text_content()
    assert [cell.label for cell in r.save(tmp_path / "b.xml")] == [None] * 4
    assert "leaves out 3 labels" in r.page.text_content("#saved")
    assert [cell.label for cell in r.save(tmp_path / "c.xml", "#keep-labels")] == [1, 30, 5, None]


def test_odd_names_and_a_review_saved_into_its_export(review, run, synthetic, tmp_path):
    markup = "<!--<script><img src=x onerror=alert(1)>$style'\"&amp;"
    odd = os.fsdecode(b"\xff\x01\\\n") + markup
    for patient in (odd, "P2"):
        signed = tmp_path / "x" / patient / "Signed slides"
        put_image(signed / f"Monocytes/MO_1{odd}.jpg", synthetic)
        put_image(signed / markup / "2.jpg", synthetic)
    (signed / "Monocytes/MO_3.jpg").write_bytes(b"no image")
    write_slide(tmp_path / "a.xml", synthetic, {"</script>": 1}, "</script><b>")
    r = review("x", "a.xml", "--labels", code=3)
    own = parse_class(markup).number
    assert r.gallery(own).locator("h2").text_content() == markup
    assert ["skipped image", "1", "100.0"] in r.differential()[0]
    r.press("]")
    assert markup in r.page.text_content("#slide-name")
    r.press("ArrowRight", "Enter", "e", "]")
    r.page.reload()
    assert r.page.text_content("#slide-name") == "</script><b>"
    r.press("Control+z")
    assert markup in r.page.text_content("#slide-name")
    r.press("Control+y")
    assert r.page.locator("b, img:not(.picture)").count() == 0

    cells = r.save(tmp_path / "Downloads/review.xml")
    assert [cell.label for cell in cells if cell.label] == [own, 2]
    assert all(odd in cell.image for cell in cells if cell.label)
    shutil.copy(tmp_path / "Downloads/review.xml", tmp_path / "x/P2/Signed slides")
    slides = counted(run, "x", "--labels", code=3)
    assert sorted((s["white_cells"], s["counts"]["2"], s["counts"]["5"]) for s in slides) == [
        (0, 0, 0), (1, 0, 1), (1, 1, 0),
    ]  # fmt: skip


def test_a_large_page_draws_only_what_is_near_the_view(review, synthetic, tmp_path):
    r = review(write_slide(tmp_path / "a.xml", synthetic, {1: 500, 5: 1}), "--labels")
    r.tiles(1).first.locator("img").wait_for()
    assert r.page.locator(".tile img").count() < 200
    r.page.click(".line[data-target='5']")
    r.tiles(5).locator("img").wait_for()
    assert r.sees(".gallery[data-target='5'] img")
