"""Records in MLflow the runs that did not reach their end. Nothing here names a patient or a file."""

import fcntl
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from chordae.core.environment import in_job
from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.tracking.git import git_commit
from chordae.tracking.server import connect


@contextmanager
def recording_failure(workspace: Workspace, study: str, stage: str) -> Iterator[None]:
    """A note lies in the workspace while a stage runs. One that no process holds tells of a killed run.

    Refused input is no failure, and a job has a run of its own.
    """
    if in_job():
        yield
        return
    if stage == "fingerprint":  # with which every run starts
        record_failed_runs(workspace)
    _notes(workspace).mkdir(parents=True, exist_ok=True)
    facts = {"study": study, "stage": stage, "started": round(time.time() * 1000), "status": "FAILED"}
    descriptor, name = tempfile.mkstemp(dir=_notes(workspace))
    try:
        with os.fdopen(descriptor, "w") as note:
            fcntl.flock(note, fcntl.LOCK_EX)
            print(json.dumps(facts | {"commit": git_commit(workspace)}), file=note, flush=True)
            try:
                yield
            except KeyboardInterrupt:
                print(json.dumps({"status": "KILLED"}), file=note)
                raise
            except InputError:
                Path(name).unlink()
                raise
            Path(name).unlink()
    except InputError:
        raise
    except Exception:
        # Whatever ended the stage may hinder this too, and the next run then does it.
        with suppress(Exception):
            record_failed_runs(workspace)
        raise


def record_failed_runs(workspace: Workspace) -> None:
    for path in sorted(_notes(workspace).glob("*")):
        with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as note:
            # Size first: bytes prove that the writer took its lock before we ask for it.
            if path.stat().st_size:
                fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if path.exists():
                    if facts := _facts_in(note):
                        _record(workspace, facts)
                    path.unlink()


def _facts_in(note: BinaryIO) -> dict[str, Any] | None:
    """None if a full disk or a power cut has damaged it."""
    with suppress(ValueError, AttributeError):
        facts = {key: value for line in note for key, value in json.loads(line).items()}
        if facts.keys() == {"study", "stage", "started", "status", "commit"}:
            return facts
    return None


def _record(workspace: Workspace, facts: dict[str, Any]) -> None:
    from chordae.tracking.runs import experiment_named

    client = connect(workspace)
    tags = {"kind": "attempt", "stage": facts["stage"], "mlflow.source.git.commit": facts["commit"]}
    experiment, name = experiment_named(client, facts["study"]), f"ended in {facts['stage']}"
    client.set_terminated(
        client.create_run(experiment, facts["started"], tags, name).info.run_id, facts["status"]
    )


def _notes(workspace: Workspace) -> Path:
    return workspace.state / "running"
