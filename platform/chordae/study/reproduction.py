"""`dvc repro` in one process, with DVC's own messages kept in the log."""

import logging
import os
import sysconfig
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.stage import run as launcher
from dvc.stage.exceptions import StageCmdFailedError

from chordae.cluster.session import reusing_ray
from chordae.core.console import complain, noise_to, user_streams
from chordae.core.environment import in_job
from chordae.core.errors import BAD_INPUT_STATUS, BusyError, InputError
from chordae.core.workspace import Workspace
from chordae.study.context import Context
from chordae.study.params import Study
from chordae.study.stages import fingerprint
from chordae.study.stages.running import run_stage
from chordae.tracking.dvc import dvc_repo
from chordae.tracking.dvc_writes import atomic_dvc_writes
from chordae.training.resumption import delete_finished


def reproduce(workspace: Workspace, studies: Sequence[Study]) -> int:
    """The exit status of the stage that failed, which has already said why, or 0."""
    # The user's own stages must find this environment's commands even where it is not activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    os.chdir(workspace.root)
    _log_dvc_to(workspace)
    try:
        with dvc_repo(workspace) as repo:
            targets = [f"register@{study.name}" for study in studies]
            # Reproducing would rewrite dvc.lock for each fingerprint, seconds in all.
            for study in studies:
                fingerprint.run(Context(workspace, study))
            if any(
                changes != ["always changed"] for changes in repo.status(targets, with_deps=True).values()
            ):
                with (
                    noise_to(workspace.log("between-stages")),
                    reusing_ray(),
                    atomic_dvc_writes(),
                    _stages_in_this_process(workspace),
                ):
                    repo.reproduce(targets)
    except DvcException as error:
        if isinstance(error.__cause__, StageCmdFailedError):
            return abs(int(str(error.__cause__).rpartition(" ")[2]))  # the status is only in the message
        cause = f": {error.__cause__}" if error.__cause__ else ""
        is_locked = isinstance(error.__cause__, LockError)
        raise (BusyError if is_locked else InputError)(f"DVC: {error}{cause}") from None
    for study in () if in_job() else studies:  # `register` is skipped where a rerun changed nothing
        delete_finished(workspace.checkpoints, study.name)
    return 0


def _stages_in_this_process(workspace: Workspace) -> AbstractContextManager[object]:
    """DVC still decides what runs, and records it. Sharing imports saves a minute a study."""
    in_shell = launcher._run

    def launch(executable: str, command: str, **options: Any) -> None:
        match command.split():
            case ["chordae", "stage", stage, study]:
                if status := _status_of(workspace, stage, study):
                    raise StageCmdFailedError(command, status)
            case _:  # the user's own stage
                in_shell(executable, command, **options, **user_streams())

    return patch.object(launcher, "_run", launch)


def _status_of(workspace: Workspace, stage: str, study: str) -> int:
    try:
        run_stage(workspace, stage, study)
    except InputError as error:
        complain(f"error: {error}")
        return BAD_INPUT_STATUS
    except SystemExit:
        return 1
    return 0


def _log_dvc_to(workspace: Workspace) -> None:
    log = workspace.log("dvc")
    log.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(log, mode="w")
    for name in ("dvc", "dvc_data", "dvc_objects"):
        logging.getLogger(name).handlers = [handler]
