"""Stores a sample of each lasting format, and what this release makes of it. All data are synthetic.

cd tests && python -m released.writing VERSION
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers

from chordae.cohort.manifest import read_manifest
from chordae.cohort.split_params import Split
from chordae.cohort.splitting import extend_ledger
from chordae.core.workspace import Workspace
from chordae.operations.drift.scoring_log import ScoringLog
from chordae.pipeline import find_pipeline
from chordae.recordings.files import files_of
from chordae.study.workspace import creation
from chordae.study.workspace.presets import SYNTHETIC, commented_yaml, preset_params
from chordae_store import key_of
from operations.serving.studies import STUDIES
from released.reading import PIPELINES, READINGS, patients, scored
from released.training import training_of
from support.models import small_study, train_whole_model
from support.phantoms import TINY


def small_vit(folder):
    """transformers renames this family's weights between its releases."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.ViTConfig(patch_size=8, image_size=32, initializer_range=0.2, **sizes)
    transformers.ViTForImageClassification(config).save_pretrained(folder)
    transformers.ViTImageProcessor().save_pretrained(folder)
    return f"hf:{folder.name}"


def studies(scratch):
    two = {"folds": 2}
    lung = {"inputs": "early", "hidden": 4, "encoder": small_vit(scratch / "vit")}
    echo = {"backbone": "x3d_m", "clips": 2, "attention_width": 4}
    segmenter = TINY | {"widths": (8, 8, 8, 8), "pretraining": "none"}
    brief = {"epochs": 10, "patience": None, "batch_size": 2, "learning_rate": 0.01, "fold_models": 1}
    return {
        "lung-mil": small_study(
            "lung-mil",
            split=two,
            search={"grid": []},
            prepare={"frames": 2, "size": 32},
            model=lung,
            train=brief,
        ),
        "echo-hmil": small_study(
            "echo-hmil", split=two, prepare={"frames": 4}, model=echo, train={"epochs": 2}
        ),
        "echo-seg": small_study("echo-seg", split=two, prepare={"size": 64}, model=segmenter, train=brief),
    }


def write_models(stored, scratch):
    smaller = studies(scratch)
    for name in PIPELINES:
        (files := scratch / name).mkdir()
        usual = STUDIES[name](files)
        train_whole_model(stored / "models" / name, smaller.get(name, usual), read_manifest(files), files)
        keep_one_recording(files, stored / "recordings" / name)


def keep_one_recording(files, target):
    rows = pd.read_csv(files / "manifest.csv", dtype=str)
    row = rows[~rows["path"].str.endswith((".xml", ".png", ".jpg"))].tail(1)
    for path in row.filter(["path", "mask_path"]).iloc[0]:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        for file in files_of(files / path):
            shutil.copy(file, (target / path).parent)
    row.to_csv(target / "manifest.csv", index=False)


def write_workspace(stored):
    (root := stored / "workspace").mkdir()
    params = {name: preset_params(find_pipeline(name), "small", SYNTHETIC) for name in PIPELINES}
    commented_yaml().dump(params, root / "params.yaml")
    shutil.copy(creation._TEMPLATE, root / "dvc.yaml")
    shutil.copy(find_pipeline("ecg-shd").definitions["mimic-iv"], root)
    extend_ledger(None, patients(30), ["finding"], Split()).save(root / "ledger.json")
    Workspace(root).store().put(
        key_of(sample=1), np.arange(6, dtype=np.float32).reshape(2, 3), {"of": "a sample"}
    )
    ScoringLog.of(Workspace(root)).append("network", "a model", "predict", scored(stored, "lung-mil")[1])


if __name__ == "__main__":
    (stored := Path(__file__).with_name(sys.argv[1])).mkdir()  # a release's files are never written again
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_models(stored, Path(scratch))
    write_workspace(stored)
    readings = {name: read(stored) for name, read in READINGS.items()}
    (stored / "readings.json").write_text(json.dumps(readings, indent=1) + "\n")
    trainings = {name: training_of(stored, name) for name in PIPELINES}
    stored.with_name(f"training-{stored.name}.json").write_text(json.dumps(trainings, indent=1) + "\n")
