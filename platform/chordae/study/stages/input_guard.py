"""DVC hashes a stage's inputs after it has run, and would credit an edit with the old result."""

from collections.abc import Iterator
from contextlib import contextmanager

from chordae.core.errors import InputError
from chordae.core.params_file import read_params
from chordae.core.workspace import Workspace

_DEPEND_ON_DATA = ("ingest", "evaluate")


@contextmanager
def inputs_unchanged(workspace: Workspace, study: str, stage: str) -> Iterator[None]:
    before = _inputs(workspace, study, stage)
    yield
    for name, now in _inputs(workspace, study, stage).items():
        if now != before[name]:
            raise InputError(f"{name} changed while {stage} ran. Run again: finished work is kept.")


def _inputs(workspace: Workspace, study: str, stage: str) -> dict[str, object]:
    files = workspace.data(study).rglob("*") if stage in _DEPEND_ON_DATA else ()
    stamps = {path: path.stat().st_mtime_ns for path in files if path.is_file()}
    return {workspace.params.name: repr(read_params(workspace.params).get(study)), f"data/{study}": stamps}
