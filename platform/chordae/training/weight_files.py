"""The files of weights, and of a user's network, that a training reads by a relative path."""

from collections.abc import Iterable
from pathlib import Path

from chordae.cluster.task_files import TaskFiles
from chordae.core.errors import InputError
from chordae.core.shared_storage import on_cluster
from chordae.encoders.names import local_weights
from chordae.pipeline import ModelParams


def weights_for(models: Iterable[ModelParams]) -> TaskFiles:
    """An absolute path is every node's own affair, and a frozen encoder has done its work."""
    paths = {
        path
        for model in models
        for path in (model.weight_files, model.network_file)
        if path and not path.is_absolute() and path != local_weights(model.representation or "")
    }
    if on_cluster() and (outside := [path for path in paths if ".." in path.parts]):
        raise InputError(
            f"{outside[0]}: on a cluster, such files lie in the workspace or at an absolute path."
        )
    return TaskFiles.of(Path.cwd(), (Path.cwd() / path for path in paths))
