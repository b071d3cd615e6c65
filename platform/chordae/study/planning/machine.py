"""This machine: its cores, memory, speed and fastest precision.

Torch is imported late, since `init` needs none of it for a study whose settings it does not choose.
"""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from chordae.core.device import check_device, chosen_device
from chordae.core.resources import usable_cores, usable_memory
from chordae.core.torch_threads import torch_threads
from chordae.features.params import Precision

_REFERENCE_SECONDS = 0.0053  # of `_timed_block`, on the cores of docs/reference/measurements.md
_REPEATS = 12
_CPU_INFO = Path("/proc/cpuinfo")


@dataclass(frozen=True)
class Machine:
    cores: int
    memory: int  # bytes
    speed: float = 1.0  # of one core, as a multiple of the reference core's
    precision: Precision = "fp32"
    gpu_memory: int = 0  # bytes, and 0 without a GPU

    @classmethod
    def here(cls) -> Self:
        import torch

        check_device()
        gpu_memory = torch.cuda.get_device_properties(0).total_memory if chosen_device() == "cuda" else 0
        cores, speed = usable_cores(physical=True), _rounded(measure_speed())
        return cls(cores, usable_memory(), speed, best_precision(), gpu_memory)


def best_precision() -> Precision:
    """bf16 where the hardware has instructions for it. Emulated, it is slower than fp32."""
    if chosen_device() == "cuda":
        import torch

        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = _CPU_INFO.is_file() and "avx512_bf16" in _CPU_INFO.read_text()
    return "bf16" if native else "fp32"


def measure_speed() -> float:
    """By the least CPU time of several tries, so that other work on the machine hardly changes it."""
    with torch_threads(1):
        # A coarse clock can show no time at all.
        return _REFERENCE_SECONDS / min(
            filter(None, (_timed_block() for _ in range(_REPEATS))), default=0.001
        )


def _timed_block() -> float:
    """A convolution, a batch norm and a ReLU, forward and backward."""
    import torch
    from torch.nn import functional as F

    pictures, kernels = (torch.ones(shape, requires_grad=True) for shape in ((2, 64, 28, 28), (64, 64, 3, 3)))
    started = time.thread_time()
    with torch.enable_grad():
        F.batch_norm(
            F.conv2d(pictures, kernels, padding=1), None, None, training=True
        ).relu().sum().backward()
    return time.thread_time() - started


def _rounded(speed: float) -> float:
    """To a power of the root of 2, so that two measurements nearly always agree."""
    return 2 ** (round(2 * math.log2(speed)) / 2)
