"""Ray Train's backend, apart from torch, which its controller would otherwise spend seconds importing."""

from ray.train.backend import Backend, BackendConfig


class _NoGroupBackend(Backend):
    share_cuda_visible_devices = True


class NoGroupConfig(BackendConfig):
    """The workers make their own group: see `process_group`."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _NoGroupBackend
