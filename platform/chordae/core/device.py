"""Where networks run. One setting governs preparation, the search, training, scoring and serving."""

import os
from functools import cache
from pathlib import Path

from chordae.core.console import complain
from chordae.core.errors import InputError
from chordae.core.shared_storage import on_cluster

SETTING = "CHORDAE_DEVICE"
_CHOICES = ("auto", "cpu", "cuda")
# NVIDIA's, WSL's and AMD's. Without any, a command is spared the import of torch.
_DRIVER_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")
_warn_once = cache(complain)


def device_setting() -> str:
    setting = os.environ.get(SETTING, "").strip().lower() or "auto"
    if setting not in _CHOICES:
        raise InputError(
            f"{SETTING} is {setting!r}, and must be auto, cpu or cuda. CUDA_VISIBLE_DEVICES picks the cards."
        )
    return setting


def chosen_device() -> str:
    """`cuda` or `cpu`, for this process. It names a GPU that cannot be used, on whichever node it is."""
    if not may_use_gpu():
        return "cpu"
    if fault := gpu_fault():
        if device_setting() == "cuda":
            raise InputError(f"{SETTING} is cuda, but {fault}.")
        _warn_once(f"warning: running on the CPU, because {fault}. {SETTING}=cpu silences this.")
    return "cpu" if fault else "cuda"


def check_device() -> None:
    """Before any work. A cluster's head needs no GPU, and its workers wait for one."""
    if chosen_device() == "cpu" and device_setting() == "cuda" and not on_cluster():
        raise InputError(f"{SETTING} is cuda, but there is no GPU, or it is hidden, as by `train.gpus: 0`.")


def may_use_gpu() -> bool:
    """Known without starting CUDA."""
    return device_setting() != "cpu" and _may_have_gpu()


def _may_have_gpu() -> bool:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and any(Path(file).exists() for file in _DRIVER_FILES)


@cache
def gpu_fault() -> str | None:
    """Why torch cannot use this machine's GPUs, if it cannot."""
    import torch

    try:
        torch.cuda.init()
    except (AssertionError, RuntimeError) as error:  # a build without CUDA, or a driver that is too old
        return f"torch {torch.__version__} cannot start CUDA: {str(error).split('. ')[0].rstrip('.')}"
    for index in range(torch.cuda.device_count() if torch.version.cuda else 0):
        capability = torch.cuda.get_device_capability(index)
        if not has_kernels(capability, torch.cuda.get_arch_list()):
            return (
                f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(index)}, of "
                f"compute capability {capability[0]}.{capability[1]}: install a build of torch that has"
            )
    return None


def has_kernels(capability: tuple[int, int], built_for: list[str]) -> bool:
    """Machine code (`sm_86`) serves later cards of its major version, and PTX (`compute_90`) any later."""
    for kind, number in (name.split("_") for name in built_for):
        oldest = divmod(int(number.rstrip("af")), 10)
        if oldest <= capability and (kind == "compute" or oldest[0] == capability[0]):
            return True
    return False
