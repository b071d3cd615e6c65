import pytest

from chordae.recordings.ecg import reading
from chordae.recordings.file_format import Format
from chordae.recordings.recording import UnreadableRecordingError
from recordings.samples import SAMPLES


def test_an_appended_xml_format_is_told_from_muse_by_its_marker_and_named_in_errors(tmp_path, monkeypatch):
    ecg = reading.read_ecg(SAMPLES / "ecg" / "expected.hea")
    added = Format("HL7 aECG", (".xml",), rb"<\?xml", lambda path: ecg, marker=b"AnnotatedECG")
    monkeypatch.setattr(reading, "ECG_FORMATS", (*reading.ECG_FORMATS, added))
    (file := tmp_path / "ecg.xml").write_text('<?xml version="1.0"?><AnnotatedECG/>')
    assert reading.read_ecg(file) is ecg
    file.write_text("something else")
    with pytest.raises(UnreadableRecordingError, match="not a HL7 aECG, WFDB, MUSE XML or DICOM ECG"):
        reading.read_ecg(file)
