"""The user goes on working while a stage runs."""

import pytest

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.study.dvc_repro import reproduce
from chordae.study.loading import load_study
from chordae.study.stages import ingest
from chordae.study.workspace.creation import create_workspace
from support.commands import set_params

NAME = "motion-map"


def edit_parameters(root):
    set_params(root, data={"max_unreadable": 0.1})


def edit_manifest(root):
    manifest = root / "data" / NAME / "manifest.csv"
    manifest.write_text("".join(manifest.read_text().splitlines(keepends=True)[:-1]))


def test_dvc_records_no_result_under_inputs_that_did_not_give_it(tmp_path, monkeypatch):
    create_workspace(root := tmp_path / "study", NAME, "manifest", None, [], "small")
    monkeypatch.chdir(root)
    workspace, run = Workspace(root), ingest.run
    for edit, named in ((edit_parameters, "params.yaml"), (edit_manifest, f"data/{NAME}")):
        monkeypatch.setattr(ingest, "run", lambda context, edit=edit: (run(context), edit(root))[0])
        with pytest.raises(InputError, match=f"{named} changed while ingest ran"):
            reproduce(workspace, [load_study(workspace.params, NAME)])
        assert f"  ingest@{NAME}:" not in (root / "dvc.lock").read_text()
