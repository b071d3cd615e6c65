"""`dvc repro` in one process, with DVC's own messages kept in the log."""

import logging
import os
import sysconfig
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, chdir, contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any
from unittest.mock import patch

from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.stage import run as launcher
from dvc.stage.exceptions import StageCmdFailedError
from tqdm import tqdm

from chordae.cluster.session import reusing_ray, start_ray_early
from chordae.core.console import noise_to, user_streams
from chordae.core.device import may_use_gpu
from chordae.core.environment import RELAYED, in_job, variables
from chordae.core.errors import BusyError, InputError, StageError, error_for
from chordae.core.forks import call_in_forks, can_fork
from chordae.core.idle_imports import importing_later
from chordae.core.workspace import Workspace
from chordae.study.context import Context
from chordae.study.params import Study
from chordae.study.stages import fingerprint
from chordae.study.stages.catalogue import STAGES
from chordae.study.stages.running import run_stage
from chordae.tracking.dvc import WAIT_FOR_DVC, dvc_repo
from chordae.tracking.dvc_writes import atomic_dvc_writes
from chordae.training.lean_import import import_for_workers
from chordae.training.resumption import delete_finished

_AFTER_TRAINING = STAGES[STAGES.index("train") + 1 :]
_IMPORTED_WHILE_TRAINING = (
    "chordae.study.stages.evaluate",
    "chordae.tracking.history.saving",
    "mlflow.store.tracking.sqlalchemy_store",
)


def reproduce(workspace: Workspace, studies: Sequence[Study], parallel: int = 1) -> None:
    """Only for a process that is chordae's alone. A stage that fails raises InputError or StageError."""
    # The user's own stages must find this environment's commands even where it is not activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    warm_up = partial(import_for_workers, [study.pipeline.method for study in studies])
    _log_dvc_to(workspace)
    tqdm.monitor_interval = 0  # DVC's hidden bars would start threads, beside which nothing may fork
    with (
        chdir(workspace.root),
        variables({"PATH": path}),
        noise_to(workspace.log("between-stages")),
        reusing_ray(warm_up),
        importing_later(_IMPORTED_WHILE_TRAINING),
        atomic_dvc_writes(),
        _stages_in_this_process(workspace),
    ):
        if not all((workspace.results(study.name) / "train").exists() for study in studies):
            start_ray_early()  # without the second that it takes to ask DVC
        if stale := _stale_stages(workspace, studies):
            if not stale.issubset(_AFTER_TRAINING):
                start_ray_early()
            _bring_up_to_date(workspace, *_left_after_forks(workspace, studies, parallel))
    for study in () if in_job() else studies:  # `register` is skipped where a rerun changed nothing
        delete_finished(workspace.checkpoints, study.name)


def _stale_stages(workspace: Workspace, studies: Sequence[Study]) -> set[str]:
    """Reproducing would rewrite dvc.lock for each fingerprint, seconds in all."""
    with _plain_errors(), dvc_repo(workspace) as repo:
        for study in studies:
            fingerprint.run(Context(workspace, study))
        status = repo.status(_targets(studies), with_deps=True)
    return {stage.partition("@")[0] for stage, changes in status.items() if changes != ["always changed"]}


def _targets(studies: Sequence[Study]) -> list[str]:
    return [f"register@{study.name}" for study in studies]


def _bring_up_to_date(workspace: Workspace, *studies: Study) -> None:
    if studies:
        with _plain_errors(), dvc_repo(workspace) as repo:
            repo.reproduce(_targets(studies))


def _left_after_forks(workspace: Workspace, studies: Sequence[Study], parallel: int) -> Sequence[Study]:
    """Runs studies side by side. They take turns at DVC's lock, and share Ray's cores."""

    def finishes(lane: Sequence[Study]) -> bool:
        with suppress(BusyError):  # another is running a stage of the user's own that both depend on
            _bring_up_to_date(workspace, *lane)
            return True
        return False

    # Studies of one pipeline and the same targets may share a training, and so its checkpoints.
    lanes = defaultdict(list)
    for study in studies:
        lanes[study.pipeline_name, repr(study.data.targets)].append(study)
    if min(parallel, len(lanes)) < 2 or not can_fork() or may_use_gpu():  # CUDA survives no fork
        return studies
    # Progress bars would overwrite each other, and threads that spin would take another study's core.
    with variables({RELAYED: "1", WAIT_FOR_DVC: "1", "OMP_WAIT_POLICY": "PASSIVE"}):
        for stage in STAGES:  # once, for all
            import_module(f"chordae.study.stages.{stage}")
        finished = call_in_forks([partial(finishes, lane) for lane in lanes.values()], parallel)
    return [] if all(finished) else studies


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
