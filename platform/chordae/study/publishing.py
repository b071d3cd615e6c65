"""Brings MLflow and `registry/` up to date with a study's DVC outputs. Doing it twice adds nothing.

Only a first version becomes the champion here. After that the alias is the gate's to move.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from chordae.core.console import complain, say
from chordae.core.workspace import Workspace, in_experiment
from chordae.model.model_json import read_description
from chordae.study.ancestry import followed_starts
from chordae.study.choices import read_choices
from chordae.study.context import Context
from chordae.study.params import Study
from chordae.tracking.dvc import dvc_hashes, was_registered
from chordae.tracking.last_publication import Publication, read_last_publication, write_last_publication
from chordae.tracking.server import is_server_down, server_uri
from chordae.tracking.versions import LATEST_RUN_TAG
from chordae_store import key_of

if TYPE_CHECKING:
    from mlflow import MlflowClient

_OUTPUTS = ("ledger.json", "tune", "train", "predictions", "model", "report")
_HISTORY_LOST = {"chordae.earlier_history": "lost"}


def check_histories(workspace: Workspace, studies: Sequence[str]) -> None:
    """Histories that have diverged, or a name that is taken, should stop a run before it trains.

    A server that is away holds up no training, since `publish` checks again.
    """
    is_current = all(read_last_publication(workspace, name) for name in studies)
    if (workspace.recorded_models() or server_uri()) and not (is_current or is_server_down()):
        from chordae.tracking.history.restoring import open_registry

        open_registry(workspace)


def publish(workspace: Workspace, study: Study) -> Publication:
    hashes = dvc_hashes(workspace, study.name, *_OUTPUTS)
    identity = hashlib.sha256(json.dumps([hashes, study.flattened()]).encode()).hexdigest()
    if publication := read_last_publication(workspace, study.name, identity):
        return publication

    from chordae.study.mlflow_run import study_run
    from chordae.tracking.history.restoring import open_registry
    from chordae.tracking.history.saving import record_history
    from chordae.tracking.registry import champion_of, register

    client, results = open_registry(workspace), workspace.results(study.name)
    tags = _HISTORY_LOST if _has_lost_its_history(client, workspace, study.name) else {}
    with study_run(client, workspace, study, identity, hashes) as run_id:
        version = register(client, results / "model", study.name, run_id, tags)
        register_encoder(client, study, results, run_id)
        _name_by_version(client, run_id, version)
    if in_experiment():  # git is DVC's while one runs, so the next command records this version
        return Publication(study.name, version, champion_of(client, study.name), run_id)
    client.set_model_version_tag(study.name, str(version), LATEST_RUN_TAG, run_id)
    leak = _set_or_check_champion(client, Context(workspace, study), version, hashes["data"])
    record_history(client, workspace)
    publication = Publication(study.name, version, champion_of(client, study.name), run_id, leak)
    write_last_publication(workspace, identity, publication)
    return publication


def _has_lost_its_history(client: "MlflowClient", workspace: Workspace, name: str) -> bool:
    """As in a clone of a workspace whose `registry/` was never committed."""
    from chordae.tracking.registry import versions_of

    return not versions_of(client, name) and was_registered(workspace, name)


def _set_or_check_champion(client: "MlflowClient", context: Context, version: int, data: str) -> str | None:
    """Makes a first version the champion. Returns what another champion has seen of the held-out patients."""
    from chordae.cohort.cohort import Cohort
    from chordae.tracking.decisions.champion import finish_interrupted_change, set_first_champion
    from chordae.tracking.decisions.journal import CHAMPION, Journal
    from chordae.tracking.decisions.leakage import leakage_of
    from chordae.tracking.registry import versions_of

    name = context.study.name
    finish_interrupted_change(journal := Journal.open(client, context.workspace, name))
    if (champion := journal.alias(CHAMPION)) == version:
        return None
    if champion:
        leakage = leakage_of(journal, champion, Cohort.load(context.results / "prepare"))
        return str(leakage) if leakage.seen else None
    if any(_HISTORY_LOST.items() <= each.tags.items() for each in versions_of(client, name)):
        complain(
            f"warning: {name} was registered before, but that history is not here, so there is no champion. "
            f"Run `chordae sync` where it was registered, and commit and pull registry/. If it is lost, "
            f"`chordae promote {name}/{version}` starts again with this model, which no gate has judged."
        )
    elif not context.study.gate.approval:
        set_first_champion(journal, version, inputs_hash(context, data))
    return None


def _name_by_version(client: "MlflowClient", run_id: str, version: int) -> None:
    """In front, since MLflow's table cuts a name short."""
    name = client.get_run(run_id).info.run_name
    if not re.match(r"v\d+ ", name):
        client.update_run(run_id, name=f"v{version} {name}")


def inputs_hash(context: Context, data: str) -> str:
    """`data` is DVC's hash of the study's data.

    Code and unstated parameters are left out, so that an upgrade alone replaces no champion.
    """
    return key_of(
        data=data,
        parameters=context.study.flattened(unstated=False),
        definitions=context.read("code/ingest.json").get("definitions"),
        weights=context.read("code/weights.json"),
        **({"starts": starts} if (starts := followed_starts(context)) else {}),
    )


def register_encoder(client: "MlflowClient", study: Study, results: Path, run_id: str) -> None:
    """That which the variant `main` pretrained or fine-tuned, if any."""
    from chordae.tracking.registry import add_version, version_of

    pretext = study.recipe(read_choices(results)[None]).pretext
    name, folder = f"{study.name}-encoder", results / (f"pretrain/{pretext}" if pretext else "predictions")
    if not (folder / "model").is_dir():
        return
    version = version_of(client, folder / "model", name)
    if version is None:
        synthetic = read_description(results / "model")["synthetic"]
        version = add_version(client, folder / "model", name, run_id, {"synthetic": str(synthetic).lower()})
    identity = json.loads((folder / "model" / "encoder" / "encoder.json").read_bytes())["identity"]
    pinned = f"registry:{name}/{version.version}#{identity}"
    client.update_model_version(
        name, version.version, f"In another study's parameters, this encoder is `{pinned}`."
    )
    client.set_tag(run_id, "encoder", pinned)
    say(f"  Other studies can name the {'pretrained' if pretext else 'fine-tuned'} encoder as {pinned}")
