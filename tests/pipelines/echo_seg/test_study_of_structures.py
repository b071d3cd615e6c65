"""A cross-validated study of three structures, from `init` to the gate."""

from contextlib import chdir

import mlflow
import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import chordae
from chordae.cohort.cohort import Cohort
from chordae.core.workspace import Workspace
from chordae.operations.gate.checks import run_checks
from chordae.operations.gate.scoring import score_versions
from chordae.study.context import Context
from chordae.study.loading import load_study
from chordae_pipelines.echo_seg.synthetic.cohort import synthesise
from support import forked
from support.commands import set_params

pytestmark = [pytest.mark.study, pytest.mark.slow, pytest.mark.long]

NAMES = ["cavity", "myocardium", "atrium", "epicardium"]
PATIENTS = 16


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("structures")
    synthesise(root / "phantoms", PATIENTS)
    synthesise(root / "new", 10, seed=1)
    labels = [
        f"--label={each}" for each in ("cavity=1", "myocardium=2", "atrium=3", "epicardium=cavity+myocardium")
    ]
    forked.chordae(
        root, "init", "study", "--pipeline=echo-seg", "--data=phantoms", "--split=cross-validation", *labels
    )
    set_params(
        root / "study",
        split={"folds": 3},
        prepare={"size": 64},
        model={"network": "u-net", "unet_widths": [8, 16, 16], "frames": 2, "clips": 1},
        train={"epochs": 20, "patience": None, "batch_size": 1, "threads": 1, "learning_rate": 0.02},
        evaluate={"bootstrap": 100, "by": [], "contrasts": []},
    )
    forked.chordae(root / "study", "run")
    with chdir(root / "study"):
        yield root / "study" / "results" / "echo-seg"


def new_cohort(results):
    rows = pd.read_csv(manifest := results.parents[2] / "new" / "manifest.csv")
    return manifest.parent, rows.assign(patient_id="new-" + rows["patient_id"])


def test_every_patient_is_tested_once_on_each_structure(results):
    frames = pd.read_csv(results / "predictions" / "predictions.csv").query("variant == 'main'")
    assert frames.groupby(["split", "structure"]).size().to_dict() == {
        ("test", name): 4 * PATIENTS for name in NAMES
    }
    metrics = pd.read_csv(results / "report" / "metrics.csv")
    dice = metrics.query("variant == 'main' and level == 'all' and metric == 'dice'").set_index("label")[
        "value"
    ]
    assert dice.to_dict() == pytest.approx(frames.groupby("structure")["dice"].mean().to_dict())
    assert dice.min() > 0.6
    assert "Atrial volume" in (results / "report" / "report.html").read_text()
    client = mlflow.MlflowClient("sqlite:///.chordae/mlflow/mlflow.db")
    tracked = client.get_run(client.get_model_version("echo-seg", "1").run_id).data.metrics
    assert [tracked[f"test_{name}_dice"] for name in NAMES] == pytest.approx(dice[NAMES].tolist())


def test_new_files_get_every_structure_from_predict_and_from_mlflow(results, tmp_path):
    folder, rows = new_cohort(results)
    files = (
        rows.drop_duplicates("path")
        .head(4)
        .filter(["patient_id", "path", "view", "row_spacing_mm", "column_spacing_mm"])
    )
    files = files.assign(path=[str(folder / path) for path in files["path"]])
    found = chordae.load("echo-seg/1").predict(files, out=tmp_path / "out", log=False)
    assert found[["atrial_volume_ml", "area_cm2_myocardium"]].gt(0).all(axis=None)
    assert np.unique(nibabel.load(next(tmp_path.rglob("masks.nii.gz"))).dataobj).tolist() == [0, 1, 2, 3]
    (registered,) = (path.parent for path in (results.parents[1] / ".chordae" / "mlflow").rglob("MLmodel"))
    served = mlflow.pyfunc.load_model(str(registered)).predict(files)
    assert served["atrial_volume_ml"].tolist() == pytest.approx(found["atrial_volume_ml"].tolist(), rel=0.02)


def test_a_site_that_outlines_no_atrium_is_judged_and_watched_on_the_rest(results, tmp_path):
    folder, rows = new_cohort(results)
    rows = rows.assign(path=[str(folder / path) for path in rows["path"]])
    for row, name in rows["mask_path"].items():
        rows.loc[row, "mask_path"] = str(path := tmp_path / f"{row}.png")
        Image.fromarray(np.asarray(Image.open(folder / name)) % 3).save(path)
    source = results / "predictions" / "predictions.csv"
    found = chordae.transport(
        "echo-seg/1", data=rows.head(12), source=source, bootstrap=50, out=tmp_path / "site"
    ).metrics
    assert set(found["label"]) == set(NAMES) - {"atrium"}
    assert "atrium: No reference mask holds it" in (tmp_path / "site" / "report.html").read_text()
    chordae.drift("echo-seg/1", data=rows, out=tmp_path / "drift")
    page = (tmp_path / "drift" / "report.html").read_text()
    assert "dice of myocardium" in page
    assert "atrial_volume_ml" in page


def test_the_gate_requires_each_structure_of_a_saved_model(results):
    workspace = Workspace(results.parents[1])
    context = Context(workspace, load_study(workspace.params, "echo-seg"))
    cohort = Cohort.load(results / "prepare")
    cohort.examinations.pop("fold")  # so that they pass for new patients
    evidence = score_versions(context, cohort, results / "model", {"it": results / "model"})
    required = {check.name for check in run_checks(evidence, 0.025) if not check.is_guard}
    assert required >= {
        f"{metric} for {name} against it" for metric in ("Dice", "HD95 (mm)") for name in NAMES
    }
