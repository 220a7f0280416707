import naive_thesis as naive
import numpy as np
import pytest
from draw_cells import draw_cell
from numpy.testing import assert_allclose
from PIL import Image

from cellmorph_cli.descriptors.thesis import (
    color_layout,
    color_structure,
    homogeneous_texture,
    scalable_color,
    visual_texture,
)
from cellmorph_cli.descriptors.thesis.gabor import Design
from cellmorph_cli.imaging.colour import grey, hsv_bins
from cellmorph_cli.imaging.patch import Patch

ALL = scalable_color, color_structure, color_layout, homogeneous_texture, visual_texture
CELL = np.asarray(draw_cell(2, np.random.default_rng(0)))


def noise(height, width, levels=256):
    values = np.random.default_rng(height).integers(0, levels, (height, width, 3))
    return (values * (255 // (levels - 1))).astype(np.uint8)


def part(height, width):
    return CELL[110 : 110 + height, 100 : 100 + width].copy()


@pytest.mark.parametrize("rgb", [noise(60, 70), noise(64, 64, 16), noise(30, 30, 4)])
def test_colours_fall_into_the_exact_bins(rgb):
    assert (hsv_bins(Patch(rgb)) == naive.hsv_bins(rgb)).all()
    assert (grey(Patch(rgb)) == naive.grey(rgb)).all()


@pytest.mark.parametrize("rgb", [part(40, 131), part(23, 64), part(19, 65), noise(21, 17)])
@pytest.mark.parametrize("module", [scalable_color, color_structure, color_layout])
def test_colour_descriptors_match_their_twins(module, rgb):
    twin = getattr(naive, module.__name__.rpartition(".")[2])
    assert_allclose(
        module.describe(Patch(rgb)), twin(rgb), rtol=1e-5, atol=1e-3 * (module is color_layout)
    )


@pytest.mark.parametrize("shape", [(5, 30), (3, 3), (370, 380)])
def test_color_structure_of_tiny_and_of_sub_sampled_images(shape):
    rgb = noise(*shape, levels=2)
    assert_allclose(color_structure.describe(Patch(rgb)), naive.color_structure(rgb), rtol=1e-6)


def test_color_structure_tells_one_large_spot_from_four_small_ones():
    one, four = np.full((2, 40, 40, 3), 255, np.uint8)
    one[18:22, 18:22] = 0
    four[np.ix_([9, 10, 29, 30], [9, 10, 29, 30])] = 0
    assert (scalable_color.describe(Patch(one)) == scalable_color.describe(Patch(four))).all()
    black = [color_structure.describe(Patch(rgb))[0] * 33**2 for rgb in (one, four)]
    assert_allclose(black, [11**2, 4 * 9**2])


def gabor_errors(rgb):
    twin = naive.homogeneous_texture(rgb)
    return abs(homogeneous_texture.describe(Patch(rgb)) / twin - 1)


def test_gabor_moments_match_the_twin_where_every_pixel_is_sampled():
    assert gabor_errors(noise(32, 32)).max() < 0.02


@pytest.mark.parametrize(
    ("sides", "median", "nearly_all"), [((160, 161), 0.003, 0.02), ((119, 268), 0.01, 0.15)]
)
def test_sampled_gabor_moments_stay_near_the_twin_on_real_cells(data, sides, median, nearly_all):
    rng, errors = np.random.default_rng(0), []
    for path in sorted((data / "pbc/test").glob("*/*.jpg"))[::60]:
        height, width = rng.integers(*sides, 2)
        rgb = np.asarray(Image.open(path))[180 - height // 2 :, 180 - width // 2 :]
        errors.append(gabor_errors(rgb[:height, :width].copy()))
    assert np.median(errors) < median
    assert np.quantile(errors, 0.99) < nearly_all


@pytest.mark.parametrize(("scale", "orientation"), [(0, 0), (1, 1), (2, 3), (3, 4), (4, 5)])
def test_a_grating_excites_the_filter_of_its_frequency_and_angle(scale, orientation):
    y, x = np.mgrid[:150, :170]
    angle = orientation * np.pi / 6
    phase = 2 * np.pi * Design().centre(scale) * (x * np.cos(angle) + y * np.sin(angle))
    rgb = np.dstack([128 + 100 * np.cos(phase)] * 3).astype(np.uint8)
    means = homogeneous_texture.describe(Patch(rgb))[::2]
    assert means.argmax() == 6 * scale + orientation
    assert means.max() == pytest.approx(50, rel=0.15)  # less at the wrapped edges


def test_neighbouring_gabor_scales_meet_at_half_their_peak():
    design, u = Design(), np.linspace(0.24, 0.4, 2000)
    gains = [np.exp(design.log_gain(scale, 0, u, 0 * u)) for scale in (0, 1)]
    assert np.minimum(*gains).max() == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("distance", [1, 2, 3])
@pytest.mark.parametrize("rgb", [part(31, 47), noise(20, 9)])
def test_ngtdm_matches_its_twin(rgb, distance):
    image = grey(Patch(rgb))
    assert_allclose(visual_texture.measures(image, distance), naive.visual_texture(image, distance))


def test_ngtdm_of_a_published_example():
    """The 4 × 4 example of the PyRadiomics and Nyxus manuals, whose inner pixels give the terms
    |1 − 30/8|, |3 − 20/8| and |5 − 20/8|. The other 5 has neighbours that sum to 21."""
    image = np.array([[1, 2, 5, 2], [3, 5, 1, 3], [1, 3, 5, 5], [3, 1, 1, 1]], np.uint8)
    tones = visual_texture.tone_differences(image, visual_texture.window(1))
    assert tones.tone.tolist() == [1, 3, 5]
    assert tones.probability.tolist() == [0.25, 0.25, 0.5]
    assert tones.deviation.tolist() == [30 / 8 - 1, 3 - 20 / 8, (5 - 20 / 8) + (5 - 21 / 8)]


ODD = [np.full((*shape, 3), tone, np.uint8) for shape, tone in [((1, 1), 9), ((90, 90), 255)]]
ODD += [noise(2, 3), noise(1, 300), noise(5, 5), np.dstack([noise(40, 40)[..., 0]] * 3)]


@pytest.mark.parametrize("rgb", ODD)
@pytest.mark.parametrize("module", ALL)
def test_flat_tiny_and_grey_images_give_modest_named_values(module, rgb):
    values = module.describe(Patch(rgb))
    assert len(values) == len(set(module.names()))
    assert abs(values).max() <= {color_layout: 2041, homogeneous_texture: 128}.get(module, 12)


PINNED = {
    scalable_color: (1, 1.50521, 0.0957),
    color_structure: (1, 56.06083, 3.32477),
    color_layout: (1, 956.4817, 1012.93429),
    homogeneous_texture: (1, 190.62709, 20.92723),
    visual_texture: (1, 32.80722, 9.18195),
}


@pytest.mark.parametrize("module", ALL)
def test_values_change_only_with_the_version(module):
    y, x = np.mgrid[:90, :110]
    waves = [np.sin(x * x / 150 + k) * np.cos(y * (k + 1) / 7 + x / 9) for k in range(3)]
    values = module.describe(Patch((127 + 120 * np.dstack(waves)).astype(np.uint8)))
    summary = values @ np.linspace(1, 2, len(values)), np.linalg.norm(values)
    version, *expected = PINNED[module]
    assert version == module.VERSION
    assert_allclose(summary, expected, rtol=1e-3)
