"""Records the study in MLflow. A side effect, which `chordae run` repeats for a server that lacks it."""

from chordae.resumption import clear_spent
from chordae.stages.context import Context
from chordae.storage import in_job
from chordae.tracking.publishing import publish


def run(context: Context) -> str:
    if not in_job():
        clear_spent(context.workspace.checkpoints, context.study.name)
    return publish(context.workspace, context.study).describe()
