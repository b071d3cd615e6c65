"""What was last published, so that a run with nothing new need not spend seconds importing MLflow."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from chordae.core.hashing import file_hash
from chordae.core.workspace import Workspace
from chordae.tracking.server import local_database, server_uri


@dataclass(frozen=True)
class Publication:
    model: str
    version: int
    champion: int | None
    run_id: str
    leak: str | None = None  # how many held-out patients the champion was developed on

    @property
    def reference(self) -> str:
        return f"{self.model}@champion" if self.version == self.champion else f"{self.model}/{self.version}"

    def describe(self) -> str:
        if self.version == self.champion:
            return f"version {self.version}, the champion"
        if self.champion is None:
            return f"version {self.version}"
        warning = f", which {self.leak}: its figures on them do not hold" if self.leak else ""
        return f"version {self.version}; the champion is still version {self.champion}{warning}"


def write_last_publication(workspace: Workspace, identity: str, publication: Publication) -> None:
    if stamp := _stamp(workspace):
        receipt = {"stamp": stamp, "identity": identity, "publication": asdict(publication)}
        _path(workspace, publication.model).write_text(json.dumps(receipt))


def read_last_publication(
    workspace: Workspace, study: str, identity: str | None = None
) -> Publication | None:
    """None if the local database or a history has been written since, or if it is for other results."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # it only ever saves time
        receipt = json.loads(_path(workspace, study).read_bytes())
        if receipt["stamp"] == _stamp(workspace) and identity in (None, receipt["identity"]):
            return Publication(**receipt["publication"])
    return None


def _stamp(workspace: Workspace) -> str | None:
    database = local_database(workspace)
    if server_uri() or not database.exists():
        return None
    histories = [file_hash(workspace.history(name)) for name in workspace.recorded_models()]
    pointers = [path.name for path in workspace.version_pointers()]
    return " ".join([f"{database.stat().st_size} {database.stat().st_mtime_ns}", *histories, *pointers])


def _path(workspace: Workspace, study: str) -> Path:
    return local_database(workspace).with_name(f"{study}.receipt.json")
