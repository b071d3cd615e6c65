"""What a release stored still opens, and means what it meant. A failure here calls for a migration."""

import json
from pathlib import Path

import pandas as pd
import pytest

from chordae.model.file_scoring import score_files
from chordae.model.saved import load_model
from chordae.study.workspace import creation
from chordae.study.workspace.presets import commented_yaml
from chordae.tables.reading import table_of
from released.reading import PIPELINES, READINGS
from released.training import training_of

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/readings.json"))
pytestmark = pytest.mark.parametrize("stored", RELEASES, ids=lambda folder: folder.name)


def leaves(value, place=()):
    if not isinstance(value, dict | list):
        return {place: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {where: leaf for key, part in parts for where, leaf in leaves(part, (*place, key)).items()}


@pytest.mark.parametrize("name", READINGS)
def test_it_reads_as_it_did(stored, name):
    """A later release may add to a reading. Another processor may round a mask's pixel the other way."""
    then, now = (
        leaves(json.loads((stored / "readings.json").read_bytes())[name]),
        leaves(READINGS[name](stored)),
    )
    tolerance = 0.02 if name == "echo-seg" else 1e-4
    expected = {
        place: pytest.approx(leaf, rel=tolerance, abs=tolerance / 10)
        if isinstance(leaf, float) or "area_px" in place
        else leaf
        for place, leaf in then.items()
    }
    assert {place: now.get(place) for place in then} == expected


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_its_parameters_train_the_models_that_they_did(stored, pipeline, monkeypatch):
    monkeypatch.setenv("CHORDAE_DEVICE", "cpu")  # a GPU draws other dropout
    then = json.loads(stored.with_name(f"training-{stored.name}.json").read_bytes())[pipeline]
    expected = [each | {"learnt": pytest.approx(each["learnt"], rel=1e-3)} for each in then]
    assert training_of(stored, pipeline) == expected


def test_its_stages_depend_on_all_that_todays_do(stored):
    """A workspace keeps its own dvc.yaml, and would not rerun a stage for a dependency that came later."""
    assert commented_yaml().load(stored / "workspace" / "dvc.yaml") == commented_yaml().load(
        creation._TEMPLATE
    )


def test_a_segmenter_that_scores_nothing_has_no_columns_of_a_reference(stored, tmp_path):
    (damaged := tmp_path / "damaged.avi").write_bytes(b"not a recording")
    table = table_of(pd.DataFrame({"patient_id": ["a"], "path": [damaged.name]}), "the input")
    columns = score_files(load_model(stored / "models" / "echo-seg"), table, tmp_path).predictions.columns
    assert "ef_percent" in columns
    assert not columns.str.startswith("reference_").any()
