"""Aggregates name no rare value, and hold no figure of one patient."""

import base64
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from chordae.cli.commands import evaluate
from chordae.cohort.cohort import Cohort
from chordae.model.optional.warnings import input_warnings
from chordae.report.exports import metric_tables
from chordae.study.reports.cohort import cohort_section
from chordae.study.reports.study import write_study_report
from chordae.tasks import evaluation as analysis
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae_pipelines.lung_mil.inputs import clinical_matrix
from evaluation import cohorts
from support.bags import bag_cohort, problem, with_table

RARE = "Okonkwo"


def everything_in(folder):
    text = " ".join(path.read_text() for path in folder.iterdir())
    return text + " ".join(base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]+)', text))


def evaluated(frame, by=()):
    return analysis.evaluate(Predictions.of(frame), EvaluationOptions(by=by, bootstrap=20))


def test_a_study_names_no_level_of_one_patient_and_still_counts_them(tmp_path):
    record = cohorts.study(120, 60, by=["site"], covariates=["site"], contrasts=[], bootstrap=20)
    frame = record.predictions.assign(site=np.where(record.predictions.index == 3, RARE, "North"))
    tracked = write_study_report(replace(record, predictions=frame), tmp_path)
    assert RARE not in everything_in(tmp_path) + json.dumps(tracked)
    sizes = pd.read_csv(tmp_path / "metrics.csv").query("split == 'test'").groupby("level")["n"].max()
    assert sizes.to_dict() == {"all": 60, "North": 59, "rarer values": 1}
    assert "1 patient in all" in (tmp_path / "report.html").read_text()


def test_a_table_of_frames_names_no_level_of_one_patient_however_many_frames_they_have(tmp_path):
    patient = np.arange(12).repeat(8)
    frames = {
        "patient_id": patient,
        "dice": np.linspace(0.8, 0.9, 96),
        "quality": np.where(patient, "good", RARE),
    }
    pd.DataFrame(frames).to_csv(tmp_path / "frames.csv", index=False)
    evaluate(str(tmp_path / "frames.csv"), tmp_path / "out", bootstrap=20)
    assert RARE not in everything_in(tmp_path / "out")
    assert set(pd.read_csv(tmp_path / "out" / "metrics.csv")["level"]) == {"all", "good", "rarer values"}


def test_five_patients_are_enough_to_name_a_level():
    frame = cohorts.predictions(40).assign(site=["four"] * 4 + ["five"] * 5 + [None] + ["many"] * 30)
    sizes = {group.level: result.n for group, result in evaluated(frame, ["site"]).results.items()}
    assert sizes == {"all": 40, "five": 5, "many": 30, "missing": 1, "rarer values": 4}


@pytest.mark.parametrize("figures", [{"y_disease": [0, 1] * 20, "p_disease": 0.4}, {"dice": 0.8}])
def test_a_common_level_is_not_named_in_a_split_where_one_patient_has_it(tmp_path, figures):
    rows = {"split": ["development"] * 20 + ["test"] * 20, "site": ["North"] * 21 + ["South"] * 19}
    pd.DataFrame({"patient_id": range(40), **rows, **figures}).to_csv(tmp_path / "rows.csv", index=False)
    evaluate(str(tmp_path / "rows.csv"), tmp_path / "out", by=["site"], bootstrap=20)
    sizes = pd.read_csv(tmp_path / "out" / "metrics.csv").groupby(["split", "level"])["n"].max()
    assert sizes["test"].to_dict() == {"all": 20, "South": 19, "rarer values": 1}
    assert sizes["development"].to_dict() == {"all": 20, "North": 20}


def test_a_split_of_one_patient_shows_neither_their_label_nor_their_score_nor_their_sex():
    frame = cohorts.predictions(40).assign(split=["stray"] + ["test"] * 39)
    evaluation = evaluated(frame)
    stray = metric_tables(evaluation)["metrics.csv"].query("split == 'stray'")
    assert stray["n"].tolist() == [1]
    assert stray[["value", "events"]].isna().all(axis=None)
    outcomes, baseline, _ = cohort_section(evaluation, ["sex", "age"]).blocks
    assert baseline.header[1] == "Stray (n = 1)"
    assert {row[1] for row in (outcomes.rows[-1], *baseline.rows)} == {"–"}


def test_a_reliability_bin_of_one_patient_has_only_its_size():
    frame = cohorts.predictions(40).assign(p_disease=[0.87654] + [0.2] * 39)
    bins = metric_tables(evaluated(frame))["reliability.csv"].query("calibration == 'none'")
    assert bins["n"].tolist() == [39, 1]
    assert bins["predicted"].tolist() == pytest.approx([0.2, np.nan], nan_ok=True)


def test_a_model_stores_no_rare_level_or_site_and_its_notes_name_none():
    cohort = bag_cohort()
    cohort = with_table(cohort, sex=[RARE, *cohort.cohort.examinations["sex"][1:]])
    recordings = cohort.cohort.recordings
    views = recordings["view"].mask(recordings["exam_id"] < "P0004", RARE)
    cohort = replace(cohort, cohort=Cohort(cohort.cohort.examinations, recordings.assign(view=views)))
    method = problem(cohort, {"inputs": "early"}).method
    notes = " ".join(input_warnings(method, cohort))
    assert RARE.lower() not in (json.dumps(method.layout) + notes).lower()
    assert "sex is rare or unknown in 1 examinations" in notes
    new = pd.DataFrame({"sex": ["F", RARE, "new", None]})
    expected = [[1, 0, 0], [0, 0, 1], [0, 0, 1], [np.nan] * 3]
    np.testing.assert_array_equal(clinical_matrix(new, {"sex": method.levels["sex"]}), expected)
