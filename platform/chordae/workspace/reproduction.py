"""`dvc repro`, with DVC's own messages kept in the log."""

import logging
import os
import sysconfig
from collections.abc import Sequence

from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.stage.exceptions import StageCmdFailedError

from chordae.errors import InputError
from chordae.params.study import Study
from chordae.stages import fingerprint
from chordae.stages.context import Context
from chordae.workspace.layout import Workspace


def reproduce(workspace: Workspace, studies: Sequence[Study]) -> int:
    """The exit status of the stage that failed, which has already said why, or 0."""
    # Stages call `chordae`, and must find this one even where its environment is not activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    os.chdir(workspace.root)
    _log_dvc_to(workspace)
    try:
        with Repo() as repo:
            targets = [f"register@{study.name}" for study in studies]
            # Reproducing would start a process and rewrite dvc.lock for each fingerprint, seconds in all.
            for study in studies:
                fingerprint.run(Context(workspace, study))
            if any(
                changes != ["always changed"] for changes in repo.status(targets, with_deps=True).values()
            ):
                repo.reproduce(targets)
    except DvcException as error:
        if isinstance(error.__cause__, StageCmdFailedError):
            return abs(int(str(error.__cause__).rpartition(" ")[2]))  # the status is only in the message
        cause = f": {error.__cause__}" if error.__cause__ else ""
        raise InputError(f"DVC: {error}{cause}") from None
    return 0


def _log_dvc_to(workspace: Workspace) -> None:
    log = workspace.log("dvc")
    log.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(log, mode="w")
    for name in ("dvc", "dvc_data", "dvc_objects"):
        logging.getLogger(name).handlers = [handler]
    # DVC draws its own progress bars unless its logger is set above errors.
    logging.getLogger("dvc.progress").setLevel(logging.CRITICAL)
