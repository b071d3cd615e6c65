"""Records the study in MLflow. A side effect, which `chordae run` repeats for a server that lacks it."""

from filelock import FileLock

from chordae.core.environment import in_job
from chordae.study.context import Context
from chordae.study.publishing import publish
from chordae.training.resumption import delete_finished


def run(context: Context) -> str:
    with FileLock(context.workspace.lock("register")):  # studies may run side by side
        if not in_job():
            delete_finished(context.workspace.checkpoints, context.study.name)
        return publish(context.workspace, context.study).describe()
