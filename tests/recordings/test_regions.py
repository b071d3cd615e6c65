"""Connected parts and convex hulls, against SciPy's."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import ConvexHull

from chordae.recordings.regions import connected_parts, convex_hull


@pytest.mark.parametrize("diagonal", [False, True])
def test_parts_and_their_boxes_are_scipys(diagonal):
    rng = np.random.default_rng(0)
    for share in np.linspace(0, 1, 80):
        mask = rng.random(rng.integers(1, 60, 2)) < share
        expected, _ = ndimage.label(mask, np.ones((3, 3)) if diagonal else None)
        labels, boxes = connected_parts(mask, diagonal=diagonal)
        assert np.array_equal(labels, expected)
        assert boxes.T.tolist() == [
            [y.start, y.stop, x.start, x.stop] for y, x in ndimage.find_objects(expected)
        ]


def test_a_hull_has_the_pixels_of_qhulls():
    rng = np.random.default_rng(0)
    for _ in range(80):
        mask = ndimage.maximum_filter(rng.random(rng.integers(60, 120, 2)) < 0.003, rng.integers(2, 9))
        points, canvas = np.argwhere(mask)[:, ::-1], Image.new("1", mask.shape[::-1])
        ImageDraw.Draw(canvas).polygon(points[ConvexHull(points).vertices].ravel().tolist(), fill=1)
        assert np.array_equal(convex_hull(mask), canvas)


def test_the_hull_of_a_line_is_that_line():
    for line in (np.eye(9, dtype=bool), np.tile(np.arange(9) == 4, (9, 1))):
        assert np.array_equal(convex_hull(line), line)
