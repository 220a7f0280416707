"""Mitosis detection, on drawn tiles: pale oval nuclei, dark round ones, and ragged mitoses."""

import json
import shutil

import numpy as np
import pytest
from lxml import etree
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage, stats
from sklearn.metrics import cohen_kappa_score

from cellmorph_cli.cells.cell import Cell
from cellmorph_cli.cells.databases import Databases
from cellmorph_cli.cells.formats.labelme import Outline, rectangle
from cellmorph_cli.cells.truth import Truth
from cellmorph_cli.descriptors.tissue import blob_intensity, blob_shape, blob_texture
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.tissue import zone_moments, zones
from cellmorph_cli.jobs import mitoses
from cellmorph_cli.jobs.prediction import Prediction
from cellmorph_cli.recipes.presets.mitosis import BACKGROUND, MITOSIS
from cellmorph_cli.segmentation.blobs import cut, find_boxes, measure_resolution

DESCRIPTORS = blob_shape, blob_intensity, blob_texture
PINNED = (0.8197, 1.5944), (-0.2911, 2.1079), (1.1344, 1.0389)  # mean and deviation of each
SIDE, DARK = 256, (35, 15, 70)


def draw_tile(seed):
    """The image, and the centre of its one mitosis."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (SIDE, SIDE), (200, 130, 190))
    pen = ImageDraw.Draw(image)
    places = rng.permutation(list(np.ndindex(4, 4))) * 58 + 40 + rng.integers(-6, 7, (16, 2))
    for k, (x, y) in enumerate(places[1:]):
        a, b = rng.uniform(9, 12, 2) if k < 3 else rng.uniform(12, 18, 2)
        pen.ellipse((x - a, y - b, x + a, y + b), DARK if k < 3 else (120, 80, 160))
    x, y = places[0].tolist()
    pen.ellipse((x - 6, y - 6, x + 6, y + 6), DARK)
    for angle in np.linspace(0, 2 * np.pi, 7)[1:] + rng.normal(0, 0.2, 6):
        pen.line((x, y, x + 15 * np.cos(angle), y + 15 * np.sin(angle)), DARK, 4)
    return image.filter(ImageFilter.GaussianBlur(0.8)), (x, y)


def write_tiles(folder, seeds):
    folder.mkdir()
    for seed in seeds:
        image, (x, y) = draw_tile(seed)
        image.save(folder / f"{seed}.png")
        shapes = [{"label": "Mitosis", "points": rectangle(x - 20, y - 20, x + 20, y + 20)}]
        document = {"shapes": shapes, "imagePath": f".\\{seed}.png"}
        (folder / f"{seed}.json").write_text(json.dumps(document))
    return folder


def box_at(boxes, x, y):
    [box] = [box for box in boxes if Outline("", rectangle(*box.corners)).holds(x, y)]
    return box


def cells_of(result):
    return list(etree.fromstring(result.stdout_bytes))


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    return write_tiles(tmp_path_factory.mktemp("tiles") / "train", range(12))


@pytest.fixture
def model(run, tiles, tmp_path):
    result = run("detect", "--preset", "mitosis", "--truth", tiles, "-j", 1)
    (tmp_path / "candidates.xml").write_bytes(result.stdout_bytes)
    run("cellfeatures", "candidates.xml", "--preset", "mitosis", "-j", 1)
    figures = json.loads(run("train", "-o", "mitosis.model", "--json", "-j", 1).stdout)
    assert figures["classes"] == sorted([MITOSIS.number, BACKGROUND.number])
    assert figures["threshold"]["class"] == MITOSIS.number
    return "mitosis.model"


def test_candidates_are_the_dark_blobs_once_each():
    image, (x, y) = draw_tile(0)
    boxes = find_boxes(image, None)
    assert len(boxes) == 4
    assert box_at(boxes, x, y)[2:] == pytest.approx((27, 27), abs=6)


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (100, 100)])
@pytest.mark.parametrize("colour", ["white", "black", "pink"])
def test_a_blank_tile_has_no_candidate_and_finite_features(size, colour):
    image = Image.new("RGB", size, colour)
    assert find_boxes(image, None) == []
    for descriptor in DESCRIPTORS:
        values = descriptor.describe(cut(image, None, None))
        assert len(values) == len(set(descriptor.names()))
        assert np.isfinite(values).all()


def test_a_20x_tile_is_recognised_and_boxed_in_its_own_pixels():
    image, (x, y) = draw_tile(0)
    half = image.reduce(2)
    assert (measure_resolution(image), measure_resolution(half)) == (0.25, 0.5)
    box = box_at(find_boxes(half, None), x / 2, y / 2)
    whole = cut(image, box_at(find_boxes(image, None), x, y), None)
    assert (cut(half, box, None).mask == 255).sum() == pytest.approx((whole.mask == 255).sum(), 0.2)
    assert (cut(half, box, 0.25).mask == 255).sum() < 0.4 * (whole.mask == 255).sum()
    with pytest.raises(CellmorphError, match="too coarse"):
        find_boxes(half, 4)


def test_bare_glass_does_not_move_the_tones():
    image, _ = draw_tile(0)
    wide = Image.new("RGB", (3 * SIDE, SIDE), "white")
    wide.paste(image)
    tones, expected = (cut(each, Box(9, 9, 9, 9), None).tones for each in (wide, image))
    assert [*tones.dark, *tones.contrast] == pytest.approx(
        [*expected.dark, *expected.contrast], abs=1
    )


def test_features_ignore_a_quarter_turn_and_keep_their_values():
    image, (x, y) = draw_tile(0)
    patch = cut(image, Box(x - 15, y - 15, 31, 31), None)
    turned = cut(image.rotate(90), Box(y - 15, SIDE - 16 - x, 31, 31), None)
    for descriptor, pinned in zip(DESCRIPTORS, PINNED, strict=True):
        values = descriptor.describe(patch)
        assert descriptor.describe(turned) == pytest.approx(values, abs=0.02)
        assert [values.mean(), values.std()] == pytest.approx(pinned, rel=0.01)


def test_zone_moments_match_their_twin():
    image, (x, y) = draw_tile(1)
    patch = cut(image, Box(x - 15, y - 15, 31, 31), None)
    planes = np.random.default_rng(0).gamma(2, size=(2, *patch.mask.shape)).astype(np.float32)
    twin = [
        [[moment(plane[zone]) for plane in planes] for zone in zones(patch)]
        for moment in (np.mean, np.std, stats.skew)
    ]
    assert zone_moments(patch, planes) == pytest.approx(np.array(twin), abs=1e-3)


def test_invariants_match_their_twin():
    plane = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(9, 12)), 1)
    maps = blob_texture.invariants(plane.astype(np.float32))
    for row, column in np.ndindex(7, 10):
        p = plane[row : row + 3, column : column + 3]
        gradient = np.array([p[1, 2] - p[1, 0], p[2, 1] - p[0, 1]]) / 2
        xy = (p[2, 2] + p[0, 0] - p[0, 2] - p[2, 0]) / 4
        hessian = np.array([[p[1] @ [1, -2, 1], xy], [xy, p[:, 1] @ [1, -2, 1]]])
        low, high = np.linalg.eigvalsh(hessian)
        w = gradient / np.linalg.norm(gradient)
        v = np.array([-w[1], w[0]])
        twin = [gradient @ w, high, -low, v @ hessian @ v, -v @ hessian @ v, abs(v @ hessian @ w)]
        assert maps[:, row + 1, column + 1] == pytest.approx(np.maximum(twin, 0), abs=1e-4)


def candidate(x):
    return Cell("a", Box(x - 5, 0, 10, 10), content="a")


def test_a_mitosis_is_hit_once_and_one_without_a_candidate_is_missed():
    outlines = [Outline("", rectangle(x, 0, x + 50, 10)) for x in (0, 100, 200)]
    image = Cell("a", content="a")
    cells = [candidate(x) for x in (10, 40, 110, 300, 400, 500, 600)]
    detected = [cells[0], cells[1], cells[3], cells[4]]
    figures = mitoses.score([image], cells, detected, Truth([image], {"a": outlines})).figures()
    kappa = cohen_kappa_score([1, 1, 1, 0, 0, 0, 0, 0], [1, 0, 0, 1, 1, 1, 0, 0])
    keys = "coverage", "precision", "recall", "f_measure", "kappa"
    assert [figures[key] for key in keys] == pytest.approx([2 / 3, 1 / 4, 1 / 3, 2 / 7, kappa])


def test_abstention_costs_no_detection_and_halves_count_once():
    found = [
        Prediction(candidate(x), 0, "unidentified", kind.number, confidence)
        for x, kind, confidence in [
            (10, MITOSIS, 0.6), (22, MITOSIS, 0.7), (60, MITOSIS, 0.5), (90, BACKGROUND, 0.9),
        ]
    ]  # fmt: skip
    assert mitoses.detections(found) == found[1:3]


def test_from_outlines_to_detections_and_their_score(run, model, tiles, tmp_path):
    write_tiles(tmp_path / "test", range(20, 24))
    found = cells_of(run("detect", "--preset", "mitosis", "-l", model, "test"))
    assert [(cell.get("guess"), cell.get("class")) for cell in found] == [("mitosis", None)] * 4
    for seed, cell in enumerate(found, 20):
        box_at([Box(*map(int, cell[0].attrib.values()))], *draw_tile(seed)[1])

    figures = json.loads(run("detect", "-l", model, "--truth", "test", "--json").stdout)
    assert (figures["mitoses"], figures["f_measure"], figures["kappa"]) == (4, 1, 1)
    assert figures["trained_on"] == 0
    result = run("detect", "-l", model, "--truth", tiles, "--truth", "test", tiles / "3.png")
    assert "trained on 1 of these" in result.stderr
    assert result.stdout.split()[:2] == ["images", "1"]
    assert "Cohen's kappa" in result.stdout

    shutil.copy(tmp_path / "test/20.png", tmp_path / "test/broken.png")
    (tmp_path / "test/broken.json").write_text('{"shapes": [')
    result = run("detect", "-l", model, "--truth", "test", "--json", code=3)
    assert "broken.json: broken JSON" in result.stderr
    assert json.loads(result.stdout) == figures
    assert "for tissue" in run("detect", "--preset", "blood", "-l", model, "test", code=1).stderr


def test_any_learner_and_varied_copies_get_a_threshold(run, model):
    run("cellfeatures", "candidates.xml", "--preset", "mitosis", "--augment", 1, "-o", "v", "-j", 1)
    options = "--data", "v", "--learner", "elm", "--set", "sought_weight=2", "--json", "-j", 1
    figures = json.loads(run("train", "-f", 2, "-o", "elm.model", *options).stdout)
    assert figures["threshold"]["class"] == MITOSIS.number
    assert figures["error"] < 0.1


def test_every_way_to_name_the_truth_gives_the_same_candidates(run, tmp_path):
    folder = write_tiles(tmp_path / "tiles", range(3))

    def candidates(*truth, input=None):
        return run("detect", "--preset", "mitosis", "-j", 1, "--truth", *truth, input=input).stdout

    expected = candidates(folder)
    assert expected.count('class="mitosis"') == 3
    assert expected.count('class="background"') >= 3
    for pattern in ("*", "*.json", "*.png"):
        paths = sorted(map(str, folder.glob(pattern)))
        assert candidates(*paths) == expected
        assert candidates(folder, *paths) == expected
        assert candidates("-", input="\r\n".join(paths)) == expected
    (folder / "candidates.xml").write_text(expected)
    assert candidates(folder / "candidates.xml") == expected
    assert candidates(folder) == expected


def test_output_into_the_searched_folder_does_not_hide_it(tmp_path, monkeypatch):
    folder = write_tiles(tmp_path / "tiles", range(2))
    with open(folder / "found.xml", "w") as output, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", output)
        assert len(Databases([folder]).cells()) == 2


def test_a_tile_that_nobody_described_is_not_background(run, tmp_path):
    folder = write_tiles(tmp_path / "tiles", range(2))
    (folder / "1.json").unlink()
    for images in ([], [folder]):
        result = run("detect", "--preset", "mitosis", "--truth", folder, *images)
        assert {cell.get("image") for cell in cells_of(result)} == {str(folder / "0.png")}
        assert "1.png: not described" in result.stderr
    result = run("detect", "--preset", "mitosis", "--truth", folder, folder / "1.png", code=1)
    assert "none of these" in result.stderr


def test_white_cells_take_the_class_of_their_box(run, synthetic):
    image = etree.parse(synthetic / "cells.xml").find("cell")
    result = run("detect", "--truth", synthetic / "cells.xml", synthetic / image.get("image"))
    assert [cell.get("class") for cell in cells_of(result)] == [image.get("class")]


def test_what_cannot_work_is_refused(run, tiles, synthetic_model):
    run("detect", "--preset", "mitosis", code=2)
    run("detect", "--json", tiles, code=2)
    run("detect", "-l", synthetic_model, "--truth", tiles, code=2)
    result = run("detect", "--preset", "mitosis", "-l", synthetic_model, tiles, code=1)
    assert "no class 'mitosis'" in result.stderr
    result = run("detect", "--preset", "mitosis", "--truth", "lost", code=1)
    assert "lost: No such file" in result.stderr
