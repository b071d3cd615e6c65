"""A small network, developed on one random half of Chapman."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from chordae.core.errors import InputError
from chordae.tables.writing import write_table
from chordae_pipelines.ecg_shd.datasets import physionet_challenge
from operations.drift.commands import run_drift
from support.models import small_study, train_whole_model


@pytest.fixture(scope="module")
def folder(real_ecgs, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("halves"), physionet_challenge.read(real_ecgs / "chapman")
    study = small_study(
        "ecg-shd",
        "physionet-challenge",
        split={"folds": 2},
        model={"width": 8},
        train={"epochs": 6, "warmup_epochs": 1, "batch_size": 16, "fold_models": 1},
    )
    first = np.random.default_rng(0).permutation(len(table.frame)) % 2 == 0
    train_whole_model(folder / "model", study, replace(table, frame=table.frame[first]), table.path)
    second = table.frame[~first].filter(["patient_id", "path", "age", "sex", *study.data.labels])
    write_table(second.assign(path=f"{table.path}/" + second["path"]), folder / "second.csv")
    return folder


@pytest.mark.slow
def test_no_drift_is_found_in_the_other_half(folder):
    found = run_drift(folder / "model", data=folder / "second.csv", out=folder / "half")
    assert (found["finding"], found["status"], found["alarms"]) == ("stable", 0, [])
    assert found["labelled_patients"] > 490
    checks = pd.read_csv(folder / "half" / "checks.csv").dropna(subset="p")
    assert checks["group"].nunique() == 7


@pytest.mark.slow
def test_drift_is_found_in_ptbxl(folder, real_ecgs):
    found = run_drift(folder / "model", data=real_ecgs / "ptbxl", dataset="ptbxl", out=folder / "ptbxl")
    assert found == json.loads((folder / "ptbxl" / "drift.json").read_text())
    assert found["status"] > 20
    assert found["patients"] < found["examinations"]
    assert {(alarm["group"], alarm["name"]) for alarm in found["alarms"]} >= {
        ("acquisition", "sampling_rate"),
        ("features", "power at 61 to 125 Hz (%)"),
        ("prevalence", "atrial_fibrillation"),
    }


def test_an_imported_checkpoint_is_said_to_have_no_reference(released_folder, tmp_path):
    with pytest.raises(InputError, match=r"no training reference.*imported checkpoint"):
        run_drift(released_folder, data=tmp_path, out=tmp_path / "out")
