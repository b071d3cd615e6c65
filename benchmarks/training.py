"""The training loop beside a slow loader, and its memory with five large members."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

STEPS, WIDTH = 30, 64
ENSEMBLES = {"one member": (1, True), "five, in turn": (5, True), "five together": (5, False)}


def slow_loader() -> None:
    import torch

    from shared.paper_plans import ecg_plan
    from shared.steps import Steps

    torch.set_num_threads(1)
    timer = Steps(ecg_plan(tiny=False, train={"batch_size": 8}), "fp32")
    timer.seconds(timer.ready, 2)
    alone = min(timer.seconds(timer.ready, STEPS) for _ in range(2))
    slowed = min(timer.seconds(timer.slowed(alone), STEPS) for _ in range(2))
    print(f"An epoch of {STEPS} steps of {alone * 1000:.0f} ms, with a loader that takes as long:")
    print(f"  {slowed / alone:.2f} times the steps alone (target: at most 1.15)")


def train(members: int, folder: Path, *, by_default: bool) -> None:
    """As the `train` stage does, from Ray's start to the saved ensemble."""
    from chordae.cluster.session import ray_session
    from chordae.model.ensemble import Ensemble
    from chordae.model.recipe import Recipe
    from chordae.training.distributed import finished_training, train_on_ray
    from chordae_pipelines.ecg_shd import pipeline
    from shared.paper_plans import ecg_plan

    settings = {"epochs": 2, "batch_size": 8, "fold_models": members, "threads": 1, "patience": None}
    settings |= {"precision": "fp32", "in_turn": None if by_default else False}
    plan = ecg_plan(tiny=True, model={"width": WIDTH, "blocks": [3, 4, 6, 3]}, train=settings)
    with ray_session():
        train_on_ray({folder / "run": plan}, lambda epochs: None)
        weights, recipe = finished_training(folder / "run").weights, Recipe(plan.method.params, plan.settings)
        Ensemble.of(pipeline, recipe, plan.method.layout, [*range(members)], weights).save(folder / "model")
    print(f"{sum(each.numel() for each in weights.values()) / members / 1e6:.0f}")


def peaks(members: int, by_default: bool) -> tuple[float, float, str]:
    """GiB of all processes together and of the largest, without pages of files, and a member's size."""
    together = largest = 0
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, str(members), str(by_default), folder]
        run = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                held = [(info := each.memory_info()).rss - info.shared for each in (run, *run.children(True))]
                together, largest = max(together, sum(held)), max(largest, *held)
            time.sleep(0.05)
    if run.returncode:
        raise SystemExit(f"the training of {members} members failed")
    return together / 2**30, largest / 2**30, run.stdout.read().split()[-1]


def memory() -> None:
    found = {name: peaks(*ensemble) for name, ensemble in ENSEMBLES.items()}
    one = found["one member"]
    print(
        f"Peak GiB on Ray Train with DeepSpeed, for members of {one[2]} M weights (target: at most 1.3 times)"
    )
    for name, (together, largest, _) in found.items():
        print(
            f"  {name:<16} all processes {together:4.1f}, {together / one[0]:.2f} times; "
            f"the largest {largest:4.1f}, {largest / one[1]:.2f} times"
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        train(int(sys.argv[1]), Path(sys.argv[3]), by_default=sys.argv[2] == "True")
    else:
        slow_loader()
        memory()
