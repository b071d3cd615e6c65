"""Brings MLflow and `registry/` up to date with a study's DVC outputs. Doing it twice adds nothing.

Only a first version becomes the champion here. After that the alias is the gate's to move.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from chordae.core.console import complain
from chordae.core.workspace import Workspace, in_experiment
from chordae.study.params import Study
from chordae.study.stages.context import Context
from chordae.tracking.lookup import LATEST_RUN_TAG
from chordae.tracking.provenance import dvc_hashes, was_registered
from chordae.tracking.receipt import Publication, read_receipt, write_receipt
from chordae.tracking.server import STATED_URI, is_away

if TYPE_CHECKING:
    from mlflow import MlflowClient

_OUTPUTS = ("ledger.json", "tune", "train", "predictions", "model", "report")
_HISTORY_LOST = {"chordae.earlier_history": "lost"}


def check_histories(workspace: Workspace, studies: Sequence[str]) -> None:
    """Histories that have diverged, or a name that is taken, should stop a run before it trains.

    A server that is away holds up no training, since `publish` checks again.
    """
    is_current = all(read_receipt(workspace, name) for name in studies)
    if (workspace.recorded_models() or STATED_URI) and not (is_current or is_away()):
        from chordae.tracking.history.restoring import open_registry

        open_registry(workspace)


def publish(workspace: Workspace, study: Study) -> Publication:
    hashes = dvc_hashes(workspace, study.name, *_OUTPUTS)
    identity = hashlib.sha256(json.dumps([hashes, study.flattened()]).encode()).hexdigest()
    if publication := read_receipt(workspace, study.name, identity):
        return publication
    from chordae.tracking.encoders import register_encoder
    from chordae.tracking.history.recording import record
    from chordae.tracking.history.restoring import open_registry
    from chordae.tracking.registry import champion_of, register
    from chordae.tracking.runs import study_run

    client, results = open_registry(workspace), workspace.results(study.name)
    tags = _HISTORY_LOST if _has_lost_its_history(client, workspace, study.name) else {}
    with study_run(client, workspace, study, identity, hashes) as run_id:
        version = register(client, results / "model", study.name, run_id, tags)
        register_encoder(client, study, results, run_id)
        _name_by_version(client, run_id, version)
    if in_experiment():  # git is DVC's while one runs, so the next command records this version
        return Publication(study.name, version, champion_of(client, study.name), run_id)
    client.set_model_version_tag(study.name, str(version), LATEST_RUN_TAG, run_id)
    leak = _see_to_champion(client, Context(workspace, study), version, hashes["data"])
    record(client, workspace)
    publication = Publication(study.name, version, champion_of(client, study.name), run_id, leak)
    write_receipt(workspace, identity, publication)
    return publication


def _has_lost_its_history(client: "MlflowClient", workspace: Workspace, name: str) -> bool:
    """As in a clone of a workspace whose `registry/` was never committed."""
    from chordae.tracking.registry import versions_of

    return not versions_of(client, name) and was_registered(workspace, name)


def _see_to_champion(client: "MlflowClient", context: Context, version: int, data: str) -> str | None:
    """Crowns a study's first version. Returns what another champion has seen of the held-out patients."""
    from chordae.cohort.cohort import Cohort
    from chordae.operations.promotion.exposure import exposure_of
    from chordae.operations.promotion.inputs import inputs_hash
    from chordae.operations.promotion.journal import CHAMPION, Journal
    from chordae.operations.promotion.moves import crown_first, settle
    from chordae.tracking.registry import versions_of

    name = context.study.name
    settle(journal := Journal.open(client, context.workspace, name))
    if (champion := journal.alias(CHAMPION)) == version:
        return None
    if champion:
        exposure = exposure_of(journal, champion, Cohort.load(context.results / "prepare"))
        return str(exposure) if exposure.seen else None
    if any(_HISTORY_LOST.items() <= each.tags.items() for each in versions_of(client, name)):
        complain(
            f"warning: {name} was registered before, but that history is not here, so there is no champion. "
            f"Run `chordae sync` where it was registered, and commit and pull registry/. If it is lost, "
            f"`chordae promote {name}/{version}` starts again with this model, which no gate has judged."
        )
    elif not context.study.gate.approval:
        crown_first(journal, version, inputs_hash(context, data))
    return None


def _name_by_version(client: "MlflowClient", run_id: str, version: int) -> None:
    """In front, since MLflow's table cuts a name short."""
    name = client.get_run(run_id).info.run_name
    if not re.match(r"v\d+ ", name):
        client.update_run(run_id, name=f"v{version} {name}")
