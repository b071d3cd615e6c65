"""A real study's champion: what `predict` logs, and what `drift` makes of it."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from chordae.cli.commands import predict, transport
from chordae.core.errors import InputError
from chordae.model.saved import load_model
from chordae.operations.drift.scoring_log import now
from chordae.tasks.binary.operating_point import fit_operating_point
from chordae.tracking.lookup import download_model
from operations.drift.commands import run_drift
from support.clinic import NAME, admit, aliases_of, client_of, manifest_of, splits_of, start_study
from support.commands import call
from support.forked import chordae

pytestmark = [pytest.mark.study, pytest.mark.slow]
CHAMPION = f"{NAME}@champion"


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    root = start_study(tmp_path_factory.mktemp("in-use") / "study")
    chordae(root, "run")
    return root


@pytest.fixture(scope="module")
def arrivals(studied):
    rows = admit(studied.with_name("new"), 1000, 600)
    days = pd.to_timedelta(np.arange(600) // 5, "D")
    return rows.assign(
        path=f"{studied.with_name('new')}/" + rows["path"], acquired_at=pd.Timestamp("2025-01-01") + days
    )


@pytest.fixture(autouse=True)
def root(studied, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(studied, tmp_path / "study", symlinks=True))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # which MLflow sets, so that it is put back
    return Path.cwd()


def saved(rows, name="rows.csv"):
    rows.to_csv(name, index=False)
    return Path(name)


def score(rows, **options):
    predict(CHAMPION, saved(rows.drop(columns="finding")), Path("scores.csv"), **options)


def of_the_study(root, split):
    rows = manifest_of(root)
    rows = rows[rows["patient_id"].map(splits_of(root)) == split]
    return rows.assign(path=f"data/{NAME}/" + rows["path"])


def test_the_log_fills_and_labels_come_later(root, arrivals):
    score(arrivals[:50], log=False)
    assert run_drift(CHAMPION).items() >= {"finding": "too_few", "status": 20, "patients": 0}.items()
    score(arrivals[:200])
    score(arrivals[100:300])  # a hundred of them again
    found = run_drift(CHAMPION)
    assert found.items() >= {"finding": "stable", "examinations": 300, "labelled_patients": 0}.items()
    assert "With no label, nothing is known" in found["text"]

    labels = arrivals[50:320].rename(columns={"finding": "Result", "exam_id": "Exam ID"})[
        ["Exam ID", "Result"]
    ]
    found = run_drift(CHAMPION, labels=saved(labels), label=["finding=Result"])
    assert (found["finding"], found["labelled_patients"]) == ("stable", 250)
    assert found["warnings"] == ["20 of the 270 labelled exam_ids were never scored."]
    out = root / "results" / NAME / "drift"
    assert {"prevalence", "AUROC", "calibration intercept"} < set(
        pd.read_csv(out / "timeline.csv")["measure"]
    )
    assert "Over time" in (out / "report.html").read_text()
    for file in (*out.iterdir(), download_model(CHAMPION) / "reference.json"):
        assert "ward-" not in file.read_text().lower()
    assert "scoring-log" not in call(root, "git", "status", "--porcelain", "--untracked-files")
    assert run_drift(CHAMPION, until=f"{now() - timedelta(2):%Y-%m-%d}")["patients"] == 0


def test_a_label_is_not_given_to_the_wrong_visit(arrivals):
    visits = arrivals[:40].drop(columns="exam_id")
    score(visits)
    score(arrivals[40:45].drop(columns="exam_id").assign(patient_id=visits["patient_id"][:5].to_numpy()))
    found = run_drift(CHAMPION, labels=saved(visits[["patient_id", "finding"]]))
    assert (found["examinations"], found["patients"], found["labelled_patients"]) == (45, 40, 35)
    assert "No label was joined to 10 examinations" in found["warnings"][0]


def test_what_the_model_was_developed_on_cannot_flatter_it(root, arrivals):
    development = of_the_study(root, "development")
    returning = arrivals[:30].assign(patient_id=development["patient_id"][:30].to_numpy())
    cohort = saved(pd.concat([development[30:], returning, arrivals[30:100]]))
    found = run_drift(CHAMPION, data=cohort)
    assert (found["patients"], found["labelled_patients"]) == (100, 70)
    assert found["reference_patients"] == len(development)
    assert run_drift(CHAMPION, data=cohort, other_site=True)["labelled_patients"] == 100


def test_a_period_of_a_cohort(arrivals):
    assert (
        run_drift(CHAMPION, data=saved(arrivals[:100]), since="2025-01-03", until="2025-01-13")["patients"]
        == 50
    )


def test_a_lower_prevalence_is_recalibrated_but_only_the_gate_could_promote_that(root, arrivals):
    rarer = arrivals[(arrivals["finding"] == 0) | (np.arange(600) % 25 == 0) | (np.arange(600) % 25 == 6)]
    cohort = saved(
        pd.concat([rarer, of_the_study(root, "test").assign(patient_id=lambda own: "new " + own["exam_id"])])
    )
    assert run_drift(CHAMPION, data=cohort, retrain=True).items() >= {"status": 22, "action": None}.items()
    for _ in range(2):
        action = run_drift(CHAMPION, data=cohort, recalibrate=True)["action"]
        assert action.items() >= {"kind": "recalibrate", "outcome": "undecided", "challenger": 2}.items()
    assert aliases_of(client_of(root)).items() >= {"champion": 1, "challenger": 2}.items()

    score(rarer)
    scores = pd.read_csv("scores.csv").merge(rarer[["exam_id", "finding"]])
    expected = fit_operating_point(scores["finding"], scores["raw_finding"], 0.9)  # without the test patients
    old, new = (load_model(download_model(f"{NAME}/{each}")).calibrators["finding"] for each in (1, 2))
    assert (new.intercept, new.slope, new.threshold) == pytest.approx(
        (expected.intercept, expected.slope, old.threshold)
    )
    after = run_drift(f"{NAME}/2", labels=saved(rarer))  # it shares its parent's log
    assert (after["patients"], after["labelled_patients"]) == (len(rarer), 0)
    assert "as the model was recalibrated on them" in after["warnings"][0]
    transport(f"{NAME}/2", saved(rarer[5:]), root.with_name("transported"), bootstrap=20)
    page = (root.with_name("transported") / "report.html").read_text()
    assert f"calibrator was fitted on {len(rarer) - 5} of these recordings" in page
    with pytest.raises(InputError, match="are for the champion"):
        run_drift(f"{NAME}/2", recalibrate=True)

    shutil.rmtree(root / "results" / NAME / "prepare")  # which the gate reads
    assert run_drift(CHAMPION, data=saved(rarer), recalibrate=True)["action"]["outcome"] == "failed"


def test_a_lost_ranking_sets_off_a_retrain_and_tells_the_scheduler(root, arrivals):
    cohort = saved(
        arrivals[:300].assign(finding=np.random.default_rng(0).permutation(arrivals["finding"][:300]))
    )
    output = chordae(root, "drift", CHAMPION, "--data", cohort, "--recalibrate", "--retrain", status=23)
    found = json.loads(output.splitlines()[-1])
    assert "Retrain: the AUROC of finding fell from" in found["text"]
    assert found["action"].items() >= {"kind": "retrain", "outcome": "unchanged", "champion": 1}.items()
    assert found == json.loads((root / "results" / NAME / "drift" / "drift.json").read_text())


def test_bad_input(root, arrivals):
    twice = saved(pd.DataFrame({"patient_id": ["a", "a"], "finding": [0, 1]}), "twice.csv")
    for options, cause in [
        ({"since": "01/02/2025"}, "write a date such as"),
        ({"since": "2025-02-01", "until": "2025-01-01"}, "is not before"),
        ({"labels": twice}, "row 2.*different values for one patient_id"),
        ({"labels": saved(arrivals[["patient_id"]], "none.csv")}, "one of the model's labels"),
        ({"data": saved(arrivals.drop(columns="acquired_at")), "since": "30d"}, "need a column acquired_at"),
        ({"dataset": "ptbxl"}, "needs --data"),
        ({"out": root / "results" / NAME / "report"}, "another kind of report"),
    ]:
        with pytest.raises(InputError, match=cause):
            run_drift(CHAMPION, **options)
