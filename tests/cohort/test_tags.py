"""Manifests from DICOM tags."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from sklearn.metrics import cohen_kappa_score

from chordae.cohort.folders import scan_folder
from chordae.cohort.joining import join_labels
from chordae.cohort.reader_agreement import cohens_kappa
from chordae.core.errors import InputError
from chordae_pipelines.echo_hmil.cine_files import write_dicom

# The file, then its patient, accession number and study. One patient's number is another's accession number.
FILES = [
    ("a/IM1", "007", "A1", "1.1"),
    ("a/1.2.3", "007", "A1", "1.1"),
    ("b/IM1", "007", "A2", "1.2"),
    ("c/x.dcm", "8", "007", "1.3"),
]


@pytest.fixture
def join(tmp_path):
    folder, cine = tmp_path / "export", np.zeros((2, 8, 8, 3), np.uint8)
    for name, patient, accession, study in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        tags = {"PatientID": patient, "AccessionNumber": accession, "StudyInstanceUID": study}
        write_dicom(folder / name, cine, uid.RLELossless, **tags, StudyDate="20240131", ViewName="A4C")
    write_dicom(folder / "a" / "CT", cine, uid.RLELossless, PatientID="007", Modality="CT")
    (folder / "README").write_text("Exported")

    def joined(table, **options):
        (tmp_path / "labels.csv").write_text(table)
        key = table.partition(",")[0]
        return join_labels(folder, tmp_path / "labels.csv", key, tmp_path / "manifest.csv", **options)

    return joined


def test_by_accession_number(join):
    joined = join("Accession No,diagnosis\nA1,VSD\n007,Normal\nA9,ASD\n")
    assert joined.manifest.to_numpy().tolist() == [
        ["007", "export/a/1.2.3", "A1", "A4C", "2024-01-31", "VSD"],
        ["007", "export/a/IM1", "A1", "A4C", "2024-01-31", "VSD"],
        ["8", "export/c/x.dcm", "007", "A4C", "2024-01-31", "Normal"],
    ]
    assert (joined.recordings_without_row, joined.rows_without_recording) == (["b/IM1"], ["row 4: A9"])
    assert sorted(map(str, joined.not_recordings)) == ["README", "a/CT"]


def test_by_patient_each_study_is_an_examination(join):
    joined = join("patient_id,diagnosis\n007,VSD\n")
    assert joined.manifest["exam_id"].tolist() == ["A1", "A1", "A2"]
    assert "several studies: 1" in joined.remarks[0]


def test_by_study_with_the_tables_own_pseudonyms(join):
    manifest = join("uid,patient_id,diagnosis\n1.2,P1,VSD\n1.3,P2,ASD\n").manifest
    assert manifest[["patient_id", "exam_id", "diagnosis"]].to_numpy().tolist() == [
        ["P1", "1.2", "VSD"],
        ["P2", "1.3", "ASD"],
    ]


def test_a_key_that_fits_two_tags_is_refused_until_one_is_chosen(join):
    with pytest.raises(InputError, match=r"both the DICOM tag AccessionNumber and .* PatientID"):
        join("id,diagnosis\n007,VSD\n")
    assert join("id,diagnosis\n007,VSD\n", source="accession").manifest["patient_id"].tolist() == ["8"]


def test_an_accession_number_of_two_patients_is_refused(join, tmp_path):
    cine = np.zeros((2, 8, 8, 3), np.uint8)
    write_dicom(tmp_path / "export" / "z", cine, uid.RLELossless, PatientID="9", AccessionNumber="A1")
    with pytest.raises(InputError, match=r"row 2 \('A1'\): files of several patients"):
        join("accession,diagnosis\nA1,VSD\n")


def test_readers_must_agree_or_be_adjudicated(join):
    table = "accession,one,two,diagnosis\nA1,VSD,vsd,\nA2,ASD,PDA,{}\n007,Normal,Normal,\n"
    with pytest.raises(InputError, match=r"row 3 \('ASD'\).*kappa is 0\.571"):
        join(table.format(""), readers=["one", "two"])
    joined = join(table.format("PDA"), readers=["one", "two"])
    assert joined.manifest["diagnosis"].tolist() == ["VSD", "VSD", "PDA", "Normal"]
    assert "one" not in joined.manifest
    assert "kappa is 0.571 over 3 rows. Disagreements, all resolved: 1" in joined.remarks[0]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abd")), max_size=30))
def test_kappa_is_scikit_learns(pairs):
    one, other = map(pd.Series, zip(("a", "b"), *pairs, strict=True))
    assert cohens_kappa(one, other) == pytest.approx(cohen_kappa_score(one, other))


def test_a_real_folder_is_scanned_by_its_tags(real_data, tmp_path):
    for number, file in enumerate(sorted((real_data / "dicom").iterdir())):
        shutil.copyfile(file, tmp_path / f"IM{number}")
    scan = scan_folder(tmp_path)
    assert sorted(scan.recordings["patient_id"]) == ["11-05-25-142825", "11-05-25-142825", "13US1", "204"]
    assert len(scan.skipped) == 3  # two licences and an ECG
