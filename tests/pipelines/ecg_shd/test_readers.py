import numpy as np
import pydicom
import pytest
import wfdb
from hypothesis import given
from hypothesis import strategies as st

from chordae.cli.commands import inspect
from chordae.cohort.folders import scan_folder
from chordae.recordings.ecg.leads import Channel, assemble
from chordae.recordings.ecg.reading import read_ecg
from chordae.recordings.files import examine, files_of
from chordae.recordings.recording import UnreadableRecordingError
from chordae.study.workspace.sources import copy_manifest
from chordae.tables.reading import read_table
from pipelines.ecg_shd.files import LEADS, microvolts, write_muse, write_wfdb

SIGNAL = microvolts()


@pytest.mark.parametrize("record", ["chapman/WFDBRecords/01/010/JS00001", "ptbxl/records100/00000/00001_lr"])
def test_real_records_read_as_the_wfdb_package_reads_them(real_ecgs, record):
    ecg, theirs = read_ecg(real_ecgs / record), wfdb.rdrecord(str(real_ecgs / record))
    np.testing.assert_array_equal(ecg.millivolts, theirs.p_signal.T.astype(np.float32))
    assert ecg.rate == theirs.fs


def test_the_real_malformed_header_is_refused(real_ecgs):
    with pytest.raises(UnreadableRecordingError, match="malformed WFDB header"):
        read_ecg(next(real_ecgs.rglob("JS01052.hea")))


def test_no_real_record_fails_its_checksums(real_ecgs):
    refused = []
    for header in (headers := sorted(real_ecgs.rglob("*.hea"))):
        try:
            read_ecg(header)
        except UnreadableRecordingError:
            refused.append(header.stem)
    assert (len(headers), refused) == (1500, ["JS01052"])


def test_a_real_dicom_gives_its_rhythm_strip_and_its_measurements(real_data):
    path = real_data / "dicom" / "waveform_ecg.dcm"
    ecg = read_ecg(path)
    np.testing.assert_allclose(ecg.millivolts, pydicom.dcmread(path).waveform_array(0).T / 1000, atol=1e-6)
    assert (ecg.rate, ecg.seconds) == (1000, 10)
    assert (
        ecg.stated.items()
        >= {"age": "42", "sex": "F", "pr_interval": "161", "ventricular_rate": "61"}.items()
    )


@pytest.mark.parametrize("storage", ["16", "212", "24"])
def test_records_that_the_wfdb_package_wrote(tmp_path, storage):
    signal = SIGNAL.T / 1000
    signal[5, 7] = np.nan
    calibration = {"fmt": [storage] * 12, "adc_gain": [200] * 12, "baseline": [7] * 12}
    wfdb.wrsamp("r", 500, ["mV"] * 12, LEADS, signal, write_dir=str(tmp_path), **calibration)
    np.testing.assert_allclose(read_ecg(tmp_path / "r.hea").millivolts, signal.T, atol=1e-6)


@given(st.permutations(range(12)), st.sampled_from([str.lower, str.upper, "Lead {}".format]))
def test_leads_are_found_by_name(order, spelt):
    ecg = assemble([Channel(spelt(LEADS[at]), SIGNAL[at], "uV") for at in order], 500, {})
    np.testing.assert_allclose(ecg.millivolts, SIGNAL / 1000, atol=1e-6)
    assert not ecg.derived


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"names": [*LEADS[:11], "V4R"]}, "no lead V6"),
        ({"names": [*LEADS[:11], "v5"]}, "lead V5 is stored twice"),
        ({"gain": "1000/mmHg"}, "no known unit"),
        ({"gain": "0/mV"}, "uncalibrated"),
        ({"rate": 5}, "sampling rate"),
    ],
)
def test_a_header_that_cannot_be_trusted(tmp_path, options, cause):
    with pytest.raises(UnreadableRecordingError, match=cause):
        read_ecg(write_wfdb(tmp_path / "r", SIGNAL, **options))


def test_a_truncated_or_missing_signal_file(tmp_path):
    header, signal = write_wfdb(tmp_path / "r", SIGNAL), tmp_path / "r.dat"
    signal.write_bytes(signal.read_bytes()[:-2])
    with pytest.raises(UnreadableRecordingError, match="fewer samples"):
        read_ecg(header)
    signal.unlink()
    with pytest.raises(UnreadableRecordingError, match="signal file is missing"):
        read_ecg(header)


def test_muse_xml_with_entities_or_an_absurd_size_is_refused(tmp_path):
    doctype = '<!DOCTYPE RestingECG [<!ENTITY a "sinus"><!ENTITY b "&a;&a;">]>'
    with pytest.raises(UnreadableRecordingError, match="declares entities"):
        read_ecg(write_muse(tmp_path / "entities.xml", SIGNAL, doctype=doctype, statement="&b;"))
    with write_muse(tmp_path / "huge.xml", SIGNAL).open("ab") as file:
        file.truncate(2**32)  # sparse
    with pytest.raises(UnreadableRecordingError, match="too large"):
        read_ecg(tmp_path / "huge.xml")


def test_a_records_hash_covers_both_files_and_not_its_name(tmp_path):
    def hashed(name, signal=SIGNAL, **options):
        return examine(write_wfdb(tmp_path / name, signal, **options))["sha256"]

    assert (
        hashed("a")
        == hashed("b")
        == examine(tmp_path / "a")["sha256"]
        == examine(tmp_path / "a.dat")["sha256"]
    )
    assert (
        len({hashed("a"), hashed("a", SIGNAL + 10), hashed("a", gain="500/mV"), hashed("a", rate=250)}) == 4
    )


def test_a_copy_takes_every_file_of_a_record(tmp_path):
    (tmp_path / "tables").mkdir()
    write_wfdb(tmp_path / "r", SIGNAL)
    (tmp_path / "tables" / "manifest.csv").write_text("patient_id,path\n1,../r\n")
    copy_manifest(read_table(tmp_path / "tables" / "manifest.csv"), tmp_path / "copy")
    copied = tmp_path / "copy" / read_table(tmp_path / "copy" / "manifest.csv").text("path").iloc[0]
    assert [file.name for file in files_of(copied)] == ["r.hea", "r.dat"]
    assert examine(copied) == examine(tmp_path / "r")


def test_a_folder_lists_each_record_once_and_no_other_xml(tmp_path):
    write_wfdb(tmp_path / "first", SIGNAL)
    write_muse(tmp_path / "second.xml", SIGNAL)
    (tmp_path / "notes.xml").write_text("<notes/>")
    scan = scan_folder(tmp_path)
    assert list(scan.recordings["path"]) == ["first.hea", "second.xml"]
    assert list(map(str, scan.skipped)) == ["notes.xml"]


def test_inspect_saves_millivolts_in_the_standard_order(tmp_path, capsys):
    inspect(write_muse(tmp_path / "ecg.xml", SIGNAL), npy=tmp_path / "ecg.npy")
    assert capsys.readouterr().out.count("derived from I and II") == 4
    np.testing.assert_allclose(
        np.load(tmp_path / "ecg.npy"), np.float32(SIGNAL / 1000), atol=1e-6, strict=True
    )
