from datetime import date, datetime

import numpy as np
import pyedflib
import pytest
from pyedflib import highlevel

from chordae.recordings.ecg.leads import LEADS, lead_named
from chordae.recordings.ecg.reading import read_ecg
from chordae.recordings.recording import UnreadableRecordingError
from recordings.samples import SAMPLES

pytestmark = pytest.mark.filterwarnings("error::UserWarning:edfio")
SAMPLE = SAMPLES / "signals" / "record.edf"
EXPECTED = read_ecg(SAMPLES / "signals" / "expected.hea").millivolts


def write(path, kind=pyedflib.FILETYPE_EDFPLUS, unit="uV", slow="Resp"):
    """By pyedflib: the eight measured leads in reverse, and a slower channel."""
    scale, top = {"uV": 1000, "mV": 1}[unit], 2**23 if path.suffix == ".bdf" else 2**15
    leads = [at for at in range(11, -1, -1) if at not in (2, 3, 4, 5)]
    ranges = {
        "physical_min": -3 * scale,
        "physical_max": 5 * scale,
        "digital_min": -top,
        "digital_max": top - 1,
    }
    headers = [highlevel.make_signal_header(f"ECG {LEADS[at]}", unit, 250, **ranges) for at in leads]
    signals = [*(EXPECTED[leads].astype(float) * scale), np.zeros(250)]
    patient = highlevel.make_header(patientcode="P7", sex="Female", startdate=datetime(2024, 3, 10, 9))
    patient["birthdate"] = date(1960, 3, 11)
    headers.append(highlevel.make_signal_header(slow, "uV", 25))
    highlevel.write_edf(str(path), signals, headers, patient, file_type=kind)
    return path


def edited(path, *changes):
    content = path.read_bytes()
    for old, new in changes:
        assert old in content
        assert len(old) == len(new)
        content = content.replace(old, new, 1)
    path.write_bytes(content)
    return path


def test_the_sample_is_its_twin():
    ecg = read_ecg(SAMPLE)
    np.testing.assert_allclose(ecg.millivolts, EXPECTED, atol=1e-3)
    assert ecg.rate == 250


@pytest.mark.parametrize(
    ("name", "kind", "unit"),
    [
        ("r.edf", pyedflib.FILETYPE_EDF, "uV"),
        ("r.edf", pyedflib.FILETYPE_EDFPLUS, "mV"),
        ("r.bdf", pyedflib.FILETYPE_BDF, "mV"),
        ("r.bdf", pyedflib.FILETYPE_BDFPLUS, "uV"),
    ],
)
def test_each_kind_reads_as_in_pyedflib(tmp_path, name, kind, unit):
    ecg = read_ecg(path := write(tmp_path / name, kind, unit))
    signals, *_ = highlevel.read_edf(str(path))
    theirs = np.array(signals[7::-1]) / {"uV": 1000, "mV": 1}[unit]
    np.testing.assert_allclose(ecg.millivolts[[0, 1, *range(6, 12)]], theirs, atol=1e-6)
    np.testing.assert_allclose(ecg.millivolts, EXPECTED, atol=6e-3)  # the twin's own leads are rounded
    if kind in (pyedflib.FILETYPE_EDFPLUS, pyedflib.FILETYPE_BDFPLUS):
        assert ecg.stated.items() >= {"age": "63", "sex": "F", "patient_id": "P7"}.items()
    else:
        assert not ecg.stated


def test_what_recorders_leave_is_read(tmp_path):
    whole = read_ecg(path := write(tmp_path / "r.edf")).millivolts
    edited(path, (b"10      1   ", b"-1      1   "), (b"uV      ", b"\xb5V      "), (b"EDF+C", b"EDF+D"))
    path.write_bytes(path.read_bytes() + bytes(100))
    assert np.array_equal(read_ecg(path).millivolts, whole)


@pytest.mark.parametrize(("name", "kind"), [("r.edf", 1), ("r.bdf", 3)])
def test_a_break_in_the_recording_is_missing_samples(tmp_path, name, kind):
    whole = read_ecg(path := write(tmp_path / name, kind)).millivolts
    edited(path, (b"DF+C", b"DF+D"), (b"+9\x14\x14\0\0\0", b"+9.2\x14\x14\0"))
    expected = np.insert(whole, [2250] * 50, np.nan, axis=1)
    assert np.array_equal(read_ecg(path).millivolts, expected, equal_nan=True)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ([(b"10      1   ", b"99999999" + b"1   ")], "fewer samples"),
        ([(b"10      1   ", b"9       1   ")], "more samples"),
        ([(b"10      1   ", b"10      0   ")], "malformed"),
        ([(b"5000    ", b"-3000   ")], "uncalibrated"),
        ([(b"5000    ", b"five    ")], "malformed"),
        ([(b"uV      ", b"        ")], "no known unit"),
        ([(b"Resp   ", b"ECG III")], "different sampling rates"),
        ([(b"ECG V6", b"EEG Cz")], "no lead V6"),
        ([(b"DF+C", b"DF+D"), (b"+9\x14\x14", b"+8\x14\x14")], "overlap"),
        ([(b"DF+C", b"DF+D"), (b"+9\x14\x14", b"xx\x14\x14")], "times cannot be read"),
        ([(b"DF+C", b"DF+D"), (b"+9\x14\x14" + bytes(8), b"+999999999\x14\x14")], "too long"),
    ],
)
def test_a_file_that_cannot_be_trusted(tmp_path, changes, cause):
    with pytest.raises(UnreadableRecordingError, match=cause):
        read_ecg(edited(write(tmp_path / "r.edf"), *changes))


def test_labels_as_recorders_write_them():
    names = {"ECG V1": "V1", "EKG II": "II", "ECG-aVR": "aVR", "ECGI": "I", "ECG -aVR": None, "ECG1": None}
    assert {name: lead_named(name) for name in names} == names
