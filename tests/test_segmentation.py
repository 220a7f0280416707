"""The blood preset's region step, its parts, and `cellmorph segment`."""

from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging.balance import background, balanced
from cellmorph_cli.imaging.box import Box
from cellmorph_cli.imaging.outlines import outlines
from cellmorph_cli.imaging.peaks import watershed
from cellmorph_cli.imaging.window import Window, resample
from cellmorph_cli.segmentation import network
from cellmorph_cli.segmentation.agreement import Agreement, agreement, compare, mean_agreement
from cellmorph_cli.segmentation.classical import otsu
from cellmorph_cli.segmentation.leukocyte import cut, image_mask, segment

RESOLUTION = 0.1
GLASS, RED, PLASM, CHROMATIN = (250, 228, 205), (215, 175, 170), (195, 165, 200), (75, 35, 125)


@cache
def smear(*centres, size=(340, 340), radius=60):
    """Cells with a nucleus of 0.6 their radius, among red cells, and the first one's true mask."""
    y, x = np.indices(size[::-1]) + 0.5
    rgb, rng = np.full((*x.shape, 3), GLASS, float), np.random.default_rng(0)
    for row in range(45, size[1], 88):
        for column in range(40, size[0], 88):
            near = np.s_[row - 44 : row + 44, max(column - 44, 0) : column + 44]
            away = np.hypot(
                x[near] - column - rng.uniform(-5, 5), y[near] - row - rng.uniform(-5, 5)
            )
            filled = (away < 37) * (1 - 0.8 * np.exp(-((away / 16) ** 2)))
            rgb[near] += filled[..., None] * np.subtract(RED, GLASS)
    grain = ndimage.gaussian_filter(rng.normal(size=x.shape), 1.5)[..., None]
    mask = np.zeros(x.shape, np.uint8)
    for cx, cy in reversed(centres):
        away = np.hypot(x - cx, y - cy) / radius
        mask = np.select([away < 0.6, away < 1], [255, 128]).astype(np.uint8)
        rgb = np.where(mask[..., None] == 128, PLASM * (1 + 0.25 * grain), rgb)
        rgb = np.where(mask[..., None] == 255, CHROMATIN * (1 + 0.6 * grain), rgb)
    rgb = ndimage.gaussian_filter(rgb, (1, 1, 0))
    return Image.fromarray(rgb.clip(0, 255).astype(np.uint8)), mask


def dice(mask, truth):
    scores = compare(mask, truth)
    return min(scores["nucleus"].dice, scores["cell"].dice)


def test_the_network_gives_the_values_that_stored_models_were_trained_on():
    rgb = np.random.default_rng(0).uniform(60, 250, (30, 41, 3)).astype(np.float32)
    planes = np.array(network.classify(rgb, np.float32(GLASS)))
    assert planes[:, 3, 37] == pytest.approx([0.482, -3.057, -1.378, -0.794, -0.041], abs=2e-3)
    assert planes[:, 22, 8] == pytest.approx([3.051, -3.099, 2.487, -4.281, -0.274], abs=2e-3)


@pytest.mark.parametrize("prominence", [0, 0.02, 0.05, 9])
def test_watershed_keeps_the_hills_that_stand_out(prominence):
    relief = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(30, 40)), 2)
    within = relief > -0.1
    labels = watershed(relief, within, prominence)
    assert ((labels > 0) == within).all()
    summits = []
    for height in relief[within & (relief == ndimage.maximum_filter(relief, 3))]:
        islands, _ = ndimage.label(within & (relief >= height - prominence), np.ones((3, 3)))
        if relief[islands == islands[relief == height]].max() == height:
            summits.append(height)
    numbers = range(1, labels.max() + 1)
    assert [relief[labels == n].max() for n in numbers] == sorted(summits, reverse=True)
    assert all(ndimage.label(labels == n, np.ones((3, 3)))[1] == 1 for n in numbers)


def test_watershed_parts_hills_at_the_valley():
    relief = np.float32([[1, 9, 3, 2, 1, 4, 3.5, 4.5, 8, 2]])
    assert watershed(relief, relief > 0, 1).tolist() == [[1, 1, 1, 1, 2, 2, 2, 2, 2, 2]]


def test_enlarging_interpolates_linearly():
    plane = np.random.default_rng(0).random((9, 12), np.float32)
    result = resample(plane, Window(10, 20, 34, 38), Window(13, 20, 33, 30), (40, 20))
    rows, columns = np.indices((20, 40)) / 4 + 0.125 - 0.5
    expected = ndimage.map_coordinates(plane, [rows, columns + 1.5], order=1, mode="nearest")
    assert result == pytest.approx(expected, abs=1e-5)


def test_reducing_averages_fine_detail_away():
    stripes = np.tile(np.float32([0, 200]), (40, 35))
    whole = Window(0, 0, 70, 40)
    assert resample(stripes, whole, whole, (9, 5)) == pytest.approx(100, abs=5)


def test_background_ignores_cells_and_glare():
    rgb = np.array(smear((170, 170))[0])
    rgb[:8] = 255
    assert background(rgb) == pytest.approx(GLASS, abs=1)
    assert balanced(np.uint8([[[100, 50, 250]]]), np.float32([200, 250, 200])).tolist() == [
        [[128, 51, 255]]
    ]


def test_outlines_of_a_ring_and_of_a_region_at_the_border():
    y, x = np.indices((40, 40)) + 0.5
    ring = outlines(4 - abs(np.hypot(x - 20, y - 20) - 11), Window(100, 0, 180, 80))
    radii = sorted((np.hypot(*(polygon - (140, 40)).T) for polygon in ring), key=np.mean)
    assert radii == [pytest.approx(14, abs=0.1), pytest.approx(30, abs=0.1)]
    [full] = outlines(np.ones((3, 4)), Window(0, 0, 8, 6))
    assert [*full.min(axis=0), *full.max(axis=0)] == [0, 0, 8, 6]
    assert outlines(-np.ones((3, 4)), Window(0, 0, 8, 6)) == []


def test_agreement_of_a_worked_example():
    found, true = np.arange(10) < 4, np.arange(10) >= 1
    assert agreement(found, true) == pytest.approx((6 / 13, 3 / 4, 3 / 9))
    assert agreement(found, true).f_measure == pytest.approx(6 / 13)
    assert agreement(found & False, true) == Agreement(0, 0, 0)
    assert agreement(found & False, true & False) == Agreement(1, 1, 1)


def test_otsu_separates_three_tones():
    dark, middle = otsu.thresholds(np.repeat(np.uint8([20, 25, 120, 130, 240]), [5, 5, 9, 9, 70]))
    assert 25 <= dark < 120
    assert 130 <= middle < 240


def test_a_cell_is_parted_from_the_red_cells_that_it_touches():
    image, truth = smear((160, 175))
    assert dice(image_mask(image, None, None), truth) > 0.96


def test_the_patch_is_tight_balanced_and_to_scale():
    patch = cut(smear((160, 175))[0], None, RESOLUTION, scale=0.2)
    assert patch.resolution == 0.2
    assert patch.rgb.flags.c_contiguous
    assert patch.rgb.shape == (*patch.mask.shape, 3)
    assert patch.mask.shape == pytest.approx((66, 66), abs=3)
    assert np.count_nonzero(patch.mask) == pytest.approx(np.pi * 30**2, rel=0.04)
    assert np.count_nonzero(patch.mask == 255) == pytest.approx(np.pi * 18**2, rel=0.06)
    expected = 255 * np.divide(CHROMATIN, GLASS)
    assert patch.rgb[patch.mask == 255].mean(axis=0) == pytest.approx(expected, abs=8)


@pytest.mark.parametrize("side", [170, 340, 900])
def test_red_cells_tell_the_scale(side):
    image = smear((160, 175))[0].resize((side, side))
    assert segment(image, None, None).resolution == pytest.approx(34 / side, rel=0.12)


@pytest.mark.parametrize("turn", list(Image.Transpose))
def test_turning_the_image_turns_the_mask(turn):
    image = smear((160, 175), size=(360, 363))[0]
    expected = np.asarray(Image.fromarray(cut(image, None, None).mask).transpose(turn))
    assert np.mean(cut(image.transpose(turn), None, None).mask != expected) < 0.001


@pytest.mark.parametrize("box", [Box(70, 90, 20, 20), Box(20, 40, 120, 120)])
def test_a_box_picks_its_cell_without_cutting_it(box):
    image, truth = smear((80, 100), (300, 200), size=(600, 400))
    assert dice(image_mask(image, box, None), truth) > 0.95


@pytest.mark.parametrize("neighbour", [(278, 190), (262, 190)], ids=["touching", "pressed"])
def test_a_neighbour_is_accepted_and_left_out(neighbour):
    image, truth = smear((165, 170), neighbour)
    assert dice(image_mask(image, None, None), truth) > 0.95


def test_a_box_in_a_field_at_low_power_gets_the_right_scale():
    tile = np.asarray(smear((160, 175))[0].reduce(5))
    image = Image.fromarray(np.tile(tile, (9, 9, 1)))
    assert segment(image, Box(88, 91, 24, 24), None).resolution == pytest.approx(0.5, rel=0.15)


def test_grey_pictures_are_not_taken_for_fields():
    field = smear((320, 240), (100, 110), size=(640, 480))[0].convert("L")
    for grey in (field, ImageOps.invert(field)):
        assert cut(grey.convert("RGB"), None, None).rgb.size


@pytest.mark.parametrize("size", [(640, 480), (700, 700)])
@pytest.mark.parametrize("resolution", [None, RESOLUTION])
def test_a_field_of_several_cells_is_refused(size, resolution):
    image, _ = smear((size[0] / 2, size[1] / 2), (100, 110), size=size)
    with pytest.raises(CellmorphError, match=r"2 white cells.*cellmorph detect"):
        cut(image, None, resolution)


def test_the_only_cell_of_a_field_is_found_off_centre():
    image, truth = smear((560, 90), size=(640, 480))
    assert dice(image_mask(image, None, None), truth) > 0.95


def test_outlines_follow_the_mask():
    view, *planes, _ = segment(smear((160, 175))[0], None, None).regions
    [cell], [nucleus] = (outlines(plane, view.window) for plane in planes)
    assert np.hypot(*(cell - (160, 175)).T) == pytest.approx(60, abs=4)
    assert np.hypot(*(nucleus - (160, 175)).T) == pytest.approx(36, abs=3)


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (1, 500), (64, 64), (360, 363)])
@pytest.mark.parametrize("resolution", [None, 1e-6, 0.1, 0.5])
def test_a_blank_image_has_an_empty_mask(size, resolution):
    for colour in ("black", "grey", GLASS):
        image = Image.new("RGB", size, colour)
        patch = cut(image, None, resolution)
        assert 0 < patch.mask.size < 500**2
        assert not patch.mask.any()
        assert not image_mask(image, None, resolution).any()


def test_a_resolution_in_the_wrong_unit_is_refused():
    with pytest.raises(CellmorphError, match="not pixels per µm"):
        cut(Image.new("RGB", (360, 363)), None, 10.14)


def test_values_are_pinned():
    patch = cut(smear((160, 175))[0], None, None)
    found = patch.rgb.mean(), np.sum(patch.mask == 128), np.sum(patch.mask == 255)
    assert found == pytest.approx((186.95, 3379, 1823), rel=0.005)


def test_a_box_outside_the_image_is_refused():
    with pytest.raises(CellmorphError, match="outside the image"):
        cut(Image.new("RGB", (50, 50)), Box(60, 0, 10, 10), None)


@pytest.mark.parametrize(("name", "least"), [("cellavision", 0.95), ("tecom", 0.9)])
def test_drawn_masks_are_matched(data, name, least):
    scores = []
    for path in sorted((data / "masks" / name / "images").iterdir()):
        truth = np.asarray(Image.open(path.parents[1] / "truth" / path.name).convert("L"))
        scores.append(compare(image_mask(Image.open(path).convert("RGB"), None, None), truth))
    mean = mean_agreement(scores)
    assert min(mean["nucleus"].dice, mean["cell"].dice) >= least


def test_platelets_have_no_nucleus_and_erythroblasts_have_one(data):
    for folder, nucleated in (("platelet", False), ("erythroblast", True)):
        paths = sorted((data / "pbc/test" / folder).iterdir())[:40]
        masks = [cut(Image.open(path), None, None).mask for path in paths]
        assert all(mask.any() for mask in masks)
        assert sum((np.mean(mask == 255) > 0.03) == nucleated for mask in masks) >= 37


@pytest.fixture
def drawn(tmp_path):
    """images/ and truth/ with a.png and b.png, which are copies."""
    image, truth = smear((160, 175))
    for folder, picture in (("images", image), ("truth", Image.fromarray(truth))):
        (tmp_path / folder).mkdir()
        for name in ("a.png", "b.png"):
            picture.save(tmp_path / folder / name, compress_level=1)
    return truth


def test_segment_writes_a_mask_and_an_overlay_for_each_image(run, drawn, tmp_path):
    paths = run("segment", "images", "-o", "out", "--overlay").stdout.split()
    assert paths == ["out/a.png", "out/a.overlay.png", "out/b.png", "out/b.overlay.png"]
    mask = np.asarray(Image.open(tmp_path / paths[0]))
    assert set(np.unique(mask)) == {0, 128, 255}
    assert dice(mask, drawn) > 0.96
    overlay, image = (np.asarray(Image.open(tmp_path / p)) for p in (paths[1], "images/a.png"))
    assert 400 < (overlay != image).any(axis=2).sum() < 1000


def test_segment_does_not_overwrite_its_input(run, drawn, tmp_path):
    before = (tmp_path / "images/a.png").read_bytes()
    assert run("segment", "images/a.png", "-o", "images").stdout == "images/a-2.png\n"
    assert (tmp_path / "images/a.png").read_bytes() == before


@pytest.mark.parametrize("method", ["network", "otsu"])
def test_segment_scores_against_the_truth(run, drawn, method):
    table = run("segment", "images", "--truth", "truth", "--method", method).stdout
    header, nucleus, *_ = map(str.split, table.splitlines())
    assert header == ["region", "cells", "Dice", "precision", "recall", "F-measure"]
    assert nucleus[:2] == ["nucleus", "2"]
    assert all(0.9 < float(value) <= 1 for value in nucleus[2:])


def test_segment_names_missing_and_misfitting_truth(run, drawn, tmp_path):
    (tmp_path / "truth/a.png").unlink()
    assert "a.png: it has no mask" in run("segment", "images", "--truth", "truth", code=3).stderr
    Image.new("L", (5, 5)).save(tmp_path / "truth/b.png")
    assert "another size" in run("segment", "images/b.png", "--truth", "truth", code=1).stderr
    assert "-o FOLDER" in run("segment", "images", code=2).stderr
