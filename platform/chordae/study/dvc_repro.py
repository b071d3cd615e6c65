"""`dvc repro` in one process, with DVC's own messages kept in the log."""

import logging
import os
import sysconfig
from collections.abc import Sequence
from contextlib import AbstractContextManager, chdir
from typing import Any
from unittest.mock import patch

from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.stage import run as launcher
from dvc.stage.exceptions import StageCmdFailedError

from chordae.cluster.session import reusing_ray
from chordae.core.console import noise_to, user_streams
from chordae.core.environment import in_job, variables
from chordae.core.errors import BusyError, InputError, StageError, error_for
from chordae.core.workspace import Workspace
from chordae.study.context import Context
from chordae.study.params import Study
from chordae.study.stages import fingerprint
from chordae.study.stages.running import run_stage
from chordae.tracking.dvc import dvc_repo
from chordae.tracking.dvc_writes import atomic_dvc_writes
from chordae.training.resumption import delete_finished


def reproduce(workspace: Workspace, studies: Sequence[Study]) -> None:
    """Only for a process that is chordae's alone. A stage that fails raises InputError or StageError."""
    # The user's own stages must find this environment's commands even where it is not activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    _log_dvc_to(workspace)
    try:
        with chdir(workspace.root), variables({"PATH": path}), dvc_repo(workspace) as repo:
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
        raise _error_behind(error) from None
    for study in () if in_job() else studies:  # `register` is skipped where a rerun changed nothing
        delete_finished(workspace.checkpoints, study.name)


def _error_behind(error: DvcException) -> Exception:
    match cause := error.__cause__:
        case InputError() | StageError():
            return type(cause)(str(cause))  # a new one, or it would be the context of its own context
        case StageCmdFailedError():  # the user's own stage, whose status is only in the message
            return error_for(abs(int(str(cause).rpartition(" ")[2])), f"DVC: {cause}")
    kind = BusyError if isinstance(cause, LockError) else InputError
    return kind(f"DVC: {error}: {cause}" if cause else f"DVC: {error}")


def _stages_in_this_process(workspace: Workspace) -> AbstractContextManager[object]:
    """DVC still decides what runs, and records it. Sharing imports saves a minute a study."""
    in_shell = launcher._run

    def launch(executable: str, command: str, **options: Any) -> None:
        match command.split():
            case ["chordae", "stage", stage, study]:
                run_stage(workspace, stage, study)
            case _:  # the user's own stage
                in_shell(executable, command, **options, **user_streams())

    return patch.object(launcher, "_run", launch)


def _log_dvc_to(workspace: Workspace) -> None:
    log = workspace.log("dvc")
    log.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(log, mode="w")
    for name in ("dvc", "dvc_data", "dvc_objects"):
        logging.getLogger(name).handlers = [handler]
