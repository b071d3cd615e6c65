import shutil

import pandas as pd
import pytest

import chordae
from chordae.model.input_manifest import manifest_for
from chordae.tables.table import Table
from chordae_pipelines.ecg_shd.columns import complete
from chordae_pipelines.ecg_shd.tabular import FEATURES
from recordings.samples import SAMPLES
from recordings.vendor_ecgs import COUNTS, scp_report, write_philips, write_scp

SIGNAL = COUNTS[:, :100]
NUMBERS = "<heartrate>75</heartrate><print>160</print><qrsdur>90</qrsdur><qtcb>420</qtcb>"


def columns_of(folder, names, wanted):
    rows = pd.DataFrame({"patient_id": "P001", "path": names}, dtype="str")
    return complete(Table(folder / "manifest.csv", rows), folder, wanted, ())


@pytest.fixture
def exports(tmp_path):
    (folder := tmp_path / "exports").mkdir()
    write_philips(folder / "a81f.xml", SIGNAL, report=f"<globalmeasurements>{NUMBERS}</globalmeasurements>")
    write_scp(folder / "b52c.scp", SIGNAL)
    shutil.copyfile(SAMPLES / "vendors" / "cardiosoft.xml", folder / "c07e.xml")
    shutil.copyfile(SAMPLES / "ecg" / "measurements-and-birth-date.dcm", folder / "d13a.dcm")
    return folder


def test_every_vendor_gives_the_same_tabular_inputs(exports):
    table = columns_of(exports, [path.name for path in exports.iterdir()], FEATURES)
    expected = {
        "age": 63,
        "ventricular_rate": 75,
        "pr_interval": 160,
        "qrs_duration": 90,
        "qt_corrected": 420,
    }
    assert {name: table.numbers(name).tolist() for name in expected} == {
        name: [value] * 4 for name, value in expected.items()
    }
    assert table.text("sex").tolist() == ["female"] * 4


def test_a_manifest_finds_the_patient_and_the_date_in_files_whose_names_say_nothing(exports):
    rows = chordae.manifest(exports, labels=pd.DataFrame({"mrn": ["P001"], "shd": [1]}), on="mrn")
    assert rows[["patient_id", "acquired_at"]].values.tolist() == [["P001", "2024-03-10"]] * 4
    assert rows["exam_id"].nunique() == 4


def test_each_ecg_in_a_patients_folder_of_several_vendors_is_scored_alone(exports):
    table, folder, _ = manifest_for(exports.parent)
    assert complete(table, folder, FEATURES, ()).text("exam_id").tolist() == [
        *(f"exports/{name}" for name in ("a81f.xml", "b52c.scp", "c07e.xml")),
        "A001",
    ]


@pytest.mark.parametrize(
    ("statement", "paced", "poor_quality"),
    [
        ("Sinus rhythm", 0, 0),
        ("Atrial-paced complexes", 0, 0),
        ("Atrial-sensed ventricular-paced rhythm", 1, 0),
        ("A-V DUAL-PACED RHYTHM WITH SOME INHIBITION", 1, 0),
        ("AFIB/FLUT AND V-PACED COMPLEXES", 1, 0),
        ("Right and left arm electrode reversal", 0, 1),
        ("Poor ECG, retry if possible", 0, 1),
    ],
)
def test_statements_exclude_alike_in_every_format(tmp_path, statement, paced, poor_quality):
    report = f"<statement><leftstatement>{statement}</leftstatement></statement>"
    write_philips(tmp_path / "ecg.xml", SIGNAL, report=report)
    write_scp(tmp_path / "ecg.scp", SIGNAL, others={8: scp_report(statement.encode())})
    table = columns_of(tmp_path, ["ecg.xml", "ecg.scp"], ["paced", "poor_quality"])
    assert table.binary("paced").tolist() == [paced] * 2
    assert table.binary("poor_quality").tolist() == [poor_quality] * 2
