"""Distance maps, hulls and hills, against slow and obvious twins."""

import numpy as np
import pytest
from scipy import ndimage, spatial

from cellmorph_cli.imaging.distance import convex_hull, depth
from cellmorph_cli.imaging.peaks import peaks


def relief(seed):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(24, 31)), 2)


@pytest.mark.parametrize("seed", range(3))
def test_depth_is_the_euclidean_distance(seed):
    mask = relief(seed) > -0.1
    assert depth(mask) == pytest.approx(ndimage.distance_transform_edt(mask), abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_hull_matches_qhull(seed):
    mask = relief(seed) > 0.1
    faces = spatial.ConvexHull(np.argwhere(mask)).equations
    pixels = np.moveaxis(np.indices(mask.shape), 0, -1)
    assert (convex_hull(mask) == (pixels @ faces[:, :2].T + faces[:, 2] < 1e-9).all(axis=2)).all()


def test_peaks_end_where_they_join_a_higher_one():
    heights = relief(0)
    expected = []
    for summit in heights[(heights > 0) & (heights == ndimage.maximum_filter(heights, 3))]:
        saddle = area = 0
        for level in np.sort(heights[(heights > 0) & (heights <= summit)])[::-1]:
            islands, _ = ndimage.label(heights >= level, np.ones((3, 3)))
            island = islands == islands[heights == summit]
            if heights[island].max() > summit:
                saddle = level
                break
            area = island.sum()
        expected.append((summit, saddle, area))
    expected.sort(key=lambda hill: hill[1] - hill[0])
    found = peaks(heights, heights > 0, len(expected) + 1)
    assert found == pytest.approx(np.array([*expected, (0, 0, 0)]))
