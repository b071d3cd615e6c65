"""The `paper` presets on a GPU: a step's time, memory and wait for data, and CISR-Net's time for a clip.

It needs torch and the model code, but no Ray, DeepSpeed, MLflow, DVC or download. Without a GPU it runs tiny
shapes on the CPU, which shows only that it works. Name parts, such as `ecg-shd` or `clip`, to run only those.
"""

import gc
import sys

import torch

from chordae.core.device import check_device, chosen_device
from chordae.model.lending import on_best_device
from chordae.training.plan import TrainingPlan
from chordae.training.turns import turn_of
from echo_seg import operators
from shared.paper_plans import paper_plans, segmentation_plan
from shared.steps import Steps, median_seconds

ON_GPU = chosen_device() == "cuda"
SECONDS_AN_EPOCH, MOST_STEPS = (3, 200) if ON_GPU else (0.1, 4)


def peak() -> float:
    """GiB on the GPU, since the last call."""
    held = torch.cuda.max_memory_allocated() / 2**30 if ON_GPU else float("nan")
    gc.collect()
    if ON_GPU:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    return held


def step(plan: TrainingPlan, precision: str) -> tuple[float, float]:
    """Its seconds, and the share of them that would be saved if every batch were ready."""
    timer = Steps(plan, precision)
    timer.seconds(timer.ready, 1)  # compiles, and lets cuDNN choose
    alone = timer.seconds(timer.ready, 1)
    if (count := min(int(SECONDS_AN_EPOCH / alone), MOST_STEPS)) > 1:
        alone = timer.seconds(timer.ready, count)
    loaded = timer.seconds(timer.inputs, max(count, 1))
    return loaded, max(1 - alone / loaded, 0)


def steps(name: str, plan: TrainingPlan) -> None:
    peak()
    found = {precision: (*step(plan, precision), peak()) for precision in ("fp32", "bf16")}
    cells = (
        f"{precision} {seconds * 1000:6.1f} ms a step, {waiting:3.0%} waiting, {held:4.1f} GiB"
        for precision, (seconds, waiting, held) in found.items()
    )
    print(f"{name:<23}", *cells, f"{found['fp32'][0] / found['bf16'][0]:.2f} times as fast", sep=" | ")


def members() -> None:
    plan = segmentation_plan(tiny=not ON_GPU, train={"fold_models": 5})

    def held(*plans: TrainingPlan) -> float:
        peak()
        for each in plans:
            timer = Steps(each, "bf16")
            timer.seconds(timer.inputs, 2)
            del timer
            gc.collect()
        return peak()

    turns = [turn_of(plan, member) for member in range(5)]
    one, in_turn, together = held(turns[0]), held(*turns), held(plan)
    print(
        f"CISR-Net's GiB in bf16: one member {one:.1f}, five in turn {in_turn:.1f}, together {together:.1f}"
    )


def slow_loader() -> None:
    timer, count = Steps(segmentation_plan(tiny=not ON_GPU), "bf16"), 20
    timer.seconds(timer.ready, 1)
    alone = timer.seconds(timer.ready, count)
    slowed = timer.seconds(timer.slowed(alone), count) / alone
    print(f"With a loader as slow as a step, {count} of CISR-Net's steps take {slowed:.2f} times as long")


@torch.no_grad()
def clip() -> None:
    plan = segmentation_plan(tiny=not ON_GPU)
    side, frames = plan.development.arrays["0"].shape[1], plan.method.params.frames
    pixels, exact = torch.rand(1, frames, side, side, device=chosen_device()), None
    print(
        f"CISR-Net on a clip of {frames} frames of {side} px (target on an H100: 15 ms). Scoring is in fp32"
    )
    with on_best_device(plan.method.network([0])) as network:

        def logits() -> torch.Tensor:
            return network.members[0].logits(pixels)

        for precision in ("fp32", "bf16"):
            with torch.autocast(chosen_device(), torch.bfloat16, precision == "bf16"):
                seconds = median_seconds(logits, 20 if ON_GPU else 1)
                exact = logits() if exact is None else exact
                error = (logits() - exact).norm() / exact.norm()
            print(f"  {precision}: {seconds * 1000:.1f} ms, with logits within {error:.0e} of fp32's")


def attention() -> None:
    operators(frames=10 if ON_GPU else 2)


def main(chosen: tuple[str, ...]) -> None:
    check_device()
    torch.set_num_threads(2 if ON_GPU else 1)
    print(
        f"torch {torch.__version__}:", torch.cuda.get_device_name() if ON_GPU else "the CPU, on tiny shapes"
    )
    for name, plan in paper_plans(tiny=not ON_GPU, only=chosen):
        steps(name, plan)
    for part in (members, slow_loader, clip, attention):
        if part.__name__.startswith(chosen):
            part()


if __name__ == "__main__":
    main(tuple(sys.argv[1:]) or ("",))
