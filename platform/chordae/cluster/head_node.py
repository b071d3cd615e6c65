"""A program that runs a local Ray's daemons, and ends them when its input closes.

Once their address is in `~/address`, it closes the descriptor that it was given.
"""

import os
import sys
from pathlib import Path
from unittest.mock import patch

from ray._private import utils
from ray._private.node import Node
from ray._private.parameter import RayParams

from chordae.cluster import worker_request
from chordae.core.device import chosen_device


class _LeanNode(Node):
    def start_api_server(self, *_: object, **__: object) -> None:
        """Without a dashboard, all that it would serve is usage statistics."""


def _main(ready: int, cpus: int) -> None:
    settings = RayParams(
        num_cpus=cpus,
        num_gpus=None if chosen_device() == "cuda" else 0,  # Ray would count one that torch cannot use
        no_monitor=True,  # the autoscaler's
        object_spilling_directory=str(Path.home() / "spilled"),  # patients' data, deleted with that home
        setup_worker_path=worker_request.__file__,
    )
    # As where the dashboard's libraries are absent, so that the node's agent gathers no metrics.
    with patch.object(utils, "get_dashboard_dependency_error", ImportError):
        node = _LeanNode(settings, head=True, ray_init_cluster=True)  # which stops its daemons at exit
    (Path.home() / "address").write_text(node.gcs_address)
    os.close(ready)
    sys.stdin.read()


if __name__ == "__main__":
    _main(*map(int, sys.argv[1:]))
