import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import median_filter
from scipy.signal import medfilt

from chordae.recordings.ecg.leads import Ecg
from chordae.recordings.recording import UnreadableRecordingError
from chordae_pipelines.ecg_shd.median import by_sorting
from chordae_pipelines.ecg_shd.median_kernel import by_sorted_window
from chordae_pipelines.ecg_shd.params import Preparation
from chordae_pipelines.ecg_shd.preparation import prepare
from pipelines.ecg_shd.files import microvolts

MILLIVOLTS = np.float32(microvolts() / 1000)


def prepared(millivolts, rate=500):
    return prepare(Ecg(np.float32(millivolts), rate, ()), Preparation())


def changed(lead, samples, value):
    millivolts = MILLIVOLTS.copy()
    millivolts[lead, samples] = value
    return millivolts


@given(
    arrays(np.float32, st.tuples(st.just(2), st.integers(1, 80)), elements=st.integers(-5, 5)),
    st.sampled_from([1, 3, 9, 51]),
)
def test_each_running_median_is_scipys(rows, window):
    for running_median in (by_sorting, by_sorted_window):
        np.testing.assert_array_equal(
            running_median(rows, window), median_filter(rows, (1, window), mode="constant")
        )


def test_the_authors_steps():
    counts = MILLIVOLTS[:, ::2].astype(float) * 1000 / 4.88
    expected = [lead - medfilt(medfilt(lead, 51), 151) for lead in counts]
    np.testing.assert_allclose(prepared(MILLIVOLTS), expected, atol=1e-4)


@pytest.mark.parametrize("rate", [100, 250, 257, 360, 1000])
def test_any_rate_gives_the_same_waveform(rate):
    def sampled(rate):
        return np.sin(2 * np.pi * np.arange(4, 16)[:, None] * np.arange(12 * rate) / rate)

    error = prepared(sampled(rate), rate) - prepared(sampled(500))
    assert np.abs(error[:, 150:-150]).max() * 0.00488 < 0.01  # millivolts, away from the ends


def test_a_gap_of_a_tenth_of_a_second_is_bridged_by_a_line():
    line = np.linspace(MILLIVOLTS[3, 99], MILLIVOLTS[3, 150], 52)[1:-1]
    np.testing.assert_allclose(
        prepared(changed(3, slice(100, 150), np.nan)), prepared(changed(3, slice(100, 150), line)), atol=1e-4
    )


@pytest.mark.parametrize(
    ("millivolts", "cause"),
    [
        (changed(3, slice(100, 151), np.nan), "more than 0.1 s of missing"),
        (changed(3, slice(-51, None), np.nan), "more than 0.1 s of missing"),
        (changed(3, slice(None), np.nan), "more than 0.1 s of missing"),
        (changed(3, slice(None, None, 2), np.nan), "a tenth of its samples"),
        (changed(11, slice(None), 0.3), "a flat lead"),
        (MILLIVOLTS[:, :-1], "shorter than 10 s"),
        (MILLIVOLTS * 1000, "implausible amplitude"),
        (MILLIVOLTS / 1000, "implausible amplitude"),
    ],
)
def test_each_fault_has_its_cause(millivolts, cause):
    with pytest.raises(UnreadableRecordingError, match=cause):
        prepared(millivolts)
