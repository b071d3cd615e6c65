"""What measurement does without SciPy, so that an exported model needs none."""

import sys

import numpy as np
import pytest
from scipy import ndimage, signal

from chordae.evaluation.overlap import frame_metrics
from chordae_pipelines.echo_seg.measurement.beats import prominent_peaks
from chordae_pipelines.echo_seg.measurement.simpson import bilinear


def test_peaks_are_scipys():
    rng = np.random.default_rng(0)
    for _ in range(300):
        values, least = rng.integers(0, 6, rng.integers(2, 40)).astype(float), rng.integers(5)
        assert np.array_equal(prominent_peaks(values, least), signal.find_peaks(values, prominence=least)[0])


def test_interpolation_is_scipys():
    rng = np.random.default_rng(0)
    mask, points = np.pad(rng.random((9, 14)) < 0.6, 1), rng.uniform(-4, 20, (20, 200, 2))
    expected = ndimage.map_coordinates(mask.astype(np.float32), points.transpose(2, 0, 1), order=1)
    assert np.array_equal(bilinear(mask, points), expected)


def test_distances_between_outlines_are_scipys(monkeypatch):
    masks = ndimage.maximum_filter(np.random.default_rng(0).random((2, 40, 50)) < 0.01, (1, 5, 7))
    expected = frame_metrics(*masks, (0.3, 0.5))
    monkeypatch.setitem(sys.modules, "scipy.spatial", None)
    assert frame_metrics(*masks, (0.3, 0.5)) == pytest.approx(expected, rel=1e-12)
