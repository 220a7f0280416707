"""The blood descriptors, their kernels and the variation of stain."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from cellmorph_cli.descriptors.blood import profiles, region_colour, region_texture
from cellmorph_cli.imaging.patch import CYTOPLASM, NUCLEUS, Patch
from cellmorph_cli.imaging.preparation.variation import vary
from cellmorph_cli.imaging.preparation.warp import warped
from cellmorph_cli.imaging.smoothing import blur
from cellmorph_cli.imaging.stain import normalised, to_dyes, to_rgb
from cellmorph_cli.imaging.statistics import moments, perimeter
from cellmorph_cli.recipes.presets.catalogue import PRESETS

PIXEL = 0.15
STEPS = [step for step in PRESETS["blood"].recipe.descriptors if step.name != "embedding"]
PINNED = Path(__file__).with_name("blood_values.json")


def drawn(lobes=((-16, -6, 15), (14, 8, 12))):
    """A cell of 12 µm with a nucleus of discs, each (x, y, radius) in pixels."""
    y, x = np.indices((96, 100)) - np.array([48, 50])[:, None, None]
    cell = np.hypot(x, y) < 40
    nucleus = np.any([np.hypot(x - a, y - b) < radius for a, b, radius in lobes], axis=0)
    grain = np.sin(0.9 * x + 0.02 * y * y) * np.cos(0.7 * y + 0.3 * x)
    dyes = np.multiply.outer([0.8, 0.25, 0.45], nucleus * (1 + 0.1 * grain))
    dyes += np.multiply.outer([0.25, 0.02, 0.12], (cell & ~nucleus) * (1 + 0.3 * grain))
    mask = np.where(nucleus, NUCLEUS, CYTOPLASM * cell).astype(np.uint8)
    return Patch(to_rgb(np.float32(dyes)), PIXEL, mask)


def described(patch):
    return {
        f"{step.name}.{name}": value
        for step in STEPS
        for name, value in zip(step.module().names(), step.module().describe(patch), strict=True)
    }


def test_values_are_pinned():
    """If they must change, raise the descriptor's VERSION and rebuild the built-in model."""
    expected = json.loads(PINNED.read_text())
    assert list(described(drawn()).values()) == pytest.approx(expected, abs=2e-3, rel=2e-3)


def test_sizes_are_in_micrometres():
    values = described(drawn([(0, 0, 20)]))
    assert values["cell_shape.diameter"] == pytest.approx(12, rel=0.01)
    assert values["cell_shape.nuclear_diameter"] == pytest.approx(6, rel=0.01)
    assert values["cell_shape.nucleus_to_cell"] == pytest.approx(0.25, abs=0.01)


def test_lobes_and_notches_are_seen():
    disc, lobed = described(drawn([(0, 0, 20)])), described(drawn([(-14, 0, 15), (14, 0, 15)]))
    assert disc["nuclear_shape.lobe2_waist"] == 0
    assert lobed["nuclear_shape.lobe2_waist"] > 0.5
    notch = "nuclear_outline.filled_0.75um_q100%"
    assert disc[notch] < 0.55 < 0.6 < lobed[notch]


@pytest.mark.parametrize("move", [np.rot90, np.fliplr, lambda plane: plane.swapaxes(0, 1)])
def test_turning_and_mirroring_change_nothing(move):
    patch = drawn()
    moved = Patch(move(patch.rgb).copy(), PIXEL, move(patch.mask).copy())
    assert described(moved) == pytest.approx(described(patch), abs=5e-3)


def test_a_weaker_stain_normalises_to_the_same_dyes():
    patch = drawn()
    weaker = replace(patch, rgb=to_rgb(0.6 * to_dyes(patch.rgb)))
    assert normalised(weaker).planes == pytest.approx(normalised(patch).planes, abs=0.03)
    assert normalised(weaker).strength == pytest.approx(0.6 * normalised(patch).strength, rel=0.01)


@pytest.mark.parametrize("tone", [0, CYTOPLASM, NUCLEUS])
@pytest.mark.parametrize(("level", "side"), [(0, 40), (255, 40), (90, 1), (90, 3)])
def test_degenerate_patches_give_finite_values(tone, level, side):
    patch = Patch(np.full((side, side, 3), level, "u1"), PIXEL, np.full((side, side), tone, "u1"))
    for each in (patch, *(vary(patch, np.random.default_rng(n), 1) for n in range(5))):
        assert np.isfinite(list(described(each).values())).all()


def test_variation_repeats_and_changes_the_stain_but_keeps_the_cell():
    patch = drawn()
    copies = [vary(patch, np.random.default_rng(seed), 1) for seed in range(30)]
    assert (vary(patch, np.random.default_rng(0), 1).rgb == copies[0].rgb).all()
    assert np.std([normalised(copy).hue[0] for copy in copies]) > 0.05
    diameters = [described(copy)["cell_shape.diameter"] for copy in copies]
    assert np.median(diameters) == pytest.approx(12, rel=0.1)


def plane(seed=0):
    return np.random.default_rng(seed).random((19, 23), np.float32)


@pytest.mark.parametrize("sigma", [0.0, 0.6, 2.5, 9.0])
def test_blur_matches_scipy(sigma):
    expected = ndimage.gaussian_filter(plane(), sigma, mode="nearest", truncate=3)
    assert blur(plane(), sigma) == pytest.approx(expected, abs=1e-5)


def test_sampling_is_cubic_convolution():
    def keys(t):
        t = np.abs(t)
        return np.where(t < 1, 1.5 * t**3 - 2.5 * t**2 + 1, -0.5 * (t - 1) * (t - 2) ** 2 * (t < 2))

    rows, columns = 1 + 15 * plane(1), 1 + 19 * plane(2)
    down, across = keys(rows[..., None] - np.arange(19)), keys(columns[..., None] - np.arange(23))
    expected = np.einsum("abi,ij,abj->ab", down, plane(), across)
    assert warped(plane()[None], rows, columns)[0] == pytest.approx(expected, abs=1e-5)
    assert not warped(plane()[None], rows - 30, columns).any()


def test_moments_match_their_formulas():
    mask = plane() > 0.6
    y, x = np.nonzero(mask)
    z = x - x.mean() + 1j * (y - y.mean())
    expected = [len(z), y.mean(), x.mean(), 2 * np.pi * np.sum(abs(z) ** 2) / len(z) ** 2]
    expected += [abs(np.sum(z**m)) / np.sum(abs(z) ** m) for m in (2, 3, 4)]
    expected += [abs(np.sum(z * abs(z) ** 2)) / np.sum(abs(z) ** 3)]
    assert moments(mask) == pytest.approx(expected)


def test_the_perimeter_counts_crossings():
    mask = np.pad(plane() > 0.5, 1)
    down, across, first, second = (
        np.sum(mask != np.roll(mask, step, (0, 1))) for step in ((1, 0), (0, 1), (1, 1), (1, -1))
    )
    assert perimeter(mask) == pytest.approx(np.pi / 8 * (down + across + (first + second) / 2**0.5))
    assert perimeter(drawn().mask > 0) == pytest.approx(2 * np.pi * 40, rel=0.01)


def test_band_statistics_match_the_hessian():
    fine, coarse, inside = plane(0), plane(1), np.pad(plane(2)[1:-1, 1:-1] > 0.3, 1)

    def filtered(kernel):
        return ndimage.correlate(coarse.astype(float), np.array(kernel))[inside]

    band, corners = (fine - coarse)[inside], np.outer([1, 0, -1], [1, 0, -1]) / 4
    xx, yy, xy = filtered([[1, -2, 1]]), filtered([[1], [-2], [1]]), filtered(corners)
    roots = np.linalg.eigvalsh(np.transpose([[xx, xy], [xy, yy]]))
    weak, strong = np.take_along_axis(roots, np.argsort(abs(roots)), axis=1).T
    spots, lines = abs(weak) * (weak * strong > 0), abs(strong) - abs(weak)
    contrast = np.sqrt(np.mean(band**2)) + region_texture.NOISE
    slope = np.hypot(filtered([[-1, 0, 1]]), filtered([[-1], [0], [1]])).mean()
    expected = [
        *(np.log(contrast), abs(band).mean() / contrast),
        *(np.arcsinh(np.mean(band**3) / contrast**3), np.mean(band > 0)),
        np.log(slope + region_texture.NOISE),
        *(x[s * strong > 0].sum() / abs(strong).sum() for x in (spots, lines) for s in (-1, 1)),
    ]
    assert region_texture._band(fine, coarse, inside) == pytest.approx(expected, abs=1e-3)


def test_rings_are_means_that_lean_on_the_ring_before():
    planes, distance, within = np.array([plane(n) for n in range(3)]), plane(3), plane(4) > 0.2
    ends, expected, before = np.array([0.2, 0.21, 0.7]), [], np.empty((4, 0))
    for ring in range(3):
        pixels = np.array([*planes, planes[0] ** 2])[
            :, within & (np.digitize(distance, ends) == ring)
        ]
        means = np.hstack([pixels, before]).mean(axis=1)
        before = np.repeat(means[:, None], 10, axis=1)
        expected.append([*means[:3], np.sqrt(means[3] - means[0] ** 2)])
    found = profiles._rings(planes, distance, within, ends)
    assert found == pytest.approx(np.array(expected), abs=1e-5)


def test_no_colour_is_fixed_by_the_normalisation():
    """Standardising would blow its rounding errors up into a feature."""
    copies = [vary(drawn(), np.random.default_rng(seed), 1) for seed in range(12)]
    rows = [region_colour.describe(each) for each in copies]
    assert np.std(rows, axis=0).min() > 1e-4
