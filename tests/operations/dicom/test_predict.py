"""`predict --dicom` from end to end, with a model of each pipeline."""

import shutil
import stat
from dataclasses import replace
from functools import cache
from pathlib import Path

import highdicom
import nibabel
import numpy as np
import pandas as pd
import pytest
from pydicom import dcmread

import chordae
from chordae.recordings.reading import read_frames
from chordae.tracking.loaded_model import LoadedModel
from chordae.tracking.pinning import Pinned
from support.dicom_results import (
    cited_by,
    comments_in,
    errors_in,
    files_of,
    results_in,
    run_tool,
    write_source,
)

RELEASED = Path(__file__).parents[2] / "released" / "0.1.0"
PATIENT = {"PatientID": "P1", "PatientName": "Doe^Jo", "AccessionNumber": "A7", "StudyDate": "20240102"}


@cache
def model(pipeline):
    return chordae.load(RELEASED / "models" / pipeline)


def cine(pipeline="echo-seg"):
    return read_frames(next((RELEASED / "recordings" / pipeline).rglob("*.avi")))


def manifest(folder, *rows, **columns):
    """Each row is a patient and a path."""
    pd.DataFrame(rows, columns=["patient_id", "path"]).assign(**columns).to_csv(
        folder / "in.csv", index=False
    )
    return folder / "in.csv"


def predict(pipeline, source, **options):
    return model(pipeline).predict(source, log=False, **options)


def test_masks_and_measurements_join_their_sources_study(tmp_path):
    source = dcmread(write_source(tmp_path / "a4c.dcm", cine(), **PATIENT))
    table = manifest(tmp_path, ("p", "a4c.dcm"), view="4CH", row_spacing_mm=1.4, column_spacing_mm=1.7)
    row = predict("echo-seg", table, out=tmp_path / "out", dicom=(folder := tmp_path / "out" / "dicom")).iloc[
        0
    ]
    seg, report = sorted(folder.iterdir())
    masks = nibabel.load(next((tmp_path / "out").rglob("masks.nii.gz"))).get_fdata().T
    frames = highdicom.seg.segread(seg).get_pixels_by_source_frame(
        source.SOPInstanceUID, combine_segments=True
    )
    assert masks.any()
    assert np.array_equal(frames, masks)
    results = results_in(report)
    assert list(results["mask"].values()) == row[["edv_ml", "esv_ml", "ef_percent"]].tolist()
    assert results["mask, 4CH, end-systole"]["Area"] == pytest.approx(
        masks[int(row["es_frame"])].sum() * 0.0238
    )
    assert cited_by(report) == {source.SOPInstanceUID, dcmread(seg).SOPInstanceUID}
    for written in map(dcmread, (seg, report)):
        assert {keyword: written.get(keyword) for keyword in PATIENT} == PATIENT
        assert written.StudyInstanceUID == source.StudyInstanceUID
        assert written.SeriesInstanceUID != source.SeriesInstanceUID
        assert written.ContentQualification == "RESEARCH"
        assert written.SeriesDescription.startswith("RESEARCH ONLY, SYNTHETIC: echo-seg/")
        assert "ventric" not in str(written).casefold().replace("no ventricle", ""), (
            "the structure has no name"
        )
    assert dcmread(report).VerificationFlag == "UNVERIFIED"
    assert errors_in(seg, report) == []


@pytest.mark.slow
def test_each_examination_has_its_own_warnings_or_is_named_as_having_no_report(tmp_path, capsys):
    short = cine()[::4]
    for name, patient, study in (("a", "A", "1.1"), ("b", "B", "1.2"), ("c", "C", "1.3"), ("d", "D", "1.3")):
        own = "1.9" if name in "cd" else f"{study}.9"
        write_source(tmp_path / f"{name}.dcm", short, study, PatientID=patient, SOPInstanceUID=own)
    write_source(tmp_path / "e.dcm", short, PatientID="E", SeriesInstanceUID="")
    shutil.copy(next((RELEASED / "recordings" / "echo-seg").rglob("*.avi")), tmp_path / "f.avi")
    paths = ["a.dcm", "b.dcm", "c.dcm", "d.dcm", "e.dcm", "f.avi", "missing.dcm"]
    names = ["../a/ü", "b", "mixed", "mixed", "bare", "video", "lost"]
    table = manifest(tmp_path, *zip(names, paths, strict=True), view=[None, "4CH", "2CH", *["4CH"] * 4])
    folder = tmp_path / "dicom"
    assert len(predict("echo-seg", table, dicom=folder)) == 6
    reports = {dcmread(path).PatientID: path for path in files_of(folder, "SR")}
    assert {name: "view is not stated" in comments_in(path) for name, path in reports.items()} == {
        "A": 1,
        "B": 0,
    }
    assert [dcmread(path).PatientID for path in files_of(folder, "SEG")] == list("ABCD")
    assert len(list(folder.rglob("*"))) == 6
    assert reports["A"].name == "000002-SR-_a_.dcm"
    said = " ".join("".join(capsys.readouterr()).split())
    for cause in (
        "mixed (its files differ in PatientID",
        "e.dcm has no Series",
        "f.avi is not DICOM",
        "lost (it",
        "SOPInstanceUID with another: c.dcm, d.dcm.",
    ):
        assert cause in said


def test_a_report_names_its_version_and_the_files_that_were_passed_over(tmp_path):
    scan = dcmread(write_source(tmp_path / "scan.dcm", cine()[:1]))
    write_source(tmp_path / "trace.dcm", cine()[1:2], ImageType=["ORIGINAL", "PRIMARY", "", "0002"])
    table = manifest(tmp_path, ("p", "scan.dcm"), ("p", "trace.dcm"))
    loaded = replace(LoadedModel.of(str(RELEASED / "models" / "echo-seg")), pinned=Pinned("lv/7", "lv", 7))
    chordae.Model(loaded, tmp_path).predict(table, dicom=tmp_path / "dicom", log=False)
    seg, report = sorted((tmp_path / "dicom").iterdir())
    assert "trace.dcm is excluded (an M-mode trace)" in comments_in(report)
    assert cited_by(report) == {scan.SOPInstanceUID, dcmread(seg).SOPInstanceUID}
    assert dcmread(report).SeriesDescription.endswith(": lv/7")
    (algorithm,) = dcmread(seg).SegmentSequence[0].SegmentationAlgorithmIdentificationSequence
    assert (algorithm.AlgorithmName, algorithm.AlgorithmVersion) == ("lv", "7")


def test_what_cannot_succeed_is_refused_before_any_work(tmp_path):
    source, out = write_source(tmp_path / "in" / "a.dcm", cine()[:2]), tmp_path / "out"
    for recordings, folder, cause in (
        (RELEASED / "recordings" / "echo-seg", tmp_path / "dicom", "is a DICOM file"),
        (source, source.parent, "new or empty folder"),
        (source, source / "dicom", "not a writable folder"),
    ):
        with pytest.raises(chordae.InputError, match=cause):
            predict("echo-seg", recordings, out=out, dicom=folder)
    assert set(tmp_path.rglob("*")) == {source.parent, source}


@pytest.mark.slow
def test_with_no_file_to_show_for_it_the_command_fails_and_keeps_the_scores(tmp_path):
    source = write_source(tmp_path / "a.dcm", cine()[:2], StudyInstanceUID="")
    with pytest.raises(chordae.InputError, match=r"scores are kept.*no StudyInstanceUID"):
        predict("echo-seg", source, out=tmp_path / "scores.csv", dicom=tmp_path / "dicom")
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 1


@pytest.mark.slow
def test_two_runs_share_no_uid_and_are_as_private_as_their_source(tmp_path):
    (source := write_source(tmp_path / "a.dcm", cine()[:2])).chmod(0o600)
    for name in "12":
        predict("echo-seg", source, dicom=tmp_path / name)
    written = list(map(dcmread, tmp_path.glob("[12]/*")))
    assert len({uid for each in written for uid in (each.SOPInstanceUID, each.SeriesInstanceUID)}) == 8
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in tmp_path.rglob("*")} == {0}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pipeline", "name"),
    [
        ("echo-seg", "dicom/examples_ybr_color.dcm"),
        ("echo-seg", "dicom/examples_palette.dcm"),
        ("echo-seg", "dicom/OBXXXX1A_rle_2frame.dcm"),
        ("echo-hmil", "dicom/examples_ybr_color.dcm"),
        ("lung-mil", "dicom/examples_rgb_color.dcm"),
        ("ecg-shd", "dicom/waveform_ecg.dcm"),
        ("ecg-shd", "ecg-vendors/toolkit.dcm"),
    ],
)
@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_real_files_give_results_with_no_error_of_their_own(real_data, tmp_path, capsys, pipeline, name):
    source = dcmread(shutil.copy(real_data / name, tmp_path / "real.dcm"))
    rows = pd.read_csv(RELEASED / "recordings" / pipeline / "manifest.csv")
    rows.drop(columns=["mask_path", "frame", "phase"], errors="ignore").assign(path="real.dcm").to_csv(
        tmp_path / "in.csv", index=False
    )
    row = predict(pipeline, tmp_path / "in.csv", dicom=(folder := tmp_path / "dicom")).iloc[0]
    (report,) = files_of(folder, "SR")
    assert source.SOPInstanceUID in cited_by(report)
    reported = [value for values in results_in(report).values() for value in values.values()]
    assert reported
    assert set(row.filter(regex="^(p_|raw_|threshold_|ef_percent|novelty)").dropna()) <= set(reported)
    if source.StudyInstanceUID.is_valid:
        assert errors_in(*folder.iterdir()) == []
        assert not any("Error" in line for line in run_tool("dcentvfy", report, tmp_path / "real.dcm")[2])
    else:
        assert all("UID" in error or "invalid data values" in error for error in errors_in(report))
        assert "invalid UIDs: real.dcm" in " ".join("".join(capsys.readouterr()).split())
