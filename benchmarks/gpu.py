"""The `paper` presets on a GPU: a step's time, memory and wait for data, and CISR-Net's time for a clip.

It needs torch and the model code, but no Ray, DeepSpeed, MLflow, DVC or download. Without a GPU it runs tiny
shapes on the CPU, which shows only that it works. Name presets, such as `ecg-shd`, to run only those.
"""

import gc
import sys

import torch

from chordae.core.device import check_device, chosen_device
from chordae.training.plan import TrainingPlan
from echo_seg import operators
from shared.paper_plans import paper_plans
from shared.steps import Steps

ON_GPU = chosen_device() == "cuda"
SECONDS_AN_EPOCH, MOST_STEPS = (3, 100) if ON_GPU else (0.1, 4)


def training(plan: TrainingPlan, precision: str) -> tuple[float, float, float]:
    """Seconds a step, the share of them that loading costs, and peak GiB."""
    torch.set_num_threads(plan.settings.threads if ON_GPU else 1)
    timer = Steps(plan, precision)
    reset_peak()
    timer.seconds(timer.ready, 1)  # compiles, and lets cuDNN choose
    alone = timer.seconds(timer.ready, 1)
    if (steps := min(int(SECONDS_AN_EPOCH / alone), MOST_STEPS)) > 1:
        alone = timer.seconds(timer.ready, steps)
    loaded = timer.seconds(timer.inputs, max(steps, 1))
    return loaded, max(1 - alone / loaded, 0), peak()


def reset_peak() -> None:
    gc.collect()
    if ON_GPU:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()


def peak() -> float:
    return torch.cuda.max_memory_allocated() / 2**30 if ON_GPU else float("nan")


def main(chosen: list[str]) -> None:
    check_device()
    print(
        f"torch {torch.__version__} on",
        torch.cuda.get_device_name() if ON_GPU else "the CPU, with tiny shapes",
    )
    print(
        f"{'':<24}"
        + "".join(f"{name + ': ms a step':>18}{'waiting':>9}{'GiB':>6}" for name in ("fp32", "bf16")),
        " bf16's gain",
    )
    for name, plan in paper_plans(tiny=not ON_GPU):
        if not chosen or name.startswith(tuple(chosen)):
            full, half = training(plan, "fp32"), training(plan, "bf16")
            cells = "".join(
                f"{step * 1000:>18.1f}{waiting:>9.0%}{held:>6.1f}" for step, waiting, held in (full, half)
            )
            print(f"{name:<24}{cells}{full[0] / half[0]:>13.2f}", flush=True)
    if not chosen:
        operators()


if __name__ == "__main__":
    main(sys.argv[1:])
