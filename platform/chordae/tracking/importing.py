"""Registers a model that no study made: someone else's checkpoint, or a recalibrated version."""

from collections.abc import Mapping
from pathlib import Path

from chordae.core.console import noise_to
from chordae.core.errors import InputError
from chordae.core.params_file import check_name
from chordae.tracking.last_publication import Publication
from chordae.tracking.server import any_workspace


def check_registry(name: str | None) -> None:
    """Before the slow work."""
    if name is None:
        raise InputError("a model's folder has no name to be registered under: give --name.")
    check_name(name)
    any_workspace()


def register_folder(folder: Path, name: str, tags: Mapping[str, str]) -> Publication:
    """Doing it twice adds nothing. Only a name's first version becomes its champion."""
    from chordae.tracking.decisions.champion import set_first_champion
    from chordae.tracking.decisions.journal import Journal
    from chordae.tracking.history.restoring import open_registry
    from chordae.tracking.history.saving import record_history
    from chordae.tracking.registry import champion_of, register, version_of
    from chordae.tracking.runs import experiment_named, new_run

    workspace = any_workspace()
    with noise_to(workspace.log("register")):
        client = open_registry(workspace)
        if found := version_of(client, folder, name):
            version, run_id = int(found.version), str(found.run_id)
        else:
            experiment = experiment_named(client, name)
            with new_run(client, experiment, f"{name} ({tags['kind']})", dict(tags)) as run_id:
                version = register(client, folder, name, run_id)
        if version == 1:
            set_first_champion(Journal.open(client, workspace, name), version)
        record_history(client, workspace, name)
        return Publication(name, version, champion_of(client, name), run_id)
