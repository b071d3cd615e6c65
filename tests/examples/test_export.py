import json
from dataclasses import replace

import pytest

import motion_map
from chordae.cohort.manifest import read_manifest
from chordae.core.errors import InputError
from chordae.operations.export.running import export_model
from motion_map.synthetic import synthesise
from support.models import small_study, train_whole_model

pytestmark = pytest.mark.slow


def test_the_example_is_exported_and_without_its_part_is_refused(tmp_path, monkeypatch):
    synthesise(files := tmp_path / "files", patients=12)
    study = small_study("motion-map", split={"folds": 2}, train={"epochs": 1})
    train_whole_model(model := tmp_path / "model", study, read_manifest(files), files)
    export_model(str(model), tmp_path / "export")
    export = json.loads((tmp_path / "export" / "export.json").read_bytes())
    assert (export["self_check"]["scored"], export["synthetic"]) == (3, True)

    monkeypatch.setattr(motion_map, "pipeline", replace(motion_map.pipeline, export=None))
    with pytest.raises(InputError, match="pipeline cannot be exported"):
        export_model(str(model), tmp_path / "refused")
    assert not (tmp_path / "refused").exists()
