"""infra/slurm/study.sbatch, run against stand-ins that note how they were called."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from chordae.cluster import session

SCRIPT = Path(__file__).parents[3] / "infra" / "slurm" / "study.sbatch"
NOTE = """{python} -S -c 'import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)]))' "$@" \\
> "{notes}/${{0##*/}}-$$" """
STAND_INS = {
    "getent": "echo 127.0.1.1; echo 192.0.2.1",
    "srun": 'while [[ $1 == --* ]]; do shift; done; [[ $1 == install || $1 == rm ]] || exec "$@"',
    "python": "echo token",
    "ray": f"{NOTE}; echo started >> {{notes}}/../started",
    "timeout": "until [[ $(cat {notes}/../started 2>/dev/null | wc -l) == 2 ]]; do sleep 0.01; done",
    "chordae": NOTE,
}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    root = tmp_path_factory.mktemp("slurm")
    for folder in ("bin", "notes"):
        (root / folder).mkdir()
    for name, body in STAND_INS.items():
        text = body.format(python=sys.executable, notes=root / "notes")
        (root / "bin" / name).write_text(f"#!/bin/bash\n{text}\n")
        (root / "bin" / name).chmod(0o700)
    environment = {
        "PATH": f"{root / 'bin'}:/usr/bin:/bin",
        "HOME": "/home/a user",
        "SLURMD_NODENAME": "node1",
        "SLURM_JOB_ID": "12345",
        "SLURM_JOB_NUM_NODES": "3",
        "SLURM_CPUS_PER_TASK": "4",
        # As `sbatch --export=NAME=VALUE,...` leaves them.
        "SLURM_EXPORT_ENV": "CHORDAE_DEVICE",
        "CHORDAE_DEVICE": "cuda",
        "CHORDAE_STORAGE": "~/shared store",
        "HF_HOME": "~",
        "MLFLOW_TRACKING_PASSWORD": "~secret",
    }
    subprocess.run(["bash", SCRIPT, "run", "my study"], cwd=root, env=environment, check=True, timeout=60)
    return {
        name: [json.loads(note.read_text()) for note in root.glob(f"notes/{name}-*")]
        for name in ("ray", "chordae")
    }


def test_ray_starts_on_every_node_and_chordae_joins_it(calls):
    ((arguments, environment),) = calls["chordae"]
    assert (arguments, environment["RAY_ADDRESS"]) == (["run", "my study"], "192.0.2.1:22345")
    worker, head = sorted((arguments for arguments, _ in calls["ray"]), key=len)
    assert "--head" in head
    assert "--address=192.0.2.1:22345" in worker


def test_every_process_gets_the_settings_with_the_home_folder_written_out(calls):
    expected = {
        "CHORDAE_DEVICE": "cuda",
        "CHORDAE_STORAGE": "/home/a user/shared store",
        "HF_HOME": "/home/a user",
        "MLFLOW_TRACKING_PASSWORD": "~secret",
        "SLURM_EXPORT_ENV": "ALL",
    }
    for _, environment in (*calls["ray"], *calls["chordae"]):
        assert {name: environment[name] for name in expected} == expected


def test_rays_daemons_have_a_private_home_and_its_workers_the_users(calls, monkeypatch):
    for _, environment in calls["ray"]:
        assert Path(environment["HOME"], "ray_bootstrap_config.yaml").read_text() == "{}\n"
    ((_, environment),) = calls["chordae"]
    for name in ("CHORDAE_WORKER_HOME", "RAY_ADDRESS"):
        monkeypatch.setenv(name, environment[name])
    assert session._worker_variables(local=False)["HOME"] == environment["HOME"] == "/home/a user"
