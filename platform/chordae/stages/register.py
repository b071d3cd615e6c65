"""Records the study in MLflow. A side effect, which `chordae run` repeats for a server that lacks it."""

from chordae.stages.context import Context
from chordae.tracking.publishing import publish


def run(context: Context) -> str:
    return publish(context.workspace, context.study).describe()
