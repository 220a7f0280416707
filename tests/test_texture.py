"""The texture descriptors against outside oracles and slow twins, and their invariances."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage.feature import local_binary_pattern
from skimage.measure import label, regionprops
from sklearn.metrics import mutual_info_score

from cellmorph_cli.descriptors.local import dense_sift, sid
from cellmorph_cli.descriptors.local.sift_histogram import sift_histograms
from cellmorph_cli.descriptors.texture import bsif, elbp, hasc, lbp, lcp, lpq, morpho, plbp, riclbp
from cellmorph_cli.descriptors.texture.zones import zone_masks
from cellmorph_cli.errors import CellmorphError
from cellmorph_cli.imaging import neighbourhood as hood
from cellmorph_cli.imaging.patch import Patch
from cellmorph_cli.imaging.preparation import contraharmonic, contrast, poses
from cellmorph_cli.recipes.recipe import Step

DENSE = [lbp, plbp, riclbp, elbp, lcp, lpq, bsif, hasc, morpho]
LOCAL = [dense_sift, sid]
RINGS = ["centre", "rim"]


def patch_of(tones, mask=None):
    return Patch(np.repeat(np.asarray(tones, np.uint8)[..., None], 3, axis=2), mask=mask)


def texture(side=41, seed=0, sigma=1.0, top=120):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).random((side, side)), sigma)
    return np.rint((field - field.min()) / np.ptp(field) * top).astype(np.uint8)


def short(value):
    return getattr(value, "__name__", "").rpartition(".")[2] or None


def around(tones, radius, points):
    """The neighbours on a circle, in floating point."""
    y, x = np.indices(tones.shape)
    return np.array(
        [
            ndimage.map_coordinates(
                tones.astype(float),
                [y - radius * np.sin(angle), x + radius * np.cos(angle)],
                order=1,
                mode="nearest",
            )
            for angle in 2 * np.pi * np.arange(points) / points
        ]
    )


def riu2(differences):
    bits = differences > -1e-9
    changes = (bits != np.roll(bits, 1, axis=0)).sum(axis=0)
    return np.where(changes <= 2, bits.sum(axis=0), len(bits) + 1)


def shares(codes, bins):
    return np.bincount(codes.ravel(), minlength=bins) / codes.size


def packed(bits):
    return sum(bit.astype(int) << k for k, bit in enumerate(bits))


# Oracles and twins


def test_sampler_is_correlation_even_beyond_a_tiny_image():
    bank = hood.integer_filters(np.random.default_rng(0).normal(size=(3, 7, 7)) / 7)
    for tones in (texture()[:30], texture()[:2, :3]):
        tones = hood.plane(patch_of(tones))
        expected = [ndimage.correlate(tones, weights, mode="nearest") for weights in bank]
        assert np.array_equal(hood.apply_bank(tones, bank), expected)


@pytest.mark.parametrize(("radius", "points"), lbp.CIRCLES)
def test_lbp_matches_scikit_image(radius, points):
    tones = texture(top=255, sigma=0.6)
    ours = hood.uniform_codes(
        hood.apply_bank(hood.plane(patch_of(tones)), hood.circle(radius, points)), 0
    )
    theirs = local_binary_pattern(tones, points, radius, "uniform")
    assert (ours == theirs)[3:-3, 3:-3].mean() > 0.995  # the rest are near ties


def test_plbp_is_lbp_on_a_binomial_pyramid():
    tones, expected = texture().astype(float), []
    for _ in range(3):
        expected.append(shares(riu2(around(tones, 1, 8) - tones), 10))
        tones = ndimage.convolve(tones, np.outer(*[[1, 4, 6, 4, 1]] * 2) / 256, mode="nearest")
        tones = np.floor(tones[::2, ::2] * 16 + 0.5) / 16
    ours = plbp.describe(patch_of(texture()), circles=[(1, 8)])
    assert ours == pytest.approx(np.concatenate(expected), abs=0.003)


def test_riclbp_matches_its_twin():
    tones = texture(15)
    bits = around(tones, 2, 8) - tones > -1e-9
    counts = np.zeros(256)
    steps = [(0, 2), (-1, 1), (-2, 0), (-1, -1)]
    for (k, (dy, dx)), y, x in product(enumerate(steps), range(15), range(15)):
        behind, ahead = (
            np.roll(bits[:, np.clip(y + way * dy, 0, 14), np.clip(x + way * dx, 0, 14)], -k)[::2]
            for way in (-1, 1)
        )
        forwards = 16 * packed(behind) + packed(ahead)
        backwards = 16 * packed(np.roll(ahead, 2)) + packed(np.roll(behind, 2))
        counts[min(forwards, backwards)] += 1 / (4 * tones.size)
    ours = riclbp.describe(patch_of(tones), scales=[(2, 4)])
    assert len(ours) == 136
    assert ours == pytest.approx(counts[riclbp.patterns(False).argmax(axis=0)])


def test_elbp_matches_its_twin():
    tones = texture()
    outer, inner = around(tones, 2, 16), around(tones, 1, 16)
    ci, ni, rd = tones >= tones.mean(), riu2(outer - outer.mean(axis=0)), riu2(outer - inner)
    apart = np.concatenate([shares(ci.astype(int), 2), shares(ni, 18), shares(rd, 18)])
    joint = shares((ci * 18 + ni) * 18 + rd, 648)
    assert elbp.describe(patch_of(tones), [(2, 16)]) == pytest.approx(apart, abs=0.002)
    assert elbp.describe(patch_of(tones), [(2, 16)], True) == pytest.approx(joint, abs=0.002)


def test_lcp_matches_least_squares():
    tones = texture()
    neighbours = around(tones, 2, 8)
    codes = riu2(neighbours - tones)
    for code, ours in enumerate(lcp.describe(patch_of(tones)).reshape(9, 6)):
        system = np.vstack([neighbours[:, codes == code].T, np.eye(8)])
        weights = np.linalg.lstsq(system, np.r_[tones[codes == code], np.zeros(8)])[0]
        expected = [*np.abs(np.fft.fft(weights))[:5], np.mean(codes == code)]
        assert ours == pytest.approx(expected, abs=0.01)


def test_lpq_is_the_signs_of_a_windowed_fourier_transform():
    tones = texture(top=255)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(tones, 2, "edge"), (5, 5))
    spectra = np.fft.fft2(np.fft.ifftshift(windows, axes=(2, 3)))
    parts = [
        part(spectra[..., v, u])
        for u, v in [(1, 0), (0, 1), (1, 1), (1, -1)]
        for part in (np.real, np.imag)
    ]
    binary = shares(packed([part > -1e-9 for part in parts]), 256)
    ternary = [
        shares(packed([side * part > 0.3 * part.std() for part in parts]), 256) for side in (1, -1)
    ]
    patch = patch_of(tones)
    assert lpq.describe(patch, [5], correlation=0) == pytest.approx(binary, abs=0.002)
    assert lpq.describe(patch, [5], correlation=0, ternary=0.3) == pytest.approx(
        np.concatenate(ternary), abs=0.002
    )


def test_lpq_filters_are_uncorrelated_under_their_model():
    y, x = np.indices((5, 5)).reshape(2, -1)
    bank = lpq.filters(5, 1.0, 0.9).reshape(8, -1) / hood.WEIGHT
    covariance = bank @ 0.9 ** np.hypot(x - x[:, None], y - y[:, None]) @ bank.T
    assert covariance - np.diag(np.diag(covariance)) == pytest.approx(0, abs=1e-3)


def test_lpq_withstands_blur_better_than_lbp():
    sharp = texture(120, sigma=0.7, top=255)
    pair = [patch_of(sharp), patch_of(ndimage.gaussian_filter(sharp, 1.0))]
    phase = np.subtract(*[lpq.describe(patch, [9]) for patch in pair])
    pattern = np.subtract(*[lbp.describe(patch, [(1, 8)]) for patch in pair])
    assert np.abs(phase).sum() < np.abs(pattern).sum() / 2


@pytest.mark.parametrize("size", bsif.WINDOWS)
def test_bsif_matches_its_twin(size):
    tones, bank = texture(), bsif.filters(size)
    assert np.linalg.matrix_rank(bank.reshape(8, -1)) == 8
    bits = [ndimage.correlate(tones.astype(float), f, mode="nearest") > 0 for f in bank]
    assert bsif.describe(patch_of(tones), [size]) == pytest.approx(shares(packed(bits), 256))


def test_hasc_matches_numpy_and_scikit_learn():
    tones = texture().astype(float)
    dx = np.abs(ndimage.correlate1d(tones, [-1, 0, 1], axis=1, mode="nearest")).ravel()
    dyy = np.abs(ndimage.correlate1d(tones, [1, -2, 1], axis=0, mode="nearest")).ravel()
    ours = dict(zip(hasc.names(), hasc.describe(patch_of(tones)), strict=True))
    a, b = (np.minimum(28 * m // m.max(), 27).astype(int) for m in (dx, dyy))
    assert ours["all_deviation_grey"] == pytest.approx(tones.std())
    assert ours["all_correlation_dx_dyy"] == pytest.approx(np.corrcoef(dx, dyy)[0, 1])
    assert ours["all_entropy_dx"] == pytest.approx(mutual_info_score(a, a) / np.log(2))
    assert ours["all_information_dx_dyy"] == pytest.approx(mutual_info_score(a, b) / np.log(2))


@pytest.mark.parametrize(("sigma", "level"), [(0.01, 60), (0.01, 100), (1, 50), (2, 80)])
def test_morpho_matches_scikit_image(sigma, level):
    levels = np.pad(texture(sigma=sigma), 1).astype(np.int32)
    above = levels >= level
    objects, whole = label(above), regionprops(above.astype(int))[0]
    expected = [
        objects.max(),
        objects.max() - whole.euler_number,
        whole.area,
        np.bincount(objects[above]).max(),
        np.diff(above, axis=0).sum() + np.diff(above, axis=1).sum(),
        ConvexHull(whole.coords).volume,
        whole.eccentricity,
        np.sqrt(((whole.coords - 21) ** 2).sum(axis=1).mean()),
    ]
    assert morpho.shape_above(levels, level) == pytest.approx(expected)


def test_sift_matches_its_twin():
    tones = texture().astype(float)
    x0, y0, side, turn = frame = 19.3, 22.0, 14.0, 0.7
    dy, dx = np.gradient(tones)
    y, x = np.indices(tones.shape)
    place = (x - x0 + 1j * (y - y0)) * np.exp(-1j * turn) * 4 / side
    gradient = (dx + 1j * dy) * np.exp(-1j * turn) * np.exp(-(np.abs(place) ** 2) / 8)
    expected = np.zeros((4, 4, 8))
    for row, column, angle in np.ndindex(4, 4, 8):
        off = np.angle(gradient * np.exp(-1j * angle * np.pi / 4)) * 4 / np.pi
        tents = np.maximum(0, 1 - np.abs([place.imag + 1.5 - row, place.real + 1.5 - column, off]))
        expected[row, column, angle] = (np.abs(gradient) * tents.prod(axis=0)).sum()
    expected = np.minimum(expected.ravel() / np.linalg.norm(expected), 0.2)
    ours = sift_histograms(tones, np.array([frame]))[0]
    assert ours == pytest.approx(expected / np.linalg.norm(expected), abs=1e-9)


def test_sid_matches_its_twin():
    tones = texture(top=255)
    polar = np.array(
        [
            around(ndimage.gaussian_filter(tones / 1.0, r / 5, mode="nearest"), r, 12)[:, 20, 20]
            for r in np.geomspace(3, 15, 7)
        ]
    )
    radial, angular = np.diff(polar, axis=0), np.diff(polar, axis=1, append=polar[:, :1])[1:]
    spectra = np.abs(np.fft.fft2(np.maximum([radial, -radial, angular, -angular], 0)))
    expected = np.sqrt([channel[at] for channel in spectra for at in sid.FREQUENCIES])
    ours = sid.describe(patch_of(tones), cap=1)[0, 2:]
    assert ours == pytest.approx(512 * expected / np.linalg.norm(expected), abs=1.5)


# Invariances

TURNABLE = [(d, {"zones": RINGS}) for d in (lbp, plbp, riclbp, elbp, lcp, morpho)]


@pytest.mark.parametrize(("descriptor", "settings"), TURNABLE, ids=short)
def test_a_quarter_turn_changes_nothing(descriptor, settings):
    turned = descriptor.describe(patch_of(np.rot90(texture())), **settings)
    assert turned == pytest.approx(descriptor.describe(patch_of(texture()), **settings), abs=1e-6)


@pytest.mark.parametrize("descriptor", [lbp, plbp, riclbp, elbp, lcp, hasc, morpho], ids=short)
def test_mirroring_changes_nothing(descriptor):
    settings = {"mirror": True, "sigma": 1.0} if descriptor is riclbp else {}
    mirrored = descriptor.describe(patch_of(texture()[:, ::-1]), **settings)
    assert mirrored == pytest.approx(descriptor.describe(patch_of(texture()), **settings), abs=1e-6)


@pytest.mark.parametrize("descriptor", [d for d in DENSE + LOCAL if d is not lcp], ids=short)
def test_brightness_changes_nothing(descriptor):
    brighter = descriptor.describe(patch_of(texture() + 77))
    assert brighter == pytest.approx(descriptor.describe(patch_of(texture())), abs=1e-9)


@pytest.mark.parametrize("descriptor", [lbp, riclbp, elbp, lpq, bsif, *LOCAL], ids=short)
def test_contrast_changes_nothing(descriptor):
    low, high = (descriptor.describe(patch_of(gain * texture())) / 1.0 for gain in (1, 2))
    assert np.abs(high - low).mean() <= (0.5 if descriptor in LOCAL else 0)


@pytest.mark.parametrize(
    ("descriptor", "settings"), [(sid, {}), (dense_sift, {"radial": True, "sizes": [10]})]
)
def test_a_turn_moves_local_vectors_without_changing_them(descriptor, settings):
    upright, turned = (
        descriptor.describe(patch_of(np.rot90(texture(), k)), **settings)[:, 2:] for k in (0, 1)
    )
    side = round(len(upright) ** 0.5)
    moved = np.rot90(upright.reshape(side, side, -1)).reshape(turned.shape)
    assert np.abs(moved.astype(int) - turned).max() <= 1


def test_sid_tells_a_scaled_pattern_from_another():
    def vector(scale, lobes):
        z = (np.arange(61) - 30 + 1j * (np.arange(61)[:, None] - 30)) / scale
        ring = np.exp(-((np.log(np.abs(z) + 1e-9) / 0.25) ** 2))
        tones = 128 + 100 * ring * np.cos(lobes * np.angle(z))
        return sid.describe(patch_of(tones), cap=1)[0, 2:] / 1.0

    scaled, other = (np.linalg.norm(vector(6, 2) - v) for v in (vector(7.85, 2), vector(6, 3)))
    assert scaled < other / 3


# Degenerate input


@pytest.mark.parametrize("tone", [0, 77, 255])
def test_a_flat_area_has_one_exact_code(tone):
    flat = patch_of(np.full((20, 20), tone))
    assert lbp.describe(flat, [(3, 24)], sigma=1.3)[24] == 1
    assert riclbp.describe(flat, [(2, 4)])[-1] == 1
    assert elbp.describe(flat, [(2, 16)], joint=True)[(18 + 16) * 18 + 16] == 1
    assert lpq.describe(flat, [7], frequency=0.8)[255] == 1
    assert lpq.describe(flat, [7], ternary=0.2)[[0, 256]].tolist() == [1, 1]
    assert bsif.describe(flat)[0] == 1
    assert not sid.describe(flat)[:, 2:].any()
    assert not dense_sift.describe(flat)[:, 2:].any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (30, 17)])
@pytest.mark.parametrize("descriptor", DENSE + LOCAL, ids=short)
def test_any_patch_and_an_empty_zone_give_finite_named_values(descriptor, shape):
    settings = {} if descriptor in LOCAL else {"zones": ["all", "not-all"]}
    values = descriptor.describe(patch_of(texture()[: shape[0], : shape[1]]), **settings)
    assert values.shape[-1] == len(set(descriptor.names(**settings)))
    assert np.isfinite(values).all()


@pytest.mark.parametrize("descriptor", LOCAL, ids=short)
def test_local_vectors_are_capped_and_still_cover_the_patch(descriptor):
    block = descriptor.describe(patch_of(texture(160)), cap=50)
    assert block.dtype == np.uint8
    assert 25 < len(block) <= 50
    assert block[:, :2].min() < 50 < 205 < block[:, :2].max()


@pytest.mark.parametrize(
    ("descriptor", "settings"),
    [
        (lbp, {"zones": ["middle"]}),
        (lbp, {"zones": ["nucleus"]}),
        (lbp, {"circles": [(2, 64)]}),
        (lpq, {"windows": [4]}),
        (bsif, {"windows": [13]}),
        (sid, {"cap": 0}),
    ],
)
def test_impossible_settings_are_refused(descriptor, settings):
    with pytest.raises(CellmorphError):
        descriptor.describe(patch_of(texture()), **settings)


# Zones and preparation


def test_zones_follow_the_mask_and_the_edges():
    tones = np.zeros((20, 20), np.uint8)
    tones[:, 10:] = 255
    patch = patch_of(tones, mask=tones)
    nucleus, edge, flat, vertical, horizontal = zone_masks(
        patch, ["nucleus", "edge", "not-edge", "vertical", "horizontal"]
    )
    assert np.array_equal(nucleus, tones > 0)
    assert np.flatnonzero(edge.any(axis=0)).tolist() == [9, 10]
    assert np.array_equal(flat, ~edge)
    assert np.flatnonzero(vertical.any(axis=0)).tolist() == [8, 9, 10, 11, 12]
    assert not horizontal.any()


@pytest.mark.parametrize("order", [-1.5, 0, 1])
def test_contraharmonic_mean_matches_its_formula(order):
    tones = texture(12) + 1.0
    expected = ndimage.generic_filter(
        tones, lambda g: (g ** (order + 1)).sum() / (g**order).sum(), 3, mode="nearest"
    )
    ours = contraharmonic.prepare(patch_of(tones), order).rgb[..., 0]
    assert ours == pytest.approx(expected, abs=0.501)
    assert not contraharmonic.prepare(patch_of(np.zeros((4, 4))), order).rgb.any()


def test_contrast_fills_the_range_from_any_channel():
    tones = texture() // 4 + 9
    green = patch_of(tones).rgb * np.array([0, 1, 0], np.uint8)
    stretched = contrast.prepare(Patch(green), saturation=0).rgb
    assert stretched[..., 0] == pytest.approx((tones - 9) * 8.5, abs=0.5)
    assert np.array_equal(stretched, contrast.prepare(patch_of(tones), saturation=0).rgb)
    clipped = contrast.prepare(patch_of(texture(top=255)), saturation=0.1).rgb
    assert [np.mean(clipped == 0), np.mean(clipped == 255)] == pytest.approx([0.1, 0.1], abs=0.01)


def test_contrast_keeps_a_lone_speck():
    assert contrast.prepare(patch_of(np.pad([[9]], 10))).rgb[10, 10, 0] == 255


def test_sixteen_poses_differ_and_carry_the_mask_along():
    patch = patch_of(texture(), mask=texture())
    posed = [poses.vary(patch, np.random.default_rng(0), variant) for variant in range(16)]
    assert len({pose.rgb.tobytes() for pose in posed}) == 16
    for pose in posed:
        assert np.array_equal(pose.rgb[..., 1][pose.mask > 0], pose.mask[pose.mask > 0])
        assert np.count_nonzero(pose.mask) == pytest.approx(np.count_nonzero(patch.mask), rel=0.1)
    assert np.array_equal(posed[2].mask, np.rot90(texture()))
    assert np.array_equal(posed[8].mask, texture()[:, ::-1])
    oblique = poses.vary(patch_of(texture()), np.random.default_rng(0), 9)
    assert oblique.rgb[10, 30, 1] == texture()[20, 34]  # from the right to the upper right


PINNED = {
    "lbp": (1, 1.578775),
    "plbp": (1, 3.233325),
    "riclbp": (1, 1.618221),
    "elbp": (1, 2.774939),
    "lcp": (1, 8.554216),
    "lpq": (1, 1.061697),
    "bsif": (1, 0.5446427),
    "hasc": (1, 36.79716),
    "morpho": (1, 127782.5),
    "dense_sift": (1, 120493.6),
    "sid": (1, 22156.46),
}


@pytest.mark.parametrize("name", PINNED)
def test_values_are_pinned(name):
    """A change here needs a new VERSION."""
    descriptor = Step(name).module()
    values = descriptor.describe(patch_of(texture())).ravel()
    weights = np.random.default_rng(0).random(len(values))
    assert (descriptor.VERSION, values @ weights) == pytest.approx(PINNED[name], rel=1e-4)
