"""The table of formats, and the names of those that are not read."""

import io
import re
import subprocess
import sys
import tarfile
import zipfile
from importlib import metadata
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pydicom import Dataset, uid
from scipy.io import savemat

import chordae
from chordae.core.code_hashing.dependencies import CodeDependencies
from chordae.model.input_manifest import manifest_for
from chordae.recordings.ecg.reading import read_ecg
from chordae.recordings.file_format import first_match, format_of
from chordae.recordings.formats import ECGS, FORMATS, PICTURES
from chordae.recordings.not_read import NOT_READ
from chordae.recordings.reading import probe
from chordae.recordings.recording import UnreadableRecordingError
from recordings.samples import SAMPLES
from recordings.videos import drifting_frames, write_video

ROWS = [known for part in FORMATS.values() for known in part]


def picture(kind):
    return lambda path: Image.new("RGB", (16, 16)).save(path, kind)


def text(content, encoding="utf-8"):
    return lambda path: path.write_text(content, encoding)


def dicom(class_uid):
    def write(path):
        dataset = Dataset()
        dataset.SOPClassUID, dataset.SOPInstanceUID = class_uid, "1.2.3"
        dataset.save_as(path, implicit_vr=True, enforce_file_format=True)

    return write


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("IM1", "")


def tarred(path):
    with tarfile.open(path, "w") as archive:
        archive.addfile(tarfile.TarInfo("IM1"))


def array(path):
    np.save(content := io.BytesIO(), np.zeros(3))
    path.write_bytes(content.getvalue())


def muxed(suffix, codec):
    return lambda path: write_video(path.with_suffix(suffix), drifting_frames(2), codec).rename(path)


WRITERS = [
    ("PDF", picture("PDF")),
    ("HEIC or AVIF", picture("AVIF")),
    ("JPEG 2000 outside DICOM", picture("JPEG2000")),
    ("ZIP", zipped),
    ("7z, RAR or tar", tarred),
    ("MATLAB", lambda path: savemat(path, {"ecg": np.zeros(3)}, appendmat=False)),
    ("NumPy array", array),
    ("MXF", muxed(".mxf", "mpeg2video")),
    ("Shockwave Flash", muxed(".swf", "flv")),
    ("Playlist", muxed(".m3u8", "libx264")),
    ("Playlist", muxed(".mpd", "libx264")),
    ("DICOM structured report", dicom(uid.ComprehensiveSRStorage)),
    ("DICOM presentation state", dicom(uid.GrayscaleSoftcopyPresentationStateStorage)),
    ("DICOM raw data", dicom(uid.RawDataStorage)),
    ("PDF in DICOM", dicom(uid.EncapsulatedPDFStorage)),
    ("DICOMDIR", dicom(uid.MediaStorageDirectoryStorage)),
    ("GE Sapphire XML", text('<sapphire xmlns="urn:ge:sapphire:dcar_1"/>', "utf-16")),
]


@pytest.mark.parametrize(("name", "write"), WRITERS, ids=[name for name, _ in WRITERS])
@pytest.mark.parametrize("read", [probe, read_ecg])
def test_a_known_format_is_named_whatever_its_suffix(tmp_path, name, write, read):
    write(path := tmp_path / "file")
    with pytest.raises(UnreadableRecordingError, match=f"^a format that is not read: {name}"):
        read(path)


def test_manifest_and_predict_count_what_is_not_read(tmp_path, capsys):
    for name in ("a.pdf", "b.pdf"):
        picture("PDF")(tmp_path / name)
    counted = "Not read: PDF (2); export an ECG as a waveform, not as a printout."
    with pytest.raises(chordae.InputError, match=re.escape(counted)):
        chordae.manifest(tmp_path)
    picture("PNG")(tmp_path / "P1_L1.png")
    chordae.manifest(tmp_path)
    assert counted in capsys.readouterr().out
    assert counted in manifest_for(tmp_path)[2]
    assert manifest_for(tmp_path / "a.pdf")[0].frame["path"].tolist() == [
        "a.pdf"
    ]  # so that it gets its cause


def test_a_workbook_is_no_archive_to_unpack(tmp_path):
    pd.DataFrame({"a": [1]}).to_excel(tmp_path / "labels.xlsx")
    assert format_of(tmp_path / "labels.xlsx", NOT_READ) is None


def test_a_recording_of_the_other_kind_and_other_xml_are_named(tmp_path):
    with pytest.raises(UnreadableRecordingError, match=r"^AVI, but not an ECG$"):
        read_ecg(SAMPLES / "avi-null-frames/clip.avi")
    (tmp_path / "a.xml").write_text("<?xml version='1.0'?><report/>")
    with pytest.raises(UnreadableRecordingError, match="XML of no known"):
        read_ecg(tmp_path / "a.xml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_xml_is_told_apart_by_its_marker_in_any_encoding(encoding):
    start = "<?xml version='1.0'?>\n<!-- exported -->\n<AnnotatedECG>".encode(encoding)
    assert first_match(ECGS, start).name == "HL7 aECG"


def test_every_row_names_functions_and_libraries_that_exist():
    assert len({known.name for known in ROWS}) == len(ROWS)
    for known in ROWS:
        for reference in (known.reader, known.other_files, known.marker):
            assert not (reference and isinstance(reference, str)) or callable(resolve_name(reference))
        assert all(map(metadata.version, known.libraries))


def test_the_table_imports_no_readers_library():
    code = "import sys, chordae.recordings.files; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"av", "pydicom", "SimpleITK", "nibabel", "wfdb", "edfio", "pandas"} & set(loaded.split())


def test_a_key_covers_the_readers_of_its_own_kind_and_no_other():
    def reached(reference):
        code = CodeDependencies([reference], error_messages=False)
        return {f"{each.module.name}:{each.name}" for each in code.definitions}

    pictures = reached("chordae.recordings.reading:read_frames")
    ecgs = reached("chordae.recordings.ecg.reading:read_ecg")
    for part, own, other in ((PICTURES, pictures, ecgs), (ECGS, ecgs, pictures)):
        readers = {known.reader for known in part}
        assert (readers - own, readers & other) == (set(), set())
    assert not any(".not_read:" in name for name in pictures | ecgs)
