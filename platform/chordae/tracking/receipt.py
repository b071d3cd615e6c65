"""What was last published, so that a run with nothing new need not spend seconds importing MLflow."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from chordae.tracking.server import STATED_URI, local_database
from chordae.workspace.layout import Workspace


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


def write_receipt(workspace: Workspace, identity: str, publication: Publication) -> None:
    if stamp := _stamp(workspace, identity):
        _path(workspace, publication.model).write_text(json.dumps({"stamp": stamp, **asdict(publication)}))


def read_receipt(workspace: Workspace, study: str, identity: str) -> Publication | None:
    """None unless these very results went into the local database, and it has not been written since."""
    path = _path(workspace, study)
    fields = json.loads(path.read_bytes()) if path.exists() else {"stamp": ""}
    return Publication(**fields) if fields.pop("stamp") == _stamp(workspace, identity) else None


def _stamp(workspace: Workspace, identity: str) -> str | None:
    database = local_database(workspace)
    if STATED_URI or not database.exists():
        return None
    return f"{identity} {database} {database.stat().st_size} {database.stat().st_mtime_ns}"


def _path(workspace: Workspace, study: str) -> Path:
    return local_database(workspace).with_name(f"{study}.receipt.json")
