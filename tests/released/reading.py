"""What this code makes of the files that a release stored."""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pandas as pd

from chordae.cohort.ledger import Ledger
from chordae.cohort.manifest import read_manifest
from chordae.cohort.split_params import Split
from chordae.cohort.splitting import extend_ledger
from chordae.core.params_file import read_params
from chordae.core.workspace import Workspace
from chordae.model.saved import load_model
from chordae.operations.drift.scoring import score_and_observe
from chordae.operations.drift.scoring_log import ScoringLog, network_key
from chordae.recordings.files import content_hash
from chordae.study.loading import load_study
from chordae.tasks.drift_reference import load_reference
from chordae.tracking.python_model import ChordaeEncoder
from chordae_pipelines.ecg_shd.mimic.definitions import read_definitions

PIPELINES = ("lung-mil", "echo-hmil", "ecg-shd", "echo-seg")


def patients(count):
    names = [f"{number:03}" for number in range(count)]
    own = {"patient_id": names, "exam_id": names, "sha256": [name * 8 for name in names]}
    return pd.DataFrame(own | {"finding": [number % 3 == 0 for number in range(count)], "split": None})


def scored(stored, pipeline):
    """Its scores, and all that drift watches of its input."""
    files = stored / "recordings" / pipeline
    return score_and_observe(load_model(stored / "models" / pipeline), read_manifest(files), files)


def of_model(stored, pipeline):
    folder, files = stored / "models" / pipeline, stored / "recordings" / pipeline
    result, observed = scored(stored, pipeline)
    tables = {"predictions": result.predictions, **result.tables, "observed": observed}
    return {
        "tables": {name: json.loads(table.to_json(date_format="iso")) for name, table in tables.items()},
        "contents": [content_hash(files / path) for path in read_manifest(files).text("path")],
        "log key": network_key(folder),
        "reference": load_reference(folder, pipeline).patients,
    }


def of_encoder(stored):
    encoder, files = ChordaeEncoder(), stored / "recordings" / "lung-mil"
    encoder.load_context(SimpleNamespace(artifacts={"model": stored / "models" / "lung-mil"}))
    paths = pd.DataFrame({"path": [files / path for path in read_manifest(files).text("path")]})
    return {
        "identity": encoder.encoder.identity,
        "features": encoder.predict(None, paths).to_numpy().tolist(),
    }


def of_workspace(stored):
    with (
        tempfile.TemporaryDirectory() as copy,
        chdir(shutil.copytree(stored / "workspace", Path(copy, "it"))),
    ):
        workspace = Workspace.find()
        studies = [load_study(workspace.params, name) for name in read_params(workspace.params)]
        ledger, store = Ledger.load(Path("ledger.json")), workspace.store()
        grown = extend_ledger(ledger, patients(40), ["finding"], Split(**ledger.rule))
        log = ScoringLog.of(workspace).read("network", None, None)
        return {
            "parameters": {study.name: study.flattened(unstated=False) for study in studies},
            "definitions": read_definitions(Path("definitions.yaml")).fields,
            "splits": {"ledger": ledger.splits, "grown": grown.splits, "folds": grown.folds},
            "store": {entry.key: [store.get(entry.key).tolist(), entry.about] for entry in store.entries()},
            "log": json.loads(log.to_json(date_format="iso")),
        }


READINGS = {name: lambda stored, name=name: of_model(stored, name) for name in PIPELINES} | {
    "encoder": of_encoder,
    "workspace": of_workspace,
}
