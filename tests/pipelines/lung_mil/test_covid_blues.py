import pytest

from chordae.core.errors import InputError
from chordae_pipelines.lung_mil.covid_blues import read

CLINICAL = "patient_id,cov_test,oxygen_saturation_with_ox\n10,1,94-97\n1,0,-99\n"
VIDEOS = ["patient_10_L1.mp4", "patient_10_L1_2.mp4", "patient_1_R3.mp4"]


def make(folder, clinical=CLINICAL, videos=VIDEOS):
    (folder / "lus_videos").mkdir()
    (folder / "clinical_variables.csv").write_text(clinical)
    for name in [*videos, ".DS_Store"]:
        (folder / "lus_videos" / name).touch()
    return folder


def test_each_video_has_its_patients_row_and_row_number(tmp_path, capsys):
    table = read(make(tmp_path))
    assert table.path == tmp_path / "clinical_variables.csv"
    assert list(table.frame.itertuples(name=None)) == [
        (2, "10", "lus_videos/patient_10_L1.mp4", "L1", "1", "95.5"),
        (2, "10", "lus_videos/patient_10_L1_2.mp4", "L1", "1", "95.5"),
        (3, "1", "lus_videos/patient_1_R3.mp4", "R3", "0", "-99"),
    ]
    assert (
        "row 2: oxygen_saturation_with_ox is the range 94-97, and is read as 95.5" in capsys.readouterr().out
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"videos": VIDEOS[:2]}, r"row 3 \('1'\): no video"),
        ({"videos": []}, "no video"),
        (
            {"videos": [*VIDEOS, "patient_5_L1.mp4"]},
            r"no row for the patient of lus_videos/patient_5_L1\.mp4",
        ),
        ({"videos": [*VIDEOS, "patient_1_L1.mov"]}, r"patient_1_L1\.mov: not named"),
        ({"clinical": CLINICAL + "1,1,95\n"}, "row 4.*more than one row"),
        ({"clinical": CLINICAL + ",1,95\n"}, "row 4.*not named"),
    ],
)
def test_nothing_unmatched_is_dropped(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(make(tmp_path, **change))


def with_severity(folder, *rows):
    header = "video_file,Severity Score,A-lines,B-lines,comments"
    (make(folder) / "severity.csv").write_text("\n".join([header, *rows]))
    return folder


def test_each_video_has_its_own_readings_and_what_is_unmatched_is_named(tmp_path, capsys):
    rows = "patient_10_L1_2,3.0,no,yes ,white lung", "patient_10_L1,,yes,no,", "patient_7_R1,1.0,yes,no,"
    frame = read(with_severity(tmp_path, *rows)).frame
    readings = frame[["severity", "a_lines", "b_lines"]].fillna("").to_numpy().tolist()
    assert readings == [["", "1", "0"], ["3", "0", "1"], ["", "", ""]]
    assert "comments" not in frame
    said = capsys.readouterr().out
    assert "with no video: row 4 (patient_7_R1)" in said
    assert "no score for lus_videos/patient_10_L1.mp4, lus_videos/patient_1_R3.mp4" in said


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("patient_1_R3,4.0,yes,no,", "not a grade"),
        ("patient_1_R3,1,yes,maybe,", "'maybe'"),
        ("patient_10_L1.mp4,1,yes,no,", "more than one row"),
    ],
)
def test_a_bad_reading_is_named_by_its_own_row(tmp_path, row, cause):
    with pytest.raises(InputError, match=r"severity\.csv, .*row 3") as error:
        read(with_severity(tmp_path, "patient_10_L1,0,yes,no,", row))
    assert cause in str(error.value)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a copy of COVID-BLUES"):
        read(tmp_path)


def test_the_real_data_set(real_data):
    table = read(real_data / "covid-blues")
    patients = table.text("patient_id")
    assert (len(patients), patients.nunique()) == (362, 63)
    assert table.binary("cov_test").groupby(level=0).first().sum() == 33
    assert table.text("severity").value_counts().to_dict() == {"0": 120, "1": 111, "2": 83, "3": 48}
    assert (table.binary("a_lines").sum(), table.binary("b_lines").sum()) == (251, 235)
    assert (patients.map(patients.value_counts()) == table.numbers("number_video_files")).all()
    assert [column for column in table.columns if not table.is_numeric(column)] == ["path", "view"]
