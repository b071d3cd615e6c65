"""Brings MLflow up to date with a study's DVC outputs. Doing it twice adds nothing.

Only a first version becomes the champion here. After that the alias is the gate's to move.
"""

import hashlib
import json
import os
import re
from typing import TYPE_CHECKING

from chordae.params.study import Study
from chordae.stages.context import Context
from chordae.tracking.lookup import LATEST_RUN_TAG
from chordae.tracking.receipt import Publication, read_receipt, write_receipt
from chordae.tracking.server import connect
from chordae.workspace.layout import Workspace
from chordae.workspace.provenance import dvc_hashes

if TYPE_CHECKING:
    from mlflow import MlflowClient

_OUTPUTS = ("ledger.json", "tune", "train", "predictions", "model", "report")


def publish(workspace: Workspace, study: Study) -> Publication:
    hashes = dvc_hashes(workspace, study.name, *_OUTPUTS)
    identity = hashlib.sha256(json.dumps([hashes, study.flattened()]).encode()).hexdigest()
    if publication := read_receipt(workspace, study.name, identity):
        return publication
    from chordae.cohort.cohort import Cohort
    from chordae.life_cycle.exposure import exposure_of
    from chordae.life_cycle.inputs import inputs_hash
    from chordae.life_cycle.journal import Journal
    from chordae.life_cycle.moves import crown_first
    from chordae.tracking.encoders import register_encoder
    from chordae.tracking.registry import champion_of, register
    from chordae.tracking.runs import study_run

    client = connect(workspace)
    in_experiment = "DVC_EXP_BASELINE_REV" in os.environ
    with study_run(client, workspace, study, identity, hashes) as run_id:
        version = register(client, workspace.results(study.name) / "model", study.name, run_id)
        register_encoder(client, study, workspace.results(study.name), run_id)
        _name_by_version(client, run_id, version)
    if not in_experiment:
        client.set_model_version_tag(study.name, str(version), LATEST_RUN_TAG, run_id)
    champion, leak = champion_of(client, study.name), None
    if champion != version and not in_experiment:
        journal, context = Journal.open(client, workspace, study.name), Context(workspace, study)
        if champion:
            exposure = exposure_of(journal, champion, Cohort.load(context.results / "prepare"))
            leak = str(exposure) if exposure.seen else None
        elif not study.gate.approval:
            crown_first(journal, version, inputs_hash(context, hashes["data"]))
    publication = Publication(study.name, version, champion_of(client, study.name), run_id, leak)
    if not in_experiment:
        write_receipt(workspace, identity, publication)
    return publication


def _name_by_version(client: "MlflowClient", run_id: str, version: int) -> None:
    """In front, since MLflow's table cuts a name short."""
    name = client.get_run(run_id).info.run_name
    if not re.match(r"v\d+ ", name):
        client.update_run(run_id, name=f"v{version} {name}")
