"""The cheapest real study: lung-mil's clinical model, for patients with one small picture each."""

import json

import numpy as np
import pandas as pd
from mlflow import MlflowClient
from PIL import Image

from support.commands import set_params
from support.forked import chordae

NAME = "lung-mil"


def admit(folder, first, count, visit=1):
    """Write pictures, and return manifest rows. A patient's number decides their label and sex."""
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    rows = []
    for number in range(first, first + count):
        rng, sick, exam = np.random.default_rng([number, visit]), number % 5 < 2, f"WARD-{number:05}-{visit}"
        Image.fromarray(rng.integers(256, size=(32, 32), dtype=np.uint8)).save(
            folder / f"pictures/{exam}.png"
        )
        fever, crp = rng.normal(1.2 * sick, size=2).round(2)
        own = {"patient_id": exam[:-2], "exam_id": exam, "path": f"pictures/{exam}.png", "synthetic": 1}
        rows.append(own | {"finding": int(sick), "fever": fever, "crp": crp, "sex": "FM"[number % 2]})
    return pd.DataFrame(rows)


def start_study(root, patients=300, options=("--split=held-out",)):
    sources = root.with_name("sources")
    admit(sources, 0, patients).to_csv(sources / "manifest.csv", index=False)
    chordae(root.parent, "init", root, "--pipeline", NAME, "--data", sources, "--label", "finding", *options)
    set_params(
        root,
        data={"covariates": ["fever", "crp", "sex"]},
        split={"folds": 3, "gate_share": 0.7},
        model={"inputs": "clinical", "normaliser": "none", "encoder": "resnet18.a1_in1k"},
        train={"learning_rate": 0.001},
        search={"grid": []},
        evaluate={"bootstrap": 100},
    )
    return root


def manifest_of(root):
    return pd.read_csv(root / "data" / NAME / "manifest.csv")


def save_manifest(root, *parts):
    pd.concat(parts).to_csv(root / "data" / NAME / "manifest.csv", index=False)


def splits_of(root):
    return json.loads((root / "results" / NAME / "ledger.json").read_text())["splits"]


def client_of(root):
    uri = f"sqlite:///{root}/.chordae/mlflow/mlflow.db"
    return MlflowClient(uri, uri)


def aliases_of(client):
    return {alias: int(version) for alias, version in client.get_registered_model(NAME).aliases.items()}
