"""A user's class, named in `model.network`, in each pipeline."""

import hashlib
import inspect
import pickle
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pydantic import ValidationError
from ray import cloudpickle

from chordae.core.errors import InputError
from chordae.core.hashing import file_hash
from chordae.model.custom_network import save_network_code, with_network_code
from chordae.model.ensemble import Ensemble
from chordae.model.recipe import Recipe, Training
from chordae.operations.gate.scoring import _preparation
from chordae.pipeline import find_pipeline
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae_pipelines.ecg_shd.params import EcgParams
from chordae_pipelines.ecg_shd.synthetic import cohort as ecg_cohort
from chordae_pipelines.echo_seg.synthetic import cohort as seg_cohort
from chordae_pipelines.lung_mil.method import LungMethod
from chordae_pipelines.lung_mil.params import LungParams
from support import bags, echo, phantoms
from support.commands import set_params, stages_run
from support.forked import chordae

FILE = Path(__file__).with_name("my_networks.py")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (folder := tmp_path / "workspace").mkdir()
    shutil.copy(FILE, folder)
    monkeypatch.chdir(folder)
    return folder


def lung(_):
    return bags.bag_cohort(), LungParams(network="my_networks.py:MaxPooling", inputs="average")


def ecg(_):
    examinations, rng = bags.bag_cohort(24), np.random.default_rng(0)
    cohort = replace(
        examinations.cohort, recordings=examinations.cohort.recordings.drop_duplicates("exam_id")
    )
    arrays = {name: rng.normal(size=(12, 100)).astype(np.float32) for name in examinations.arrays}
    return replace(examinations, cohort=cohort, arrays=arrays), EcgParams(network="my_networks.py:TinyEcg")


def hmil(_):
    return echo.noise_cohort([2] * 8), echo.params(network="my_networks.py:TinyVideo")


def seg(folder):
    seg_cohort.synthesise(folder, patients=4)
    return phantoms.examinations_in(folder, folds=2), phantoms.tiny(network="my_networks.py:TinySegmenter")


@pytest.mark.parametrize(
    ("name", "study"), [("lung-mil", lung), ("ecg-shd", ecg), ("echo-hmil", hmil), ("echo-seg", seg)]
)
def test_it_trains_and_its_model_scores_without_the_workspace(name, study, workspace, tmp_path):
    pipeline, (examinations, params) = find_pipeline(name), study(tmp_path / "data")
    recipe = Recipe(params, Training(epochs=1, batch_size=2))
    plan = TrainingPlan.of(pipeline.method.load(), recipe, examinations)
    (state,) = train_in_process(plan)
    folds = [member.fold for member in plan.members]
    ensemble = Ensemble.of(pipeline, recipe, plan.method.layout, folds, state.weights)
    ensemble.save(tmp_path / "model")
    (copy,) = (tmp_path / "model").glob("*.py")
    assert copy.read_bytes() == FILE.read_bytes()
    assert hashlib.sha256(FILE.read_bytes()).hexdigest() in copy.name
    assert "runs its code when loaded" in ensemble.method.describe()

    with chdir(tmp_path):
        shutil.rmtree(workspace)
        loaded = Ensemble.load(pipeline, tmp_path / "model", examinations.data)
        sent = pickle.loads(cloudpickle.dumps(loaded))  # as to a worker
        pd.testing.assert_frame_equal(sent.predict(examinations)[0], ensemble.predict(examinations)[0])
        workspace.mkdir()


def test_each_member_stops_early_by_itself_and_learns(workspace):
    plan = bags.problem(bags.bag_cohort(120), {"network": "my_networks.py:MaxPooling"}, epochs=12, patience=1)
    state = bags.trained(plan)
    network, inputs = plan.start()
    network.load_state_dict(state.weights)
    for at, member in enumerate(plan.members):
        scores = network.eval()(inputs(np.tile(member.reported, (3, 1)))).scores[at]
        torch.testing.assert_close(scores, state.scores[at], atol=1e-6, rtol=0)
    assert state.curves[-1]["development_auroc"] > 0.8


def test_grad_cam_reads_its_feature_map(workspace):
    examinations = echo.noise_cohort([2])
    plan = echo.problem(echo.noise_cohort([2] * 8), {"network": "my_networks.py:TinyVideo"})
    plan.method.illustrate(plan.start()[0].eval(), examinations, workspace, "")
    assert (workspace / "E000.png").is_file()


def test_an_installed_class_is_imported_and_not_copied(workspace, tmp_path, monkeypatch):
    shutil.copy(FILE, tmp_path / "installed_networks.py")
    monkeypatch.syspath_prepend(tmp_path)
    plan = bags.problem(bags.bag_cohort(), {"network": "installed_networks:MaxPooling"})
    assert type(plan.start()[0].images.members[0]).__module__ == "installed_networks"
    assert "copy" not in plan.method.describe()


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("absent.py:Net", "", "cannot read absent.py"),
        ("other.py:Net", "class Net(", "cannot read other.py .*line 1"),
        ("other.py:Net", "import not_installed", "needs a package that is not installed"),
        (
            "other.py:Net",
            "from my_networks import MaxPooling as Net",
            "imports my_networks from the workspace",
        ),
        ("other.py:Net", "from helpers import blocks", "imports helpers from the workspace"),
        ("other.py:Net", "import helpers.blocks", "imports helpers.blocks from the workspace"),
        ("helpers.blocks:Net", "", "helpers.blocks lies in the workspace"),
        ("my_networks.py:Typo", "", "no subclass of torch.nn.Module called Typo"),
        ("my_networks:MaxPooling", "", "lies in the workspace.*my_networks.py:TinyNet"),
        ("not_installed.networks:Net", "", "cannot import not_installed.networks"),
        ("my_networks.py:TinyEcg", "", r"calls TinyEcg\(width=12, outputs=1\), but: missing .* 'tabular'"),
        ("my_networks.py:Squeezed", "", r"gave \(8,\) for an input of \(8, \d, 12\), .* tensor of \(8, 1\)"),
    ],
)
def test_a_mistake_is_named(workspace, name, code, message):
    (workspace / "other.py").write_text(code)
    (workspace / "helpers").mkdir()
    (workspace / "helpers" / "blocks.py").touch()
    with pytest.raises(InputError, match=f"model.network: .*{message}"):
        bags.trained(bags.problem(bags.bag_cohort(), {"network": name}))


def test_its_source_is_the_models_copy_whatever_the_file_holds(workspace):
    plan = bags.problem(bags.bag_cohort(), {"network": "my_networks.py:MaxPooling"})
    (workspace / FILE.name).write_text("def forward(): ...\n" * 200)
    source = inspect.getsource(plan.start()[0].images.members[0].forward)
    assert "return" in source
    assert source in FILE.read_text()


def test_a_file_that_was_edited_since_its_fingerprint_is_refused(workspace):
    recipe, hashes = bags.recipe({"network": "my_networks.py:MaxPooling"}), {FILE.name: file_hash(FILE)}
    TrainingPlan.of(LungMethod, recipe, bags.bag_cohort(), hashes)
    (workspace / FILE.name).write_text(FILE.read_text().replace(".relu()", ".abs()"))
    with pytest.raises(InputError, match=r"my_networks\.py changed while the study ran"):
        TrainingPlan.of(LungMethod, recipe, bags.bag_cohort(), hashes)


def test_the_gate_does_not_take_its_code_for_preparation(tmp_path):
    released = Path(__file__).parents[1] / "released" / "0.1.0" / "models" / "lung-mil"
    model = shutil.copytree(released, tmp_path / "model")
    save_network_code(with_network_code({}, LungParams(network=f"{FILE}:MaxPooling")), model)
    assert _preparation(model) == _preparation(released)


def test_a_name_needs_its_class():
    with pytest.raises(ValidationError, match=r"as in my_networks\.py:TinyNet"):
        LungParams(network="my_networks.py")


@pytest.mark.study
@pytest.mark.slow
@pytest.mark.long
def test_a_study_searches_and_trains_it_reruns_for_an_edit_and_registers_it_whole(tmp_path):
    ecg_cohort.synthesise(tmp_path / "mimic", patients=70)
    options = ["--dataset", "mimic-iv", "--data", "mimic", "--label", "shd", "--split=held-out"]
    chordae(tmp_path, "init", "study", "--pipeline", "ecg-shd", *options)
    workspace, model = tmp_path / "study", tmp_path / "study" / "results" / "ecg-shd" / "model"
    file = Path(shutil.copy(FILE, workspace))
    set_params(
        workspace,
        model={"network": "my_networks.py:TinyEcg"},
        train={"epochs": 2, "learning_rate": {"choose": [0.003, 0.01]}},
        search={"trials": 2},
        evaluate={"by": [], "bootstrap": 100},
    )
    assert "best of 2 trials" in chordae(workspace, "run")
    assert "my_networks.py:TinyEcg" in (model.parent / "report" / "report.html").read_text()
    first = (model / "weights.safetensors").read_bytes()

    file.write_text(file.read_text().replace(".relu()", ".abs()"))
    rerun = stages_run(chordae(workspace, "run"))
    assert {"tune", "train"} <= set(rerun)
    assert "prepare" not in rerun
    assert (model / "weights.safetensors").read_bytes() != first

    file.unlink()
    arguments = ["--dataset", "mimic-iv", "--data", "../mimic", "--bootstrap", "50", "--out", "../report"]
    chordae(workspace, "transport", "ecg-shd/2", *arguments)
    tested = pd.read_csv(model.parent / "predictions" / "predictions.csv").query("split == 'test'")
    scores = pd.read_csv(tmp_path / "report" / "predictions.csv").set_index("exam_id")["p_shd"]
    np.testing.assert_allclose(scores[tested["exam_id"]], tested["p_shd"], atol=1e-6)
    assert "my_networks.py" in chordae(workspace, "run", status=2)
