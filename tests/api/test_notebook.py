"""The example, in a real Jupyter kernel that has settings and a Ray of its own. The tests share its study."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import chordae
from support.commands import set_params, stages_run

pytestmark = [pytest.mark.study, pytest.mark.slow]

EXAMPLE = Path(__file__).parents[2] / "examples" / "first_study.py"
# The example invites an edit of params.yaml. This one makes it quick.
BEFORE_THE_RUN = """
import contextlib, ray
from chordae.cluster.session import ray_session
from support import host
from support.commands import set_params

set_params(
    study.workspace,
    prepare={"frames": 1, "size": 64},
    model={"encoder": "resnet18.a1_in1k"},
    split={"by": "patient", "folds": 3},
    train={"epochs": 2, "learning_rate": {"log_uniform": [1e-4, 1e-2]}},
    search={"trials": 1},
    evaluate={"bootstrap": 100},
)
(own_ray := contextlib.ExitStack()).enter_context(ray_session())
kept = ray.put("the host's")
host.customise()
before = host.snapshot()
"""
AT_THE_END = """
import json
found = {"changed": host.changed_since(before), "ray": ray.get(kept)}
own_ray.close()
predictions.to_pickle("predictions.pickle")
Path("found.json").write_text(json.dumps(found))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebook")


@pytest.fixture(scope="module")
def outputs(folder, hosts_environment):
    """Of the cell that runs the study."""
    cells = re.split(r"(?m)^(?=# %%)", EXAMPLE.read_text())
    run = next(number for number, cell in enumerate(cells) if "study.run()" in cell)
    sources = [*cells[:run], BEFORE_THE_RUN, *cells[run:], AT_THE_END]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    client = NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": folder}})
    return client.execute(env=hosts_environment).cells[run + 1].outputs


@pytest.fixture
def study(outputs, folder, tmp_path, as_host):
    """A copy, to change freely."""
    return chordae.open(shutil.copytree(folder / "lungs", tmp_path / "lungs"))


def test_the_notebook_shows_each_stage_and_then_the_report(outputs):
    *printed, shown = outputs
    text = "".join(each.text for each in printed)
    assert {"ingest", "train", "evaluate"} <= set(stages_run(text))
    assert "\x1b" not in text
    assert "Test AUROC" in shown.data["text/plain"]
    assert re.match(
        r"<iframe sandbox srcdoc=\"<!doctype html>[^\"]*AUROC[^\"]*\" ", shown.data["text/html"], re.I
    )


def test_the_notebook_keeps_its_settings_and_its_ray(outputs, folder):
    assert json.loads((folder / "found.json").read_text()) == {"changed": [], "ray": "the host's"}
    assert not (folder / "the-hosts-own.db").exists()


def test_the_example_scores_every_new_patient(outputs, folder):
    predictions = pd.read_pickle(folder / "predictions.pickle")
    assert len(predictions) == 4
    assert predictions["p_finding"].between(0, 1).all()


def test_a_result_holds_the_studys_own_tables_even_after_they_change(study, capsys):
    result, results = study.run(), study.workspace / "results" / study.name
    assert stages_run(capsys.readouterr().out) == []
    exact = {"dtype": {"level": "str"}}
    metrics = pd.read_csv(results / "report" / "metrics.csv", **exact)
    predictions = pd.read_csv(results / "predictions" / "predictions.csv", **exact)
    shutil.rmtree(results)
    pd.testing.assert_frame_equal(result.metrics, metrics, check_exact=True)
    pd.testing.assert_frame_equal(result.predictions, predictions, check_exact=True)
    assert result.model == "lung-mil/1"
    again = chordae.evaluate(result.predictions, split="test", bootstrap=20).metrics
    headline = "split == 'test' and metric == 'auroc' and subgroup == 'all' and calibration == 'none'"
    assert again.query(headline)["value"].item() == metrics.query(headline)["value"].item()


def test_two_workspaces_in_turn_keep_their_own_registries_and_logs(study, folder, tmp_path, fresh_python):
    shutil.rmtree(other := shutil.copytree(study.workspace, tmp_path / "other") / "registry")
    shutil.rmtree(other.with_name(".chordae"))
    script = """
        import sys, chordae, pytest
        from support import host
        before = host.snapshot()
        for _ in range(2):
            model = chordae.open("lungs").load()
            with pytest.raises(chordae.InputError, match="lung-mil@champion"):
                chordae.load("lung-mil@champion", workspace="other")
            assert len(model.predict(sys.argv[1])) == 4
        assert chordae.evaluate("lung-mil@champion", workspace="lungs", bootstrap=20).metrics.size
        assert not (changed := host.changed_since(before)), changed
    """
    (study.workspace / ".chordae" / "scoring-log.db").unlink()
    fresh_python(script, folder / "new-patients")
    assert [path.parts[-3] for path in tmp_path.rglob("scoring-log.db")] == ["lungs"]


def test_a_stage_that_fails_raises_an_error_with_the_cause(study):
    manifest = study.workspace / "data" / study.name / "manifest.csv"
    stages = study.workspace / "dvc.yaml"
    original = stages.read_text()
    stages.write_text(original.replace("chordae stage register ${item}", "exit 7"))
    with pytest.raises(chordae.StageError, match="exit 7") as failure:
        study.run()
    assert failure.value.status == 7
    stages.write_text(original)
    pd.read_csv(manifest).assign(finding="perhaps").to_csv(manifest, index=False)
    with pytest.raises(chordae.InputError, match="perhaps"):
        study.run()
    set_params(study.workspace, train={"epoch": 3})
    with pytest.raises(chordae.InputError, match="bad data or parameters"):
        study.retrain()


def test_transport_and_drift_take_a_dataframe(study, folder):
    manifest = pd.read_csv(folder / "cohort" / "manifest.csv")
    manifest["path"] = [folder / "cohort" / path for path in manifest["path"]]
    options = {"data": manifest, "workspace": study.workspace}
    moved = chordae.transport("lung-mil/1", **options, bootstrap=20)
    assert (moved.folder, "auroc" in set(moved.metrics["metric"])) == (None, True)
    assert set(moved.predictions["patient_id"]) <= set(manifest["patient_id"])
    drift = chordae.drift("lung-mil/1", **options)
    assert drift.details == json.loads((drift.folder / "drift.json").read_text())
    assert drift.folder == study.workspace / "results" / "lung-mil" / "drift"
