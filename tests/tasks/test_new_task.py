"""A task is added to a copy of chordae as one folder and one line, and then used as a user would."""

import json
import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import chordae
from support.commands import call, set_params
from tasks.cohorts import write_cohort

pytestmark = [pytest.mark.study, pytest.mark.slow]
HERE = Path(__file__).parent
REGISTRY = 'TASKS: dict[str, Part["Task"]] = {\n'


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """The environment in which the copy is imported."""
    copy = shutil.copytree(Path(chordae.__file__).parent, tmp_path_factory.mktemp("code") / "chordae")
    shutil.copytree(HERE / "toy", copy / "tasks" / "added")
    before, after = (copy / "tasks" / "task.py").read_text().split(REGISTRY)
    line = '    "added": Part("chordae.tasks.added:task"),\n'
    (copy / "tasks" / "task.py").write_text(before + REGISTRY + line + after)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(copy.parent), os.environ.get("PYTHONPATH")]))}


def test_it_passes_the_contract(extended):
    contract = HERE / "test_contract.py"
    output = call(HERE, sys.executable, "-m", "pytest", "-q", contract, "-k", "added", **extended)
    assert " passed" in output


@pytest.mark.long
def test_it_is_searched_trained_registered_and_gated(extended, tmp_path):
    root, data = tmp_path / "study", write_cohort(tmp_path / "data", patients=80)
    options = "--pipeline", "motion-map", "--data", data, "--label", "ejection_fraction:added"
    call(tmp_path, "chordae", "init", root, *options, "--split=held-out", **extended)
    set_params(root, train={"fold_models": 1}, search={"trials": 2}, evaluate={"bootstrap": 100})
    assert "best of 2 trials has R²" in call(root, "chordae", "run", **extended)

    write_cohort(root / "data" / "motion-map", patients=300)
    set_params(root, model={"width": 8}, train={"learning_rate": 0.01}, gate={"guess_margin": 5})
    summary = json.loads(call(root, "chordae", "retrain", **extended).splitlines()[-1])
    assert (summary["outcome"], summary["champion"]) == ("promoted", 2)
    assert "MAE against the champion" in summary["text"]

    call(root, "chordae", "predict", "motion-map@champion", data, "--out", tmp_path / "new.csv", **extended)
    rows = pd.read_csv(tmp_path / "new.csv")
    truth = rows["y_ejection_fraction"]
    assert (rows["guess_ejection_fraction"] - truth).abs().mean() < (truth - truth.mean()).abs().mean() / 2
