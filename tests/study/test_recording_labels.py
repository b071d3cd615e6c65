"""A study with a grade for each recording, beside a label of the patient, and its model in use."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from chordae.cli.commands import evaluate, predict, transport
from chordae.cohort.cohort import Cohort
from chordae.core.workspace import Workspace
from chordae.operations.gate.scoring import IncomparableError, score_versions
from chordae.operations.serving.service import Service
from chordae.study.context import Context
from chordae.study.loading import load_study
from chordae_pipelines.lung_mil.synthetic import synthesise
from operations.drift.commands import run_drift
from operations.serving.client import running, upload
from support.bags import demo_settings
from support.commands import set_params
from support.forked import chordae

pytestmark = [pytest.mark.study, pytest.mark.slow]
MODEL = "lung-mil/1"


def graded_cohort(folder, patients, seed):
    synthesise(folder, patients, seed)
    rows = pd.read_csv(folder / "manifest.csv")
    grade = (rows["finding"] + rows["finding_visible"]).astype("Int64").mask(rows.index % 40 == 7)
    rows = rows[["patient_id", "path", "view", "finding"]].assign(severity=grade)
    rows.assign(synthetic=1).to_csv(folder / "manifest.csv", index=False)
    return rows


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    rows, root = graded_cohort(folder / "ward", 30, seed=0), folder / "study"
    labels = "--label", "severity:grades", "--label", "finding"
    options = "--pipeline", "lung-mil", "--data", folder / "ward", "--split", "held-out"
    said = chordae(folder, "init", root, *options, *labels)
    set_params(root, **demo_settings())
    set_params(
        root,
        split={"folds": 3},
        prepare={"frames": 1, "size": 64},
        model={"normaliser": {"choose": ["standardise", "none"]}},
        train={"epochs": 3, "learning_rate": 0.01},
        search={"trials": 2, "min_epochs": 3},
        evaluate={"bootstrap": 200},
    )
    return root, rows, said + chordae(root, "run")


@pytest.fixture(scope="module")
def arrivals(study):
    folder = study[0].with_name("new")
    return folder, graded_cohort(folder, 12, seed=1)


@pytest.fixture(autouse=True)
def _inside(study, monkeypatch):
    monkeypatch.chdir(study[0])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # which MLflow sets, so that it is put back


def examinations_in(text):
    return re.findall(r".{0,40}[Ee]xamination.{0,20}", text)


def test_each_recording_has_a_row_in_its_patients_split(study):
    _, rows, said = study
    assert "Unit: recording, since severity varies" in said
    assert "predicted from that recording alone: finding" in said
    assert f"severity in {rows['severity'].isna().sum()} recordings" in said
    table = pd.read_csv("results/lung-mil/predictions/predictions.csv")
    joined = rows.merge(table, on=["patient_id", "path"], validate="1:1")
    assert len(joined) == len(rows) == len(table)
    assert joined["exam_id"].equals(joined["path"])
    assert joined["y_severity"].astype("Int64").equals(joined["severity"])
    assert joined.groupby("patient_id")[["split", "fold"]].nunique().max(axis=None) == 1


def test_the_report_counts_recordings():
    page = Path("results/lung-mil/report/report.html").read_text()
    assert re.search(r"test patients with \d+ recordings", page)
    assert examinations_in(page) == []


def test_predict_and_serve_give_a_row_a_recording(arrivals, tmp_path):
    folder, rows = arrivals
    given = rows.assign(exam_id="visit-" + rows["patient_id"])
    given.loc[0, "path"] = "lost.mp4"
    given.to_csv(folder / "visits.csv", index=False)
    predict(MODEL, folder / "visits.csv", tmp_path / "scores.csv", log=False)
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert scores["exam_id"].tolist() == scores["path"].tolist() == given["path"].tolist()
    assert scores["examination"].tolist() == given["exam_id"].tolist()
    assert scores["unscored_cause"].notna().tolist() == [True] + [False] * (len(rows) - 1)

    evaluate(tmp_path / "scores.csv", tmp_path / "report", by=["view"], bootstrap=20)
    assert examinations_in((tmp_path / "report" / "report.html").read_text()) == []

    files = [folder / path for path in rows["path"][1:3]]
    with running(Service(MODEL, None)) as url:
        served = pd.DataFrame(upload(url, [(f.name, f.read_bytes()) for f in files]).json()["predictions"])
    assert served["exam_id"].tolist() == [file.name for file in files]
    assert served["p_severity_2"].tolist() == pytest.approx(scores["p_severity_2"][1:3].tolist(), abs=1e-5)


def test_late_labels_are_joined_by_path(arrivals, tmp_path):
    folder, rows = arrivals
    rows[["patient_id", "path", "view"]].to_csv(folder / "unread.csv", index=False)
    predict(MODEL, folder / "unread.csv", tmp_path / "scores.csv")
    late = rows[rows["patient_id"].isin(rows["patient_id"].unique()[:7])]
    late[["path", "severity", "finding"]].to_csv(tmp_path / "late.csv", index=False)
    found = run_drift(MODEL, labels=tmp_path / "late.csv")
    assert (found["examinations"], found["patients"], found["labelled_patients"]) == (len(rows), 12, 7)
    assert examinations_in(found["text"]) == []


def test_transport_judges_each_recording(arrivals, tmp_path):
    folder, rows = arrivals
    transport(MODEL, folder / "manifest.csv", tmp_path / "out", bootstrap=20)
    metrics = pd.read_csv(tmp_path / "out" / "metrics.csv").query("split == 'target' and label == 'severity'")
    assert metrics["n"].max() == rows["severity"].count()
    assert examinations_in((tmp_path / "out" / "report.html").read_text()) == []


def test_the_gate_judges_each_recording_and_compares_no_other_unit():
    workspace = Workspace.find()
    context = Context(workspace, load_study(workspace.params, "lung-mil"))
    cohort, model = Cohort.load(context.results / "prepare"), context.results / "model"
    unseen = cohort.where(cohort.examinations["split"] == "test")
    evidence = score_versions(context, unseen, model, {"the champion": model})
    assert sorted(evidence.challenger.rows["exam_id"]) == sorted(unseen.recordings["path"])
    other = replace(context.study, data=context.study.data.model_copy(update={"unit": "examination"}))
    with pytest.raises(IncomparableError, match="scores each recording"):
        score_versions(replace(context, study=other), unseen, model, {})
