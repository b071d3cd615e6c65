"""What real edits and upgrades do to the store's keys and to each stage's fingerprint."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from chordae.study.stages.catalogue import STAGES
from support.source_edits import SourceCopy, write_files

PARAMS = Path(__file__).parents[2] / "params.yaml"
TRAINING = {"pretrain", "tune", "train"}
SCRIPT = """
import json, sys
from pathlib import Path
from chordae.core.code_hashing.dependencies import CodeDependencies
from chordae.study.loading import load_study
from chordae.study.stages.catalogue import STAGES, stage_code

study = load_study(Path(sys.argv[1]), "lung-mil")
keys = {"clips": "chordae.features.clips:decode_clip"}
keys["features"] = "chordae.features.encoding:encode_recording"
found = {name: CodeDependencies([each], error_messages=False) for name, each in keys.items()}
found |= {stage: stage_code(stage, study) for stage in STAGES}
print(json.dumps({name: reach.fingerprint for name, reach in found.items()}))
"""


def fingerprints(environment, params=PARAMS):
    command = [sys.executable, "-c", SCRIPT, params]
    return json.loads(subprocess.check_output(command, env=os.environ | environment, cwd=params.parent))


@pytest.fixture(scope="module")
def before():
    return fingerprints({"PYTHONHASHSEED": "1"})  # the others have any


@pytest.fixture
def source(tmp_path):
    return SourceCopy(tmp_path / "source")


@pytest.fixture
def changed(source, before):
    return lambda: {name for name, now in fingerprints(source.environment).items() if now != before[name]}


def test_comments_moves_plumbing_the_gate_and_a_new_task_change_nothing(source, changed):
    source.edit_harmlessly()
    source.change_class("chordae/tasks/binary/gate.py", "BinaryGate")
    source.change_class("chordae/tasks/masks/loss.py", "MasksLoss")
    source.replace(
        "chordae/tasks/task.py",
        '    "binary": ',
        '    "new": Part("chordae.tasks.binary:task"),\n    "binary": ',
    )
    assert changed() == set()


def test_another_resize_changes_the_keys(source, changed):
    source.change_the_resize()
    assert {"clips", "features", "prepare", "predict"} <= changed()


@pytest.mark.parametrize(
    ("library", "keys"),
    [("av", {"clips", "features"}), ("pylibjpeg_openjpeg", {"clips", "features"}), ("torch", {"features"})],
)
def test_a_library_that_computes_changes_the_keys_that_use_it(source, changed, library, keys):
    source.install(library)
    assert changed() - set(STAGES) == keys


def test_a_tasks_loss_retrains_and_encodes_nothing(source, changed):
    source.change_class("chordae/tasks/binary/loss.py", "BinaryLoss")
    assert {"tune", "train"} <= (found := changed())
    assert not found & {"clips", "features", "ingest", "validate", "split", "prepare"}


def test_the_reports_wording_and_templates_retrain_nothing(source, changed):
    source.replace("chordae/report/templates/report.html", "<body", "<body lang='en'")
    assert changed() == {"evaluate"}
    source.replace("chordae/model/frozen_features.py", "evenly spaced", "equally spaced")
    source.replace(
        "chordae_pipelines/lung_mil/method.py", "def describe(self) -> str:", "def describe(self, _=1):"
    )
    assert not changed() & {"clips", "features", *TRAINING}


@pytest.mark.slow
def test_a_network_that_the_parameters_name_counts_by_its_code(tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text(PARAMS.read_text().replace("  model:\n", "  model:\n    network: nets.py:Net\n", 1))

    def with_network(body):
        write_files(tmp_path, {"nets.py": f"import torch\nclass Net(torch.nn.Module):\n    {body}\n"})
        return fingerprints({}, params)

    first, edited = with_network("width = 1"), with_network("width = 2")
    assert with_network("width = 1  # Why.") == first
    assert {name for name in first if first[name] != edited[name]} >= {"tune", "train", "predict"}
    assert first["prepare"] == edited["prepare"]
