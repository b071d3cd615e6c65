import json
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from sklearn.metrics import roc_auc_score

from support.commands import call, stages_run
from support.forked import chordae

pytestmark = pytest.mark.study


@pytest.fixture(scope="module")
def results(finished):
    return finished / "results" / "lung-mil"


@pytest.fixture(scope="module")
def held_out(results):
    table = pd.read_csv(results / "predictions" / "predictions.csv")
    return table.query("variant == 'main' and split == 'test'").set_index("exam_id")


def test_the_summary_and_metrics_give_the_auroc_of_the_predictions(finished, results, held_out):
    area = roc_auc_score(held_out["y_finding"], held_out["p_finding"])
    output = (finished.parent / "output.txt").read_text()
    assert json.loads((results / "metrics.json").read_text())["test_auroc"] == pytest.approx(area)
    assert f"{area:.3f} (95% CI" in output
    assert str(results / "report" / "report.html") in output
    assert "synthetic" in output
    assert len(output.splitlines()) < 20, "library noise belongs in the logs"


def test_mlflow_holds_the_run_its_trials_and_a_champion(finished, results):
    uri = f"sqlite:///{finished}/.chordae/mlflow/mlflow.db"
    client = MlflowClient(uri, uri)
    champion = client.get_model_version_by_alias("lung-mil", "champion")
    run = client.get_run(champion.run_id)
    trials = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{run.info.run_id}'")
    (chosen,) = [trial for trial in trials if trial.data.tags["outcome"] == "chosen"]
    assert (int(champion.version), len(trials), run.info.status) == (1, 3, "FINISHED")
    assert run.data.params["train.learning_rate"] == chosen.data.params["train.learning_rate"]
    assert run.data.tags["mlflow.source.git.commit"] == call(finished, "git", "rev-parse", "HEAD~").strip()
    assert run.data.tags["dvc.data"] in (finished / "data" / "lung-mil.dvc").read_text()
    assert len(client.get_metric_history(run.info.run_id, "curves/main/training_loss")) == 6
    assert "report.html" in [artifact.path for artifact in client.list_artifacts(run.info.run_id)]
    # The trial ran in process, and the study's model on Ray Train with DeepSpeed.
    final_brier = run.data.metrics["curves/main/development_brier"]
    assert final_brier == pytest.approx(chosen.data.metrics["development_brier"], abs=1e-5)


def test_a_second_run_repeats_nothing(finished):
    lock = (finished / "dvc.lock").read_bytes()
    assert stages_run(chordae(finished, "run")) == []
    assert (finished / "dvc.lock").read_bytes() == lock
    assert call(finished, "git", "status", "--porcelain") == ""


def test_predict_gives_the_reports_scores_from_raw_files(finished, sources, held_out, tmp_path):
    chordae(finished, "predict", "lung-mil@champion", sources, "--out", tmp_path / "scores.csv")
    scores = pd.read_csv(tmp_path / "scores.csv").set_index("exam_id").loc[held_out.index]
    np.testing.assert_allclose(scores["raw_finding"], held_out["p_finding"], atol=1e-6)
    assert scores["p_finding"].rank().equals(scores["raw_finding"].rank())
    assert scores["synthetic"].eq(1).all()
    assert scores["hospital"].notna().all()


def test_the_pyfunc_model_gives_them_in_a_new_process(finished, sources, held_out, tmp_path):
    manifest = pd.read_csv(sources / "manifest.csv").query("patient_id in @held_out.index")
    manifest = manifest.assign(path=f"{sources}/" + manifest["path"])[["patient_id", "path", "view"]]
    manifest.to_csv(tmp_path / "input.csv", index=False)
    script = (
        "import mlflow, pandas;"
        "model = mlflow.pyfunc.load_model('models:/lung-mil@champion');"
        "assert model.metadata.signature.outputs.input_names()[2] == 'p_finding';"
        "model.predict(pandas.read_csv('input.csv')).to_csv('output.csv')"
    )
    uri = f"sqlite:///{finished}/.chordae/mlflow/mlflow.db"
    empty_cache = str(tmp_path / "no weights here")
    settings = {"MLFLOW_TRACKING_URI": uri, "MLFLOW_DISABLE_TELEMETRY": "true", "HF_HUB_OFFLINE": "1"}
    call(tmp_path, sys.executable, "-c", script, HF_HOME=empty_cache, **settings)
    scores = pd.read_csv(tmp_path / "output.csv").set_index("exam_id")
    np.testing.assert_allclose(scores.loc[held_out.index, "raw_finding"], held_out["p_finding"], atol=1e-6)


def test_compare_finds_predictions_through_the_hash_that_a_run_cites(finished, results, tmp_path):
    table = results / "predictions" / "predictions.csv"
    chordae(finished, "compare", "lung-mil@champion", table, "--out", tmp_path / "out")
    comparison = pd.read_csv(tmp_path / "out" / "comparison.csv").query("metric == 'auroc'")
    assert comparison["difference"].eq(0).all()
    assert comparison["split"].eq("test").all()


def test_attention_sums_to_one_for_each_examination(results):
    attention = pd.read_csv(results / "predictions" / "attention.csv").groupby("exam_id")["attention"].sum()
    np.testing.assert_allclose(attention, np.ones(30), atol=1e-5)


def test_no_identifier_or_source_path_leaves_the_workspaces_data(finished, sources, results):
    manifest = pd.read_csv(sources / "manifest.csv")
    secrets = {*manifest["patient_id"], *manifest["path"], sources.name}
    shared = [finished / ".chordae" / "mlflow", results / "report", *results.glob("*/data_docs")]
    texts = {path: path.read_bytes() for folder in shared for path in folder.rglob("*") if path.is_file()}
    texts["git"] = call(finished, "git", "log", "--all", "--patch").encode()
    with closing(sqlite3.connect(finished / ".chordae" / "mlflow" / "mlflow.db")) as database:
        texts["database"] = "\n".join(database.iterdump()).encode()
    assert len(shared) == 4
    assert [
        place for place, text in texts.items() if any(secret.encode() in text for secret in secrets)
    ] == []
    assert manifest["patient_id"][0] in (results / "ledger.json").read_text(), "the search would find one"


def test_nothing_calls_out_and_all_is_served_on_loopback(finished):
    if not (finished.parent / "network.json").exists():
        pytest.skip("this machine cannot make a network namespace")
    network = json.loads((finished.parent / "network.json").read_text())
    assert network["control"] > 0
    assert network["attempts"] == 0
    assert network["served"] == ["127.0.0.1"]
