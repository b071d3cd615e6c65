"""Exports of every task, and of the released model, scored in an environment of their own."""

import io
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from chordae.cohort.manifest import read_manifest
from chordae.core.errors import InputError
from chordae.model.file_scoring import score_files, with_context
from chordae.model.input_manifest import manifest_for
from chordae.model.saved import load_model, load_model_calibrators, save_calibrators
from chordae.operations.export import running
from chordae.operations.export.running import export_model
from chordae.tables.table import Table
from chordae_pipelines.ecg_shd.augmentation import crop_views
from chordae_pipelines.ecg_shd.params import Preparation
from chordae_pipelines.ecg_shd.preparation import prepare_file
from pipelines.ecg_shd.files import ADULT, microvolts, write_muse, write_wfdb
from support.exports import new_environment, run_python
from support.models import small_study, train_whole_model

pytestmark = pytest.mark.slow
TESTS = Path(__file__).parents[2]
GRADES, RHYTHMS = ["none", "mild", "severe"], ["sinus", "flutter", "block"]
NETWORK = """
import torch
class Tiny(torch.nn.Module):
    def __init__(self, outputs, tabular):
        super().__init__()
        self.head = torch.nn.Linear(12 + tabular, outputs)
    def forward(self, waveform, tabular):
        return self.head(torch.cat([waveform.abs().mean(-1), tabular], 1))
"""


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Three members of a user's network, with a label of each kind. The number is recalibrated."""
    root, patients = tmp_path_factory.mktemp("mixed"), np.arange(24)
    (root / "tiny.py").write_text(NETWORK)
    rows = pd.DataFrame(
        {
            "patient_id": [f"secret{number}" for number in patients],
            "path": [write_wfdb(root / f"e{number}", microvolts(number)).name for number in patients],
            "age": 30 + 2 * patients,
            "finding": patients % 2,
            "rhythm": np.take(RHYTHMS, patients % 3),
            "leak": np.take(GRADES, patients // 8),
            "ef": 70 - 1.5 * patients,
        }
    )
    data = {
        "labels": ["finding", "rhythm", "leak", "ef"],
        "covariates": ["age"],
        "classes": {"rhythm": RHYTHMS, "leak": GRADES},
        "tasks": {"leak": "grades", "ef": "number"},
    }
    study = small_study(
        "ecg-shd",
        "manifest",
        data=data,
        split={"folds": 3},
        model={"network": f"{root}/tiny.py:Tiny", "tabular": ["age"]},
        train={"epochs": 3, "fold_models": None, "learning_rate": 0.05},
    )
    rows.to_csv(root / "manifest.csv", index=False)
    train_whole_model(root / "model", study, Table(root / "manifest.csv", rows.astype("str")), root)
    moved = replace(load_model_calibrators(root / "model")["ef"], offset=4, slope=0.9, cut_offs=("ef<50",))
    save_calibrators(root / "model", {"ef": moved}, synthetic=True)
    export_model(str(root / "model"), root / "export")
    return root


@pytest.fixture(scope="module")
def python(mixed, tmp_path_factory):
    return new_environment(mixed / "export", tmp_path_factory.mktemp("new") / "env")


def assert_as_registered(python, export, model_folder, source):
    done = run_python(python, export / "score.py", source)
    assert done.returncode == 0, done.stderr
    model, (table, folder, _) = load_model(model_folder), manifest_for(source)
    expected = with_context(score_files(model, table, folder).predictions, table, model).to_csv(index=False)
    found, expected = (pd.read_csv(io.StringIO(text)) for text in (done.stdout, expected))
    pd.testing.assert_frame_equal(found, expected, check_exact=False, rtol=0, atol=1e-4)
    return found


def test_every_task_gives_the_registered_columns(mixed, python):
    found = assert_as_registered(python, mixed / "export", mixed / "model", mixed / "manifest.csv")
    for column in ("p_finding", "p_rhythm_block", "p_leak_mild", "lower_ef", "call_leak", "call_ef_under_50"):
        assert found[column].nunique() > 1

    one = run_python(python, mixed / "export" / "score.py", mixed / "e3.hea", "age=36")
    assert pd.read_csv(io.StringIO(one.stdout))["estimate_ef"][0] == pytest.approx(found["estimate_ef"][3])


def test_the_description_alone_turns_the_graphs_scores_into_risks(mixed):
    export = json.loads((mixed / "export" / "export.json").read_bytes())
    assert [each["classes"] for each in export["targets"]] == [[], RHYTHMS, GRADES, []]
    inputs = {"waveform": prepare_file(mixed / "e0.hea", Preparation())[None], "tabular": np.float32([[30]])}
    files = (mixed / "export" / graph["file"] for graph in export["graphs"].values())
    members = np.array([onnxruntime.InferenceSession(file).run(["scores"], inputs)[0] for file in files])
    scores, line = members[:, 0, export["outputs"].index("finding")], export["calibrators"]["finding"]
    log_odds = line["intercept"] + line["slope"] * np.log(scores / (1 - scores)).mean()
    expected = score_files(load_model(mixed / "model"), *manifest_for(mixed / "manifest.csv")[:2])
    assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(expected.predictions["p_finding"][0], abs=1e-4)


def test_an_export_names_no_patient_and_no_path(mixed):
    for file in filter(Path.is_file, (mixed / "export").rglob("*")):
        if "__pycache__" not in file.parts:
            for text in ("secret1", str(mixed), str(TESTS.parent), sys.prefix, "from chordae."):
                assert text.encode() not in file.read_bytes(), (file, text)


def test_the_small_preset_is_exported_with_the_crops_of_its_scores(mixed, tmp_path):
    sections = {"data": {"labels": ["finding"]}, "train": {"epochs": 4, "fold_models": 1}}
    study = small_study("ecg-shd", "manifest", model={"width": 4}, **sections)
    assert len(crop_views(study.recipe({}).model)) > 1
    train_whole_model(tmp_path / "model", study, read_manifest(mixed), mixed)
    export_model(str(tmp_path / "model"), tmp_path / "export")
    check = json.loads((tmp_path / "export" / "export.json").read_bytes())["self_check"]
    assert check["largest_difference"] < 1e-5


def test_a_damaged_graph_and_a_missing_library_are_named(mixed, python, tmp_path):
    done = run_python(
        python, mixed / "export" / "score.py", mixed / "manifest.csv", "--out", tmp_path / "a.xlsx"
    )
    assert (done.returncode, "need the library openpyxl" in done.stderr) == (2, True)
    assert "openpyxl==" in (mixed / "export" / "requirements-optional.txt").read_text()

    graph = shutil.copytree(mixed / "export", tmp_path / "copy") / "model-1.onnx"
    graph.write_bytes(graph.read_bytes() + b"\0")
    done = run_python(python, graph.with_name("score.py"), mixed / "manifest.csv")
    assert (done.returncode, "model-1.onnx is missing or damaged" in done.stderr) == (2, True)


def test_an_export_that_disagrees_is_not_written(mixed, tmp_path, monkeypatch):
    describe = running.describe_export

    def with_another_intercept(*arguments):
        description = describe(*arguments)
        description["calibrators"]["finding"]["intercept"] += 0.01
        return description

    monkeypatch.setattr(running, "describe_export", with_another_intercept)
    with pytest.raises(InputError, match="p_finding differs by"):
        export_model(str(mixed / "model"), tmp_path / "export", check=mixed / "manifest.csv")
    assert not any(tmp_path.iterdir())


def test_the_released_model_scores_and_refuses_as_registered(released_folder, python, tmp_path):
    export_model(str(released_folder), export := tmp_path / "export")
    signal = microvolts()
    rows = [
        {"path": write_wfdb(tmp_path / "plain", signal).name},
        {"path": write_muse(tmp_path / "muse.xml", microvolts(1)).name},
        {"path": write_wfdb(tmp_path / "fast", microvolts(2).repeat(2, axis=1), rate=1000).name},
        {"path": write_wfdb(tmp_path / "minor", microvolts(3)).name, "age": 12},
        {
            "path": write_muse(
                tmp_path / "paced.xml", microvolts(4), statement="Ventricular-paced rhythm"
            ).name
        },
        {"path": write_wfdb(tmp_path / "seconds", microvolts(5)).name, "qrs_duration": 0.09},
        {"path": write_wfdb(tmp_path / "short", signal[:, :2000]).name},
    ]
    manifest = pd.DataFrame([{"patient_id": f"P{at}"} | ADULT | row for at, row in enumerate(rows)])
    manifest.to_csv(tmp_path / "manifest.csv", index=False, sep=";", decimal=",")
    found = assert_as_registered(python, export, released_folder, tmp_path / "manifest.csv")
    assert found["p_shd"][:3].notna().all()
    causes = ("age under 18", "ventricular pacing", "outside 1 to 5000", "shorter than 10 s")
    assert all(cause in text for cause, text in zip(causes, found["unscored_cause"][3:], strict=True))


def test_a_model_of_the_first_release(python, tmp_path):
    model, source = (TESTS / "released" / "0.1.0" / part / "ecg-shd" for part in ("models", "recordings"))
    export_model(str(model), tmp_path / "export")
    assert assert_as_registered(python, tmp_path / "export", model, source)["p_tall"].notna().all()
