import copy
import shutil
import signal
import subprocess
from functools import partial

import psutil
import pytest

from chordae.study.workspace.presets import commented_yaml
from support.commands import call, set_params, stages_run, users_environment

pytestmark = [pytest.mark.study, pytest.mark.slow]
STUDIES = ["motion-map", "beats"]


def test_studies_side_by_side_resume_after_an_interrupt_and_match_one_run_alone(tmp_path):
    call(tmp_path, "chordae", "init", root := tmp_path / "study", "--pipeline", "motion-map")
    set_params(
        root, model={"width": 8}, train={"learning_rate": 0.01, "epochs": 2}, evaluate={"bootstrap": 200}
    )
    params, graph = (commented_yaml().load(root / name) for name in ("params.yaml", "dvc.yaml"))
    params["beats"] = copy.deepcopy(params["motion-map"])
    params["beats"]["data"].update(labels=["beat"], tasks={"beat": "number"})
    graph["vars"][1]["studies"] = STUDIES
    for name, content in {"params.yaml": params, "dvc.yaml": graph}.items():
        commented_yaml().dump(content, root / name)
    shutil.copytree(root / "data" / "motion-map", root / "data" / "beats")
    call(root, "dvc", "add", "data/beats")
    alone = shutil.copytree(root, tmp_path / "alone")

    command = ["chordae", "run", "--parallel", "2"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # tests in the background ignore it
    with psutil.Popen(
        command, cwd=root, env=users_environment(), stdout=subprocess.PIPE, text=True, preexec_fn=heeding
    ) as run:
        next(line for line in run.stdout if " split " in line)
        started = run.children(recursive=True)
        assert [each.name() for each in run.children()].count(run.name()) == 2
        run.send_signal(signal.SIGINT)
        assert run.wait(120) == 128 + signal.SIGINT
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(started, 5)[1])

    assert stages_run(call(root, *command)).count("register") == 2
    assert not stages_run(call(root, *command))
    assert all((root / "registry" / name / "history.json").is_file() for name in STUDIES)
    call(alone, "chordae", "run", "beats")
    predictions = "results/beats/predictions/predictions.csv"
    assert (root / predictions).read_text() == (alone / predictions).read_text()
