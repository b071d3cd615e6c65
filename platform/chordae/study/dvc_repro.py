"""`dvc repro` without a new process for each stage, with DVC's own messages kept in the log."""

import logging
import os
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, chdir, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.stage import run as launcher
from dvc.stage.exceptions import StageCmdFailedError
from tqdm import tqdm

from chordae.cluster.session import reusing_ray, start_ray_early
from chordae.core.console import noise_to, user_streams
from chordae.core.environment import in_job, variables
from chordae.core.errors import BusyError, InputError, StageError, error_for
from chordae.core.garbage import lasting_objects
from chordae.core.workspace import Workspace
from chordae.study.context import Context
from chordae.study.forking import (
    SIDE_BY_SIDE,
    can_check_in_a_fork,
    can_run_side_by_side,
    check_in_a_fork,
    lanes_of,
    run_side_by_side,
)
from chordae.study.params import Study
from chordae.study.stages import fingerprint
from chordae.study.stages.catalogue import STAGES
from chordae.study.stages.running import run_stage
from chordae.tracking.dvc import dvc_repo
from chordae.tracking.dvc_writes import atomic_dvc_writes
from chordae.training.lean_import import import_for_workers
from chordae.training.resumption import delete_finished

_AFTER_TRAINING = STAGES[STAGES.index("train") + 1 :]


def reproduce(workspace: Workspace, studies: Sequence[Study], parallel: int = 1) -> None:
    """Only for a process that is chordae's alone. A stage that fails raises InputError or StageError."""
    # The user's own stages must find this environment's commands even where it is not activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    warm_up = partial(import_for_workers, [study.pipeline.method for study in studies])
    _log_dvc_to(workspace)
    tqdm.monitor_interval = 0  # DVC's hidden bars would start threads, beside which nothing may fork
    at_once = min(parallel, len(lanes_of(studies))) if can_run_side_by_side() else 1
    with (
        chdir(workspace.root),
        variables({"PATH": path} | (SIDE_BY_SIDE if at_once > 1 else {})),
        noise_to(workspace.log("between-stages")),
        reusing_ray(warm_up, least_cpus=at_once),
        atomic_dvc_writes(),
        _stages_in_this_process(workspace),
    ):
        _run_stale_stages(workspace, studies, at_once)
    for study in () if in_job() else studies:  # `register` is skipped where a rerun changed nothing
        delete_finished(workspace.checkpoints, study.name)


def _run_stale_stages(workspace: Workspace, studies: Sequence[Study], at_once: int) -> None:
    def check_the_data() -> None:
        _fingerprint(workspace, studies)
        _bring_up_to_date(workspace, studies, "split")

    is_new = not any((workspace.results(study.name) / "split").exists() for study in studies)
    if is_new and at_once == 1 and can_check_in_a_fork():
        check_in_a_fork(check_the_data, studies)
        start_ray_early()
    else:
        if is_new:
            start_ray_early()
        _fingerprint(workspace, studies)
        if not (stale := _stale_stages(workspace, studies)):
            return
        if not stale.issubset(_AFTER_TRAINING):
            start_ray_early()
    if at_once == 1 or not run_side_by_side(partial(_bring_up_to_date, workspace), studies, at_once):
        _bring_up_to_date(workspace, studies)


def _fingerprint(workspace: Workspace, studies: Sequence[Study]) -> None:
    """Reproducing would rewrite dvc.lock for each fingerprint, seconds in all, even with nothing to do."""
    with _plain_errors(), lasting_objects():  # the parsed source is cached
        for study in studies:
            fingerprint.run(Context(workspace, study))


def _stale_stages(workspace: Workspace, studies: Sequence[Study]) -> set[str]:
    with _plain_errors(), dvc_repo(workspace) as repo:
        status = repo.status([f"register@{study.name}" for study in studies], with_deps=True)
    return {stage.partition("@")[0] for stage, changes in status.items() if changes != ["always changed"]}


def _bring_up_to_date(workspace: Workspace, studies: Sequence[Study], last: str = "register") -> None:
    with _plain_errors(), dvc_repo(workspace) as repo:
        repo.reproduce([f"{last}@{study.name}" for study in studies])


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except DvcException as error:
        raise _error_behind(error) from None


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
