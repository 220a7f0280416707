"""`cellmorph verify`, and its statistics against established packages."""

import json
from pathlib import Path

import numpy as np
import pytest
from exports import counted
from lxml import html
from scipy import stats
from sklearn.metrics import cohen_kappa_score, precision_score, recall_score

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.classes import GROUP_OF, TABLE
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.xml_writing import native_xml
from cellmorph_cli.jobs.prediction import Prediction
from cellmorph_cli.report.counting.differential import make_scheme
from cellmorph_cli.report.counting.slides import Finding, Slide
from cellmorph_cli.report.counting.thresholds import Thresholds
from cellmorph_cli.report.verification.by_cell import Compared
from cellmorph_cli.report.verification.by_slide import slide_figures
from cellmorph_cli.report.verification.method_comparison import bland_altman, passing_bablok
from cellmorph_cli.report.verification.resampling import Bootstrap

pytest_plugins = ["browsing"]

NAMES = {entry.number: entry.name for entry in TABLE}
HOSTILE = "<img src=x onerror=alert(1)>"


def findings(labels, called, patients=None):
    for place, (label, verdict) in enumerate(zip(labels, called, strict=True)):
        patient = None if patients is None else str(patients[place])
        cell = Cell("", label=int(label), patient=patient, content=str(place))
        yield Finding(cell, Prediction(cell, int(verdict), "", int(verdict), 1.0))


def compared(labels, called, patients=None):
    return Compared(list(findings(labels, called, patients)), NAMES, set(called), GROUP_OF)


def test_the_figures_by_cell_are_scikit_learns():
    rng = np.random.default_rng(0)
    labels = rng.choice([1, 6, 30, 4, 5, 11, 24], 600)
    called = np.where(rng.random(600) < 0.7, labels, rng.choice([0, 1, 5], 600))
    called[called == 24] = 11
    figures = compared(labels, called, rng.integers(12, size=600)).figures()
    truth, given = ([GROUP_OF.get(n, n) for n in each] for each in (labels, called))
    assert figures["kappa"] == pytest.approx(cohen_kappa_score(truth, given))
    assert figures["agreement"] == pytest.approx(np.mean(np.equal(truth, given)))
    assert figures["unidentified"] == pytest.approx(np.mean(called == 0))
    entries = {entry["class"]: entry for entry in figures["per_class"]}
    for number in 30, 31, 5, 11:
        is_it, is_called = np.equal(truth, number), np.equal(given, number)
        assert [entries[number][k] for k in ("sensitivity", "specificity", "precision")] == [
            pytest.approx(recall_score(is_it, is_called)),
            pytest.approx(recall_score(~is_it, ~is_called)),
            pytest.approx(precision_score(is_it, is_called)),
        ]
    assert (entries[24]["assessed"], entries[24]["called"][0]["name"]) == (False, "blast")
    band = next(entry for entry in figures["per_member"] if entry["class"] == 1)
    assert band["precision"] == pytest.approx(np.mean(labels[(called == 1) & (labels != 30)] == 1))


def test_intervals_cover_the_truth_although_patients_differ():
    rng, patients = np.random.default_rng(1), np.repeat(np.arange(12), 100)
    bootstrap, covered, naive = Bootstrap.of(list(map(str, patients))), 0, 0
    for _ in range(300):
        right = rng.random(1200) < rng.beta(7, 3, 12)[patients]
        _, low, high = bootstrap.share(right)
        covered += low <= 0.7 <= high
        low, high = stats.binomtest(right.sum(), 1200).proportion_ci()
        naive += low <= 0.7 <= high
    assert naive / 300 < 0.7 and 0.91 < covered / 300 < 0.99


def test_a_few_cells_that_are_all_right_prove_little():
    exact = stats.binomtest(3, 3).proportion_ci()
    assert Bootstrap.of("abc").share(np.ones(3, bool)) == pytest.approx((1, exact.low, 1))


def test_a_small_steady_gain_shows_in_the_paired_difference():
    patients, labels = np.repeat(np.arange(10), 100), np.full(1000, 5)
    before = np.where(np.arange(1000) % 100 < 20 + 7 * patients, 5, 0)
    after = np.where(np.arange(1000) % 100 < 22 + 7 * patients, 5, 0)
    change = compared(labels, after, patients).minus(compared(labels, before, patients))
    assert change["agreement"] == pytest.approx(0.02)
    assert 0.01 < change["agreement_low"] < 0.02 < change["agreement_high"] < 0.03


def test_passing_bablok_is_theil_sen_where_no_slope_is_below_minus_one():
    x = np.arange(30.0)
    y = 3 + 1.2 * x + np.random.default_rng(0).uniform(-1, 1, 30)
    (slope, intercept), oracle = passing_bablok(x, y), stats.theilslopes(y, x, method="joint")
    assert (slope.value, intercept.value) == pytest.approx(oracle[:2])
    assert slope[1:] == pytest.approx(oracle[2:], abs=0.002)  # the two round a rank differently


def test_passing_bablok_treats_both_methods_alike():
    """Which Theil and Sen's line does not. With an odd number of slopes it holds exactly."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 20, 31) + rng.normal(0, 4, (2, 31))
    slope, inverse = passing_bablok(x, y)[0], passing_bablok(y, x)[0]
    assert slope == pytest.approx((1 / inverse.value, 1 / inverse.high, 1 / inverse.low))
    assert stats.theilslopes(y, x).slope != pytest.approx(slope.value, abs=0.1)
    assert passing_bablok(np.zeros(5), np.arange(5.0))[0].value is None


def test_limits_of_agreement():
    x, y = np.random.default_rng(0).normal(size=(2, 20))
    limits = stats.norm.interval(0.95, np.mean(y - x), stats.tstd(y - x))
    assert bland_altman(x, y) == pytest.approx((np.mean(y - x), *limits))


def test_slides_are_compared_by_line_and_by_reason():
    def slide(name, blasts, found, unidentified=0):
        labels = [11] * blasts + [1] * (100 - blasts)
        called = [11] * found + [1] * (100 - found - unidentified) + [0] * unidentified
        return Slide(name, list(findings(labels, called)), 0)

    slides = [slide("a", 0, 0), slide("b", 2, 0), slide("c", 2, 0, 10), slide("d", 50, 30)]
    figures = slide_figures(slides, make_scheme({}, [1, 11], Thresholds()))
    line = next(line for line in figures["per_line"] if line["class"] == 11)
    assert (line["by_labels"], line["by_model"], line["bias"]) == ([0, 2, 2, 50], [0, 0, 0, 30], -6)
    assert line["correlation"] == pytest.approx(stats.pearsonr([0, 2, 2, 50], [0, 0, 0, 30])[0])
    assert line["within_limits"] == 0.25
    blasts = figures["per_reason"][0]
    assert (blasts["sensitivity"], blasts["specificity"]) == (pytest.approx(1 / 3), 1)
    assert [(m["slide"], m["marked_otherwise"]) for m in blasts["missed"]] == [
        ("b", False), ("c", True),
    ]  # fmt: skip


@pytest.fixture
def laboratory(run, synthetic, tmp_path):
    """Four patients with five new cells each, one of them labelled blast, and one unlabelled."""
    cells = []
    for place, cell in enumerate(Databases([synthetic]).mentions()[:21]):
        copy = tmp_path / f"{HOSTILE}{place}.jpg"
        copy.write_bytes(Path(cell.image).read_bytes() + b"new to the model")
        label = {0: 11, 20: None}.get(place, cell.label)
        patient = f"P{place // 5 % 4}"
        cells.append(cell._replace(image=str(copy), label=label, patient=patient, slide=patient))
    Path("lab.xml").write_bytes(native_xml(cells))
    run("cellfeatures", "lab.xml", "--preset", "thesis", "-j", 1, "-o", "lab.data")


def verified(run, *arguments):
    return json.loads(
        run("verify", *arguments, "--json", "-j", 1).stdout, parse_constant=pytest.fail
    )


def test_it_scores_what_count_reports(run, laboratory, synthetic_model):
    figures = verified(run, "lab.data", "-l", synthetic_model)
    assert (figures["cells"], figures["unlabelled"], figures["groups"]) == (20, 1, 4)
    assert figures["agreement"] == 0.95
    slides = counted(run, "lab.xml", "-l", synthetic_model, "--except", "class=unlabelled")
    line = next(line for line in figures["per_line"] if line["class"] == 5)
    assert line["by_model"] == [100 * s["counts"]["5"] / s["white_cells"] for s in slides]
    from_images = verified(run, "lab.xml", "-l", synthetic_model)
    assert from_images["data"].pop("paths") != figures["data"].pop("paths")
    assert from_images == figures
    blast = next(entry for entry in figures["per_class"] if entry["class"] == 11)
    text = run("verify", "lab.data", "-l", synthetic_model).stdout
    assert f"Not assessed, blast: called {blast['called'][0]['name']} 1" in text
    assert "Missed, blasts: P0" in text


def test_cells_that_a_model_was_trained_on_are_kept_apart(run, laboratory, synthetic_model):
    run("train", "--data", "lab.data", "--only", "patient=P[12]", "-o", "a.model", "-j", 1)
    figures = verified(run, "lab.data", "-l", "a.model", "--against", synthetic_model)
    assert (figures["cells"], figures["trained_on"]["cells"], figures["slides"]) == (10, 10, 2)
    other = verified(run, "lab.data", "-l", synthetic_model, "--against", "a.model")
    assert (other["cells"], other["against"]["cells"]) == (20, 10)
    assert other["against"]["agreement"] == figures["agreement"]
    assert other["model"]["fingerprint"] != figures["model"]["fingerprint"]
    arguments = "lab.data", "-l", "a.model", "--only", "patient=P1"
    assert verified(run, *arguments)["agreement"] is None
    assert "No cell is new" in run("verify", *arguments, "-o", "a.html").stdout
    assert (
        "no labelled cell" in run("verify", "lab.data", "--only", "class=unlabelled", code=1).stderr
    )


def test_the_page_opens_a_squares_cells(
    run, laboratory, synthetic_model, browser_context, tmp_path
):
    run("verify", "lab.data", "-l", synthetic_model, "-o", "a.html", "-j", 1)
    assert not html.parse("a.html").xpath("//*[@onerror]")
    page = browser_context.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    shown = page.locator("#cells figure:visible")
    assert shown.count() == 1
    page.click("#confusion [data-square='5 5']")
    assert shown.locator(".label").all_inner_texts() == ["monocyte"] * 4
    shown.first.press("Enter")
    page.keyboard.press("ArrowRight")
    assert shown.nth(1).get_attribute("title") in page.inner_text("dialog")
    page.keyboard.press("Escape")
    page.click("#all-mistakes")
    assert shown.locator(".label").all_inner_texts() == ["blast"]
    page.emulate_media(media="print")
    assert (shown.count(), page.is_visible("#signature")) == (0, True)


def test_the_cells_of_a_queue_are_said_to_be_no_fair_sample(run, synthetic):
    xml = native_xml(Databases([synthetic]).mentions()[:5])
    Path("queue.xml").write_bytes(xml.replace(b"<cells>", b'<cells queue="unsure">'))
    run("cellfeatures", "queue.xml", "-j", 1)
    assert json.loads(run("verify", "queue.xml", "--json", "-j", 1).stdout)["queued"] == 5
    assert "A review queue chose 5 of these cells" in run("verify", "cellfeatures.data").stdout
    assert "a review queue chose 5 of the tested" in run("train", "-l", "builtin").stderr


def test_a_gain_that_one_patient_shows_is_not_certain():
    labels, patients = [11] * 11 + [4] * 20, [0] * 11 + [1] * 10 + [2] * 10
    before, after = ([11] * found + [4] * (31 - found) for found in (5, 6))
    change = compared(labels, after, patients).minus(compared(labels, before, patients))
    [blasts] = [entry for entry in change["per_class"] if entry["class"] == 11]
    assert blasts["sensitivity_low"] < 0 < blasts["sensitivity"] < blasts["sensitivity_high"]


def test_patients_that_a_model_has_partly_learned_are_named(run, laboratory):
    choice = "--only", "patient=P[12]", "--except", "image=*>5.jpg"
    run("train", "--data", "lab.data", *choice, "-o", "a.model", "-j", 1)
    assert verified(run, "lab.data", "-l", "a.model")["patients_trained_on"] == ["P1"]
    assert "other cells of P1, which" in run("verify", "lab.data", "-l", "a.model").stdout


def test_a_tie_on_a_few_cells_is_not_certain():
    same = compared([11, 11, 4, 4], [11, 11, 4, 4], [0, 1, 0, 1])
    change = same.minus(same)
    assert change["agreement_low"] < -0.4 < change["agreement"] == 0 < change["agreement_high"]
    assert (change["kappa"], change["kappa_low"], same.figures()["kappa_low"]) == (0, None, None)


def test_a_review_that_stopped_within_a_slide_is_said_to_be_no_fair_sample(run, synthetic):
    cells = Databases([synthetic]).mentions()[:7]
    cells = [cell._replace(slide=slide) for cell, slide in zip(cells, "AABBBCC", strict=True)]
    cells[3:] = [cell._replace(label=None) for cell in cells[3:]]  # C was never opened
    Path("plain.xml").write_bytes(xml := native_xml(cells))
    Path("review.xml").write_bytes(xml.replace(b" class=", b' review="moved" class='))
    run("cellfeatures", "review.xml", "-j", 1)
    assert [verified(run, name)["undecided"] for name in ("plain.xml", "review.xml")] == [0, 2]
    assert "A review left 2 cells" in run("verify", "cellfeatures.data").stdout
