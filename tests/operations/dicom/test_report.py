"""Findings as a structured report: what each task says, and text that must survive."""

import numpy as np
import pandas as pd
import pytest
from pydicom import Dataset, dcmread

from chordae.operations.dicom.instances import Algorithm, NewSeries
from chordae.operations.dicom.report import report_of
from chordae.operations.dicom.sources import NotWritableError, read_source, require_one_study
from chordae.tasks.findings import Finding, Findings
from chordae.tasks.task import Target
from support.dicom_results import comments_in, errors_in, results_in, run_tool, write_source

BINARY, NUMBER = Target("tb", "binary"), Target("EF", "number")
LONG = "Выраженная недостаточность митрального клапана по данным эхокардиографии"
LIMIT = "limit of the 90% prediction interval"


@pytest.fixture
def report(tmp_path):
    def write(target=BINARY, row=None, name="lungs", **tags):
        source = write_source(tmp_path / "cine.dcm", np.zeros((2, 4, 4, 3), np.uint8), **tags)
        finding = Finding(target.name, list(Findings.of(target).values(pd.Series(row or {"p_tb": 0.5}))))
        series = NewSeries(Algorithm(name, "3", "lung-mil", "ab" * 32, synthetic=False))
        instance = report_of([finding], ["Mind the patient’s age."], {"a": read_source(source)}, {}, series)
        instance.save_as(tmp_path / "report.dcm", enforce_file_format=True)
        return tmp_path / "report.dcm"

    return write


@pytest.mark.parametrize(
    ("target", "row", "expected"),
    [
        (
            BINARY,
            {"y_tb": 1, "p_tb": 0.1, "raw_tb": 0.2, "threshold_tb": 0.3, "call_tb": 0},
            {"Calibrated risk": 0.1, "Raw score": 0.2, "Threshold of the raw score": 0.3, "Call": "Negative"},
        ),
        (BINARY, {"p_tb": 1e-30}, {"Raw score": 1e-30}),
        (
            Target("d", "classes", ("a", "b")),
            {"p_d_a": 0.4, "p_d_b": 0.6, "raw_d_a": 0.3, "raw_d_b": 0.7, "call_d": "b"},
            {"Class": "b", "Calibrated risk of a": 0.4, "Calibrated risk of b": 0.6}
            | {"Raw score of a": 0.3, "Raw score of b": 0.7},
        ),
        (
            Target(LONG, "grades", ("軽度の僧帽弁逆流", LONG)),
            {f"p_{LONG}_軽度の僧帽弁逆流": 0.4, f"p_{LONG}_{LONG}": 0.6, f"call_{LONG}": "軽度の僧帽弁逆流"},
            {"Grade": "軽度の僧帽弁逆流", "Raw score of 軽度の僧帽弁逆流": 0.4, f"Raw score of {LONG}": 0.6},
        ),
        (
            NUMBER,
            {
                "estimate_EF": 48.5,
                "lower_EF": 40,
                "upper_EF": 57,
                "call_EF_under_50": 1,
                "call_EF_over_70": 0,
            },
            {"Estimate": 48.5, f"Lower {LIMIT}": 40, f"Upper {LIMIT}": 57}
            | {"Estimate under 50": "Yes", "Estimate over 70": "No"},
        ),
        (NUMBER, {"estimate_EF": -1 / 3e7}, {"Estimate": -1 / 3e7}),
    ],
)
def test_each_task_reports_its_results_and_not_the_truth(report, target, row, expected):
    assert results_in(path := report(target, row)) == {target.name: expected}
    assert errors_in(path) == []


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lungs", LONG])
@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 100", "Müller^Jürgen"),
        ("ISO_IR 144", "Иванов^Пётр"),
        ("GB18030", "Wang^XiaoDong=王^小东"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
    ],
)
def test_a_patients_name_survives_in_any_script(report, tmp_path, model, character_set, name):
    other = Dataset()
    other.PatientID, other.TypeOfPatientID = name[-2:], "TEXT"
    tags = {"SpecificCharacterSet": character_set, "PatientName": name, "OtherPatientIDsSequence": [other]}
    written = dcmread(path := report(name=model, **tags))
    if model.isascii():
        assert (
            written.get_item("PatientName").value
            == dcmread(tmp_path / "cine.dcm").get_item("PatientName").value
        )
    assert (written.PatientName, written.OtherPatientIDsSequence[0].PatientID) == (name, name[-2:])
    assert comments_in(path) == "Mind the patient's age."
    if "ISO 2022 IR 87" not in written.SpecificCharacterSet:  # which not every build of DCMTK converts
        assert name in (text := run_tool("dsrdump", "+U8", "+Pl", path)[1])
        assert model in text
        assert errors_in(path) == []


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_odd_values_are_copied_as_they_are(report):
    odd = {"PatientSex": "U", "StudyDate": "2004.08.26", "PatientBirthDate": "00000000", "StudyTime": "10:15"}
    written = dcmread(report(**odd))
    assert {keyword: written.get(keyword) for keyword in odd} == odd


@pytest.mark.parametrize("sop_class", ["1.2.840.10008.5.1.4.1.1.3", "1.2.392.200036.9116.7.8.1.1.1"])
def test_a_retired_or_private_class_is_cited_as_it_is(report, sop_class):
    written = dcmread(path := report(SOPClassUID=sop_class, PatientID="P1"))
    cited = {each.value for each in written.iterall() if each.keyword == "ReferencedSOPClassUID"}
    assert (written.PatientID, cited) == ("P1", {sop_class})
    assert run_tool("dsrdump", path)[0] == 0


@pytest.mark.parametrize("keyword", ["PatientID", "IssuerOfPatientID", "PatientName", "StudyInstanceUID"])
def test_files_that_differ_in_patient_or_study_share_no_report(keyword):
    sources = [Dataset() for _ in range(3)]
    for source, value in zip(sources, ["1.2", "1.2", "1.3"], strict=True):
        setattr(source, keyword, value)
    require_one_study(sources[:2])
    with pytest.raises(NotWritableError, match=keyword):
        require_one_study(sources)
