import subprocess
import sys

import pytest

from chordae.core.errors import InputError
from chordae.core.workspace import Workspace
from chordae.tracking.failed_runs import recording_failure
from chordae.tracking.server import connect

STAGE = """
import sys, pathlib
from chordae.tracking.failed_runs import recording_failure, Workspace
with recording_failure(Workspace(pathlib.Path(sys.argv[1])), "study", "train"):
    print(flush=True)
    input()
"""


def test_each_run_that_dies_is_recorded_once_and_one_that_lives_is_not(tmp_path):
    workspace = Workspace(tmp_path)

    def after_the_next_start():
        with recording_failure(workspace, "study", "fingerprint"):
            client = connect(workspace)
        runs = client.search_runs([client.get_experiment_by_name("study").experiment_id])
        assert "P007" not in repr(runs)
        return sorted((run.data.tags["stage"], run.info.status) for run in runs)

    for stage, error in {"validate": InputError, "prepare": OSError, "tune": KeyboardInterrupt}.items():
        with pytest.raises(error), recording_failure(workspace, "study", stage):
            raise error("P007.mp4")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STAGE, tmp_path], **pipes) as driver:
        driver.stdout.readline()
        assert after_the_next_start() == [("prepare", "FAILED"), ("tune", "KILLED")]
        driver.kill()
    for _ in range(2):
        assert after_the_next_start() == [("prepare", "FAILED"), ("train", "FAILED"), ("tune", "KILLED")]
