"""The MIMIC-IV cohort, from small downloads in which each patient stands on one boundary."""

from dataclasses import replace
from datetime import datetime, timedelta

import pandas as pd
import pytest

from chordae.cohort.datasets import check_dataset, read_dataset
from chordae.cohort.sql import database
from chordae.core.errors import InputError
from chordae_pipelines.ecg_shd import pipeline
from chordae_pipelines.ecg_shd.mimic.records import read_encounters
from chordae_pipelines.ecg_shd.synthetic.heart import Intervals
from chordae_pipelines.ecg_shd.synthetic.layout import FILES, Download

NOON, DAY, SECOND = datetime(2150, 6, 1, 12), timedelta(days=1), timedelta(seconds=1)
NORMAL = {"lvef": 60, "mitral_regurg": "Trace"}
WEAK = NORMAL | {"lvef": 30}

KEPT = {
    "plain": {},
    "same moment": {"echoes": [(0 * DAY, NORMAL)]},
    "day 365": {"echoes": [(365 * DAY, NORMAL)]},
    "nearest echo": {"echoes": [(-DAY, NORMAL), (9 * DAY, NORMAL), (2 * DAY, WEAK)]},
    "tied echoes": {"echoes": [(DAY, WEAK), (DAY, NORMAL)]},
    "nearer is prosthetic": {"echoes": [(DAY, NORMAL | {"mvr_structure2": "Mechanical"}), (40 * DAY, WEAK)]},
    "native valve": {"echoes": [(DAY, NORMAL | {"avr_structure1": "Native", "pvr_structure1": ""})]},
    "unassessable": {"echoes": [(DAY, NORMAL | {"rv_function": "Cannot assess RV function"})]},
    "latest ecg": {"ecgs": [(-DAY, {}), (0 * DAY, {"rr_interval": 500}), (5 * DAY, {})]},
    "tied ecgs": {"ecgs": [(0 * DAY, {"rr_interval": 500}), (0 * DAY, {})]},
    "latest is paced": {"ecgs": [(-DAY, {"rr_interval": 500}), (0 * DAY, {"report_1": "Paced"})]},
    "18": {"age": 18},
    "rr 300": {"rr_interval": 300},
    "rr 2000": {"rr_interval": 2000},
    "no p wave": {"p_onset": 29999},
    "no t wave": {"t_end": 29999},
    "no qrs onset": {"qrs_onset": 29999},
    "atrial pacing": {"report_1": "Atrial-paced rhythm"},
    "reversible": {"report_1": "Reversible ischemia in lateral leads; reversed R wave progression"},
}
REPORTS = (
    *(
        "Atrial-sensed ventricular-PACED rhythm",
        "Demand pacemaker",
        "Ventricular pacing",
        "A-V sequential pacing",
        "Poor quality",
    ),
    *(
        "Technically limited",
        "Uninterpretable",
        "Cannot be interpreted",
        "Defective",
        "Suboptimal",
        "Artifact",
    ),
    *("Suspect arm lead reversal", "Arm leads reversed"),
)
LEFT_OUT = {
    "after day 365": {"echoes": [(365 * DAY + SECOND, NORMAL)]},
    "echo first": {"echoes": [(-SECOND, NORMAL)]},
    "no lvef": {"echoes": [(DAY, {"biplane_lvef": 60, "mitral_regurg": "Trace"})]},
    "no valve": {"echoes": [(DAY, {"lvef": 60, "mitral_regurg": " "})]},
    "not tte": {"echoes": [(DAY, NORMAL, "tee")]},
    **{f"{valve} implant": {"echoes": [(DAY, NORMAL | {f"{valve}vr_structure1": "x"})]} for valve in "amtp"},
    **{
        word: {"echoes": [(DAY, NORMAL | {f"{valve}v_leaflets": word})]}
        for valve, word in zip(
            "amtpa", ("Bioprosthesis", "Mechanical", "Annuloplasty ring", "Tissue valve", "TAVR"), strict=True
        )
    },
    "17": {"age": 17},
    **{f"rr {value}": {"rr_interval": value} for value in (299, 2001, 29999)},
    **{report: {"report_17": report} for report in REPORTS},
}
SUBJECTS = {name: 100 + number for number, name in enumerate(KEPT | LEFT_OUT)}


def write_download(folder, patients):
    download = Download(folder)

    def add(subject, age=60, echoes=((DAY, NORMAL),), ecgs=None, **changes):
        download.add(
            "patients", subject_id=subject, gender="M", anchor_age=age - 3, anchor_year=NOON.year - 3
        )
        for offset, own in ecgs or [(0 * DAY, changes)]:
            download.add_ecg(subject, NOON + offset, Intervals(640, 160, 90, 360), "", **own)
        for offset, *echo in echoes:
            download.add_echo(subject, NOON + offset, *echo)

    for name, options in patients.items():
        add(SUBJECTS[name], **options)
    download.write()
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_download(tmp_path_factory.mktemp("mimic [it's]"), KEPT | LEFT_OUT)


@pytest.fixture(scope="module")
def dataset(folder):
    return read_dataset(pipeline, "mimic-iv", folder)


@pytest.fixture(scope="module")
def rows(dataset):
    frame = dataset.table.frame
    return frame.set_index(
        frame["patient_id"].map({str(subject): name for name, subject in SUBJECTS.items()})
    )


def test_who_is_in_the_cohort(rows):
    assert sorted(rows.index) == sorted(KEPT)


def test_the_nearest_eligible_echo_labels_the_latest_eligible_ecg(rows):
    assert set(rows.index[rows["shd"] == "1"]) == {"nearest echo", "tied echoes", "nearer is prosthetic"}
    assert set(rows.index[rows["ventricular_rate"] == "120.0"]) == {
        "latest ecg",
        "tied ecgs",
        "latest is paced",
    }


def test_intervals_come_from_fiducial_points(rows):
    values = rows[["age", "ventricular_rate", "pr_interval", "qrs_duration", "qt_corrected"]].astype(float)
    assert values.loc["plain"].tolist() == pytest.approx([60, 93.75, 160, 90, 450])
    assert {name: list(row.index[row.isna()]) for name, row in values.iterrows() if row.hasnans} == {
        "no p wave": ["pr_interval"],
        "no t wave": ["qt_corrected"],
        "no qrs onset": ["pr_interval", "qrs_duration", "qt_corrected"],
    }


def test_the_flow_adds_up(dataset):
    counts = pd.Series([step.recordings for step in dataset.flow])
    assert counts[0] == len(SUBJECTS) + 4
    assert (-counts.diff()[1:]).tolist() == [0, 0, 1, 4 + 1, 7, 2, 3, 14 + 1, 2]
    assert counts.iloc[-1] == dataset.flow[-1].patients == len(KEPT)


def test_sensitivity_analyses_leave_out_the_right_patients(dataset, rows):
    def left_out(name, label):
        (truth,) = (each.truth for each in dataset.relabellings if (each.name, each.label) == (name, label))
        return set(rows.index[truth[rows["exam_id"]].isna().to_numpy()])

    assert left_out("Within 30 days", "shd") == {"day 365", "nearer is prosthetic"}
    assert left_out("Without unassessable ventricles", "rv_dysfunction") == {"unassessable"}
    assert left_out("With the field filled in", "rv_dysfunction") == set(KEPT) - {"unassessable"}


def test_expectations_advise_on_absent_fields_and_stop_at_a_wrong_composite(dataset, tmp_path):
    notes = check_dataset(dataset, tmp_path).notes
    assert "No study has the fields of pericardial_effusion, so it is negative throughout." in notes
    assert not any(exam in (tmp_path / "index.html").read_text() for exam in dataset.table.frame["exam_id"])
    (suite := dataset.suite()).rows.loc[1, ["shd", "days_to_echo"]] = [1, -1]
    with pytest.raises(
        InputError, match=r"(?s)days_to_echo is outside 0 to 365.*disagrees with its components"
    ):
        check_dataset(replace(dataset, suite=suite), None)


def test_a_user_changes_the_definitions_and_their_words_stay_text(folder, tmp_path):
    text = (
        pipeline.definitions["mimic-iv"]
        .read_text()
        .replace("days: 365", "days: 364")
        .replace("all_of: [lvef]", "all_of: [LVEF]")
    )
    text = text.replace("best_lvef, at_most: 45", "best_lvef, at_most: 60")
    (tmp_path / "own.yaml").write_text(text.replace("text: pulm_regurg", 'text: "o\'clock; --"'))
    dataset = read_dataset(pipeline, "mimic-iv", folder, tmp_path / "own.yaml")
    assert dataset.table.frame["lvef_lte_45"].tolist() == ["1"] * (len(KEPT) - 1)
    assert "o'clock; --" in dataset.notes[1]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda text: text.replace("2150-06-01 12:00:00", "noon"), r"record_list\.csv.*Line: 2.*ecg_time"),
        (lambda text: text.replace("ecg_time", "time"), r"record_list\.csv.*ecg_time"),
        (lambda text: text + text.splitlines()[1] + "\n", r"record_list\.csv.*one row, unlike 40000000"),
    ],
)
def test_a_damaged_table_is_named(tmp_path, change, fault):
    path = write_download(tmp_path, {"plain": {}}) / FILES["record_list"]
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=fault):
        read_dataset(pipeline, "mimic-iv", tmp_path)


def encounters(tables, ecgs):
    with database() as db:
        return read_encounters(db, tables, ecgs.assign(id=ecgs.index.astype("str")))


def test_care_setting_and_race_on_the_real_demo(real_data):
    tables = {path.name.split(".")[0]: path for path in (real_data / "mimic-iv-demo").rglob("*.csv.gz")}
    admissions = pd.read_csv(tables["admissions"], dtype=str, parse_dates=["admittime", "dischtime"])
    stays = pd.read_csv(tables["icustays"], dtype=str, parse_dates=["intime", "outtime"])
    eve = admissions["admittime"].dt.normalize() - DAY
    moments = [(admissions, admissions["dischtime"]), (admissions, eve), (admissions, eve - SECOND)]
    moments += [(stays, stays["outtime"]), (stays, stays["outtime"] + SECOND)]
    ecgs = pd.concat(
        [pd.DataFrame({"patient_id": table["subject_id"], "time": time}) for table, time in moments],
        ignore_index=True,
    )
    intensive, admitted = list(stays.itertuples()), list(admissions.itertuples())

    def setting(patient, time):
        own = [each for each in admitted if each.subject_id == patient]
        if any(each.subject_id == patient and each.intime <= time <= each.outtime for each in intensive):
            return "Intensive care"
        if any(each.admittime <= time <= each.dischtime for each in own):
            return "Inpatient ward"
        acute = [
            each for each in own if each.admission_type not in ("ELECTIVE", "SURGICAL SAME DAY ADMISSION")
        ]
        soon = any((each.admittime.date() - time.date()).days in (0, 1) for each in acute)
        return "Acute presentation" if soon else "Outpatient"

    found = encounters(tables, ecgs)
    assert found["encounter"].tolist() == [setting(*row) for row in ecgs.itertuples(index=False)]
    assert found["encounter"].nunique() == 4
    race = found["race"].groupby(ecgs["patient_id"]).first()
    values = admissions.groupby("subject_id")["race"].agg(set)
    for value, group in {
        "WHITE": "White",
        "BLACK/CAPE VERDEAN": "Black",
        "UNABLE TO OBTAIN": "Unknown",
    }.items():
        assert set(race[values == {value}]) == {group}


@pytest.mark.parametrize(
    ("admitted", "emergency", "race"),
    [
        (["UNKNOWN", "UNKNOWN"], "SOUTH AMERICAN", "Hispanic"),
        (["ASIAN - CHINESE", "ASIAN - KOREAN"], "WHITE", "Asian"),
        (["BLACK/AFRICAN", "PORTUGUESE"], "", "Other"),
        (["WHITE"], "BLACK/AFRICAN", "Black"),
    ],
)
def test_race_prefers_the_informative_the_frequent_the_recent_and_the_first(
    tmp_path, admitted, emergency, race
):
    times = [NOON + number * DAY for number in range(len(admitted))]
    tables = {"admissions": tmp_path / "a.csv", "edstays": tmp_path / "e.csv"}
    stay = {
        "subject_id": 1,
        "admittime": times,
        "dischtime": times,
        "admission_type": "URGENT",
        "race": admitted,
    }
    pd.DataFrame(stay).to_csv(tables["admissions"], index=False)
    visit = {"subject_id": [1], "intime": times[-1], "outtime": times[-1], "race": emergency}
    pd.DataFrame(visit).to_csv(tables["edstays"], index=False)
    found = encounters(tables, pd.DataFrame({"patient_id": ["1"], "time": times[-1]}))
    assert found.loc[0, ["race", "encounter"]].tolist() == [race, "Emergency department"]
