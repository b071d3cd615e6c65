import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from chordae.cohort.cohort import Cohort
from chordae.core.workspace import Workspace
from chordae.operations.gate.scoring import score_versions
from chordae.study.context import Context
from chordae.study.loading import load_study
from chordae.tracking.git import FALLBACK_IDENTITY
from chordae_pipelines.lung_mil.synthetic import synthesise
from chordae_store import Store
from support.commands import call, set_params, stages_run
from support.forked import chordae
from support.source_edits import SourceCopy

pytestmark = [pytest.mark.study, pytest.mark.slow]
RESULTS, DATA = Path("results/lung-mil"), Path("data/lung-mil")


def client_of(workspace):
    uri = f"sqlite:///{workspace}/.chordae/mlflow/mlflow.db"
    return MlflowClient(uri, uri)


def stale_stages(workspace, **environment):
    call(workspace, "dvc", "repro", "fingerprint@lung-mil", **environment)
    status = json.loads(call(workspace, "dvc", "status", "--json"))
    return {name.partition("@")[0] for name in status} - {"fingerprint"}


def test_the_test_split_decides_nothing(workspace, finished, tmp_path):
    """Flip its labels and replace its recordings."""
    splits = json.loads((workspace / RESULTS / "ledger.json").read_text())["splits"]
    manifest = pd.read_csv(workspace / DATA / "manifest.csv")
    held_out = manifest["patient_id"].map(splits) == "test"
    synthesise(tmp_path / "others", patients=10, seed=99)
    others = pd.read_csv(tmp_path / "others" / "manifest.csv")["path"][: held_out.sum()]
    shutil.copytree(tmp_path / "others", workspace / DATA / "others")
    manifest.loc[held_out, "path"] = ("others/" + others).to_numpy()
    manifest.loc[held_out, "finding"] = 1 - manifest["finding"]
    manifest.to_csv(workspace / DATA / "manifest.csv", index=False)

    output = chordae(workspace, "run")

    assert {"prepare", "tune", "train", "evaluate"} <= set(stages_run(output))
    assert f"{held_out.sum()} of {len(manifest)} recordings encoded" in output
    assert "0 of 2 grid cells trained" in output
    for name in ("model/weights.safetensors", "model/model.json", "tune/chosen.json", "tune/trials.json"):
        assert (workspace / RESULTS / name).read_bytes() == (finished / RESULTS / name).read_bytes(), name
    assert (workspace / RESULTS / "metrics.json").read_text() != (
        finished / RESULTS / "metrics.json"
    ).read_text()
    assert len(client_of(workspace).search_model_versions()) == 1, "the same model is the same version"
    chordae(workspace, "evaluate", "lung-mil@champion", "--out", tmp_path / "cited", "--bootstrap", 200)
    cited = pd.read_csv(tmp_path / "cited" / "metrics.csv").query("variant == 'main' and split == 'test'")
    latest = json.loads((workspace / RESULTS / "metrics.json").read_text())["test_auroc"]
    assert cited.query("metric == 'auroc'")["value"].iloc[0] == pytest.approx(latest)


def test_an_experiment_retrains_without_encoding_and_sets_no_alias(workspace):
    for record in (".chordae/mlflow", "registry"):
        shutil.rmtree(workspace / record)
    call(workspace, "git", *FALLBACK_IDENTITY, "commit", "--all", "--message", "Forget the versions")
    entry = json.loads((workspace / RESULTS / "prepare" / "keys.json").read_text())["resnet18.a1_in1k"]
    store = Store(workspace / ".chordae" / "store")
    damaged, *others = entry.values()
    written = [store.path(key).stat().st_mtime_ns for key in others]
    store.path(damaged).chmod(0o644)
    store.path(damaged).write_bytes(store.path(damaged).read_bytes()[:-9])

    changes = ["train.learning_rate=0.02", "model.normaliser=layer_norm", "search.grid=[]"]
    output = call(workspace, "dvc", "exp", "run", *(f"--set-param=lung-mil.{change}" for change in changes))

    assert "1 of " in output, "only the damaged entry is encoded"
    assert [store.path(key).stat().st_mtime_ns for key in others] == written
    assert store.intact(damaged)
    assert "development_brier" in call(workspace, "dvc", "metrics", "diff")
    assert client_of(workspace).get_registered_model("lung-mil").aliases == {}
    assert not (workspace / "registry").exists()
    assert "lung-mil has versions 1." in chordae(workspace, "sync")


def test_a_training_parameter_leaves_preparation_alone(workspace):
    set_params(workspace, train={"epochs": 7})
    assert stale_stages(workspace) == {"tune", "train", "evaluate", "register"}


def test_another_encoder_needs_preparation(workspace):
    set_params(workspace, model={"encoder": {"choose": ["resnet50.a1_in1k"]}})
    assert stale_stages(workspace) == {"prepare", "tune", "train", "evaluate", "register"}


def test_changed_model_code_reruns_the_stages_that_use_it(workspace, tmp_path):
    source = SourceCopy(tmp_path / "code")
    source.change_class("chordae_pipelines/lung_mil/method.py", "LungMethod")
    assert stale_stages(workspace, **source.environment) == {"tune", "train", "predict", "evaluate"}


def test_harmless_edits_and_upgrades_rerun_nothing_and_another_resize_encodes_again(workspace, tmp_path):
    source = SourceCopy(tmp_path / "code")
    source.edit_harmlessly()
    assert stages_run(call(workspace, "chordae", "run", **source.environment)) == []
    source.change_the_resize()
    output = call(workspace, "dvc", "repro", "prepare@lung-mil", **source.environment)
    assert re.search(r" (\d+) of \1 recordings encoded", output)
    assert "train" in stale_stages(workspace, **source.environment)


def test_run_registers_again_with_a_server_that_lacks_the_model(workspace, tmp_path):
    uri = f"sqlite:///{tmp_path}/other.db"
    for _ in range(2):
        assert stages_run(chordae(workspace, "run", MLFLOW_TRACKING_URI=uri)) == []
    client = MlflowClient(uri, uri)
    assert [int(version.version) for version in client.search_model_versions()] == [1]
    assert len(client.search_runs([client.get_experiment_by_name("lung-mil").experiment_id])) == 4
    assert "champion" in client.get_registered_model("lung-mil").aliases


def test_a_moved_workspace_finds_its_own_models(workspace, sources, tmp_path):
    recording = next(sources.rglob("*.mp4"))
    chordae(workspace, "predict", "lung-mil/1", recording, "--out", tmp_path / "one.csv")
    assert len(pd.read_csv(tmp_path / "one.csv")) == 1
    shutil.rmtree(workspace / ".chordae" / "mlflow" / "artifacts" / "lung-mil" / "models")
    chordae(workspace, "predict", "lung-mil/1", recording, "--out", tmp_path / "two.csv", status=2)


def test_the_gate_takes_no_arrays_from_a_preparation_that_no_model_has_followed(workspace):
    """As after a run with other settings that stopped in training."""
    listing = workspace / RESULTS / "prepare" / "keys.json"
    keys = json.loads(listing.read_text())["resnet18.a1_in1k"]
    listing.write_text(
        json.dumps({"resnet18.a1_in1k": dict(zip(keys, reversed(keys.values()), strict=True))})
    )
    context = Context(Workspace(workspace), load_study(workspace / "params.yaml", "lung-mil"))
    cohort = Cohort.load(listing.parent)
    held_out = cohort.where(cohort.examinations["split"] == "test")
    scored = score_versions(context, held_out, workspace / RESULTS / "model", {}).challenger.rows
    own = pd.read_csv(workspace / RESULTS / "predictions" / "predictions.csv").query("variant == 'main'")
    expected = own.set_index("exam_id")["p_finding"][scored["exam_id"]]
    assert scored["p_finding"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
