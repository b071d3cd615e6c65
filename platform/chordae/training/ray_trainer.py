"""Ray Train, less the helper processes that a study has no use for. Each takes seconds to start.

Its controller imports this module, which therefore imports no torch.
"""

from typing import Any

from ray.train.backend import Backend, BackendConfig
from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2._internal.execution.scaling_policy import FixedScalingPolicy
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer


class _NoGroupBackend(Backend):
    share_cuda_visible_devices = True


class NoGroupConfig(BackendConfig):
    """The workers make their own group: see `process_group`."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _NoGroupBackend


class _Uncoordinated(FixedScalingPolicy):
    """The coordinator shares nodes with Ray Data. An autoscaler sees the workers' placement group anyway."""

    def _send_resource_request(self) -> None:
        pass

    _maybe_send_resource_request = _cancel_resource_request = _send_resource_request


class LeanTrainer(DataParallelTrainer):
    controller: Any = None

    def _create_default_callbacks(self) -> list[Any]:
        """The cleaner is also detached, and would outlive a job that is stopped as it starts."""
        unused = (DatasetsCallback, PlacementGroupCleanerCallback)
        return [each for each in super()._create_default_callbacks() if not isinstance(each, unused)]

    def _initialize_and_run_controller(self, **arguments: Any) -> Any:
        policy = _Uncoordinated(arguments["scaling_policy"].scaling_config)
        return super()._initialize_and_run_controller(**arguments | {"scaling_policy": policy})

    def _register_sigint_handler(self, controller: Any) -> None:
        """Ray's own handler exits with status 0, and hangs while the controller waits for nodes."""
        self.controller = controller
