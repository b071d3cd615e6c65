"""One cross-validated study of a number, grades and a binary label, through all that follows its training."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow.models import get_model_info

from chordae.cli.commands import transport
from chordae.operations.serving.service import Service
from chordae.tracking.server import as_default_server, connect
from operations.drift.commands import run_drift
from operations.promotion.weeks import command, enter
from operations.serving.client import parts_of, running, upload
from operations.serving.cohorts import predicted, pyfunc
from support.clinic import NAME, admit, client_of, manifest_of, save_manifest
from support.commands import set_params
from support.forked import chordae

pytestmark = [pytest.mark.study, pytest.mark.slow]
CHAMPION, LABELS, GRADES = f"{NAME}@champion", ["ef", "severity", "finding"], ["none", "mild", "severe"]


def patients(folder, first, count):
    """Each label is unknown for a tenth of them."""
    rows, rng = admit(folder, first, count), np.random.default_rng(first)
    rows["ef"] = (58 - 8 * rows["fever"] + rng.normal(0, 4, count)).round(1)
    rows["severity"] = np.take(GRADES, np.digitize(rows["crp"] + rng.normal(0, 0.5, count), [0, 1.2]))
    rows[LABELS] = rows[LABELS].astype({"finding": "Int64"}).mask(rng.random((count, 3)) < 0.1)
    return rows


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("mixed") / "study"
    patients(sources := root.with_name("sources"), 0, 200).to_csv(sources / "manifest.csv", index=False)
    options = [*(f"--label={label}" for label in LABELS), "--cut-off=ef<50", "--split=cross-validation"]
    chordae(root.parent, "init", root, "--pipeline", NAME, "--data", sources, *options)
    set_params(
        root,
        data={"covariates": ["fever", "crp", "sex"]},
        split={"folds": 3, "gate_share": 0.9},
        model={"inputs": "clinical", "normaliser": "none", "encoder": "resnet18.a1_in1k"},
        train={"learning_rate": 0.01, "epochs": 30},
        search={"grid": []},
        evaluate={"bootstrap": 100, "by": ["sex"]},
    )
    with pytest.MonkeyPatch.context() as patch:
        enter(root, patch)
        chordae(root, "run")
        yield root


@pytest.fixture(scope="module")
def elsewhere(root):
    """A site that measures the ejection fraction 8 points lower."""
    rows = patients(folder := root.with_name("elsewhere"), 1000, 250)
    return rows.assign(path=f"{folder}/" + rows["path"], ef=rows["ef"] - 8)


def saved(rows):
    rows.to_csv(path := Path.cwd().with_name("elsewhere") / "rows.csv", index=False)
    return path


def agreeing_scores(reference, rows, folder):
    """What `predict` gives, once pyfunc, its signature and the server are seen to give the same."""
    table, loaded = predicted(reference, rows, folder), pyfunc(reference)(rows)
    pd.testing.assert_frame_equal(
        loaded.dropna(axis=1), table[loaded.dropna(axis=1).columns], check_dtype=False
    )
    uri = f"models:/{reference}"
    with as_default_server(connect()):
        assert set(get_model_info(uri).signature.outputs.input_names()) == set(loaded)
    first = rows.iloc[0]
    with running(Service(reference, None)) as url:
        answer = upload(
            url, parts_of(Path(first["path"])), **first[["patient_id", "exam_id", "fever", "crp", "sex"]]
        )
    (served,) = answer.json()["predictions"]
    assert served.keys() == set(loaded) - {"learnt_from"}
    assert served.pop("unscored_cause") is None
    pd.testing.assert_frame_equal(pd.DataFrame([served]), table[list(served)].head(1), check_dtype=False)
    return table


def test_every_way_of_scoring_gives_every_label(elsewhere, tmp_path):
    table = agreeing_scores(CHAMPION, elsewhere[:20], tmp_path)
    assert table["estimate_ef"].between(table["lower_ef"], table["upper_ef"], inclusive="neither").all()
    assert (table["call_ef_under_50"] == (table["estimate_ef"] < 50)).all()
    assert table.filter(like="p_severity_").sum(axis=1).to_numpy() == pytest.approx(1)
    assert set(table["call_severity"]) == set(GRADES)
    assert set(table["call_finding"]) == {0, 1}
    assert (table["meaning_of_p"] == "calibrated risk").all()


def test_an_examination_that_cannot_be_scored_has_no_figure_and_no_call(elsewhere, tmp_path):
    rows = elsewhere[:2].assign(path=["absent.png", elsewhere["path"][1]])
    for table in (predicted(CHAMPION, rows, tmp_path), pyfunc(CHAMPION)(rows)):
        given = table.filter(regex="^(estimate|lower|upper|p|raw|call)_").notna()
        assert given.sum(axis=1).tolist() == [0, given.shape[1]]


def test_mlflow_has_each_labels_own_metric(root):
    client = client_of(root)
    metrics = client.get_run(client.get_model_version(NAME, "1").run_id).data.metrics
    assert metrics["test_ef_mae"] < metrics["test_ef_baseline_mae"]
    for name in ("severity_kappa_quadratic", "severity_at_least_mild_auroc", "finding_auroc"):
        assert metrics[f"test_{name}_lower"] > 0.5
    assert "subgroup/sex/F/test_ef_mae" in metrics


def test_a_site_with_some_labels_is_validated_and_recalibrated(root, elsewhere, tmp_path):
    site, out = saved(elsewhere[:150].drop(columns="finding")), tmp_path / "report"
    transport(CHAMPION, site, out, register="platt", name="local", threshold=["finding=0.3"], bootstrap=100)
    page = (out / "report.html").read_text()
    assert "The estimates are too high for ef; that belongs to the new site." in page
    assert "The target has no label for finding." in page
    assert "It is cross-validated" in page
    metrics = pd.read_csv(out / "metrics.csv").query("subgroup == 'all'")
    figures = metrics.set_index(["split", "label", "calibration", "metric"])["value"]
    own = pd.read_csv(root / "results" / NAME / "predictions" / "predictions.csv")
    assert figures["source", "ef", "none", "mae"] == pytest.approx(
        (own["estimate_ef"] - own["y_ef"]).abs().mean()
    )
    assert figures["target", "ef", "none", "interval_coverage"] < 0.6
    assert figures["target", "ef", "linear", "interval_coverage"] > 0.85
    assert figures["source", "severity", "none", "kappa_quadratic"] > 0.5
    assert set(pd.read_csv(out / "attribution.csv")["label"]) == {
        "ef",
        "severity_at_least_mild",
        "severity_at_least_severe",
    }

    later = elsewhere[150:].reset_index(drop=True)
    old, new = predicted(CHAMPION, later, tmp_path), agreeing_scores("local/1", later, tmp_path)
    assert new["raw_ef"].tolist() == old["estimate_ef"].tolist()
    assert abs((new["estimate_ef"] - new["y_ef"]).mean()) < 1.5
    assert (new["call_ef_under_50"] == (new["estimate_ef"] < 50)).all()
    unchanged = ["call_severity", "p_finding", "call_finding"]
    assert new[unchanged].equals(old[unchanged])
    transport("local/1", saved(later), again := tmp_path / "again", bootstrap=100)
    assert "No label’s estimates are shown to be too high" in (again / "report.html").read_text()


def test_late_labels_recalibrate_only_the_label_that_drifted(root, elsewhere, tmp_path):
    predicted(CHAMPION, elsewhere.drop(columns=LABELS), tmp_path, log=True)
    assert run_drift(CHAMPION).items() >= {"finding": "stable", "labelled_patients": 0}.items()
    found = run_drift(CHAMPION, labels=saved(elsewhere[["exam_id", *LABELS]]), recalibrate=True)
    assert "Recalibrate: the estimates or intervals for ef are off" in found["text"]
    assert "recalibrated for ef." in found["action"]["text"]
    assert found["action"]["outcome"] == "undecided"
    mended = predicted(f"{NAME}/{found['action']['challenger']}", elsewhere[:20], tmp_path)
    assert (mended["raw_ef"] - mended["estimate_ef"]).mean() == pytest.approx(8, abs=1.5)
    assert (mended["call_ef_under_50"] == (mended["estimate_ef"] < 50)).all()


def test_the_gate_judges_every_label_of_a_retrained_model(root):
    save_manifest(root, manifest_of(root), patients(root / "data" / NAME, 2000, 400))
    _, printed = command("retrain", status=4)
    client, version = client_of(root), json.loads(printed)["challenger"]
    page = client.get_model_version(NAME, str(version))
    tracked = client.get_run(page.tags["gate.run"]).data.metrics
    for name in (
        "relative_mae_against_the_champion_for_ef",
        "quadratic_kappa_against_the_champion_for_severity",
        "auroc_against_the_champion",
    ):
        assert tracked[f"{name}_lower"] < tracked[name] < tracked[f"{name}_upper"]
    assert "Interval coverage for ef" in page.description
