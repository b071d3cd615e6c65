import contextlib
import struct
import tracemalloc

import numpy as np
import pytest
import sierraecg
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from chordae.recordings.ecg.leads import LEADS
from chordae.recordings.ecg.philips_xli import decompress
from chordae.recordings.ecg.reading import read_ecg
from chordae.recordings.recording import UnreadableRecordingError
from recordings.vendor_ecgs import COUNTS, packed, residuals, write_philips, xli

SIGNAL = COUNTS[:, :500]
QUICK = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def counts_of(path):
    return read_ecg(path).millivolts / 0.005


def by_sierraecg(path):
    return np.array([lead.samples for lead in sierraecg.read_file(str(path)).leads])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "stated"),
    [
        ("1.03", ("50", "Male", "41", "41", "151", "135", "393")),
        ("1.04", ("60", "Male", "84", "77", "144", "84", "417")),
        ("1.04.01", ("69", "Unknown", "64", "64", "164", "102", "412")),
    ],
)
def test_real_files_equal_an_independent_readers_signals(real_data, version, stated):
    path = real_data / "ecg-vendors" / f"philips-{version}.xml"
    np.testing.assert_allclose(counts_of(path), by_sierraecg(path), atol=1e-3)
    names = ("age", "sex", "ventricular_rate", "atrial_rate", "pr_interval", "qrs_duration", "qt_corrected")
    assert tuple(map(read_ecg(path).stated.get, names)) == stated


def test_the_tests_writer_is_understood_by_the_independent_reader(tmp_path):
    assert np.array_equal(by_sierraecg(write_philips(tmp_path / "ecg.xml", SIGNAL)), SIGNAL)


@pytest.mark.parametrize("version", ["1.03", "1.04"])
@pytest.mark.parametrize(
    ("form", "stored"),
    [("xli", SIGNAL), ("base64", SIGNAL), ("base64", residuals(SIGNAL)), ("plain", SIGNAL)],
)
def test_every_form_gives_the_signal(tmp_path, version, form, stored):
    path = write_philips(tmp_path / "ecg.xml", stored, version=version, form=form)
    np.testing.assert_allclose(counts_of(path), SIGNAL, atol=1e-3)


@pytest.mark.parametrize("form", ["xli", "base64"])
def test_extra_leads_and_unused_channels_are_passed_over(tmp_path, form):
    sixteen, labels = np.r_[SIGNAL, SIGNAL[:4]], (*LEADS, "V3R", "V4R", "V7")
    path = write_philips(tmp_path / "ecg.xml", sixteen, form=form, labels=labels)
    np.testing.assert_allclose(counts_of(path), SIGNAL, atol=1e-3)


def test_what_the_cart_did_not_know_is_not_stated(tmp_path):
    numbers = "<heartrate>75</heartrate><print>Failed</print><qrsdur/><qtcb>-1</qtcb>"
    report = f"<globalmeasurements>{numbers}</globalmeasurements><severity>- DEFECTIVE ECG -</severity>"
    assert read_ecg(write_philips(tmp_path / "ecg.xml", SIGNAL, age="", report=report)).stated == {
        "patient_id": "P001",
        "date": "2024-03-10",
        "sex": "Female",
        "ventricular_rate": "75",
        "statements": "DEFECTIVE ECG",
    }


@pytest.mark.slow
@QUICK
@given(arrays(np.int16, st.integers(3, 3000)))
def test_xli_gives_back_any_samples(samples):
    assert np.array_equal(decompress(xli(samples.astype(int)), 1, len(samples))[0], samples)


@QUICK
@given(st.lists(st.integers(0, 1023) | st.integers(250, 260), max_size=20))
def test_any_codes_are_samples_or_damage(codes):
    chunk = packed("".join(f"{code:010b}" for code in codes))
    with contextlib.suppress(UnreadableRecordingError):
        assert decompress(struct.pack("<I4x", len(chunk)) + chunk, 1, 4).shape == (1, 4)


def expanding(codes):
    """Each of the last codes stands for 768 bytes."""
    chunk = packed("".join(f"{code:010b}" for code in (0, *range(256, 1023), *[1022] * codes)))
    return struct.pack("<I4x", len(chunk)) + chunk


def test_xli_that_expands_far_is_refused_before_it_does():
    data = expanding(30_000)
    tracemalloc.start()
    with pytest.raises(UnreadableRecordingError, match="number of samples"):
        decompress(data, 1, 5500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6e6  # of 23 MB
