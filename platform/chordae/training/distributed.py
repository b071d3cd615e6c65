"""The loop, launched on Ray Train with DeepSpeed."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from threading import Event, Thread
from typing import Any

import ray.train
import torch

from chordae.cluster.capacity import cpus_for, gpus_or_default, requiring_capacity
from chordae.cluster.installation import driver_installation, require_same_installation
from chordae.cluster.worker_loss import WorkerLostError, resume_after_worker_loss
from chordae.core.errors import InputError
from chordae.core.shared_storage import on_cluster
from chordae.training import checkpointing
from chordae.training.plan import TrainingPlan
from chordae.training.process_group import process_group
from chordae.training.ray_trainer import LeanTrainer, NoGroupConfig
from chordae.training.resumption import run_directory
from chordae.training.state import TrainingState
from chordae.training.turns import takes_turns
from chordae.training.weight_files import weights_for
from chordae.training.worker import train_plan
from chordae_store import Directory

_SECONDS_BETWEEN_LOOKS = 1
_RESOURCES = attrgetter("workers", "threads", "gpus")
Run = tuple[Directory, TrainingPlan]


def train_on_ray(plans: Mapping[Path, TrainingPlan], advance: Callable[[int], None]) -> None:
    """Trains them in turn, in one launch. Each resumes the work in its folder, and leaves its result there.

    So a folder's name must cover the data, the recipe and the code.
    """
    runs = [(run_directory(folder), plan) for folder, plan in plans.items()]
    with _followed([place for place, _ in _unfinished(runs)], advance):
        for _, alike in groupby(_unfinished(runs), lambda run: _RESOURCES(run[1].settings)):
            _launch(list(alike))


def epochs_in(plans: Iterable[TrainingPlan]) -> int:
    """As far as `advance` can go."""
    return sum(plan.settings.epochs * (len(plan.members) if takes_turns(plan) else 1) for plan in plans)


def finished_training(run_folder: Path) -> TrainingState:
    """It stays in its folder, until the caller has saved it and retires it."""
    if finished := checkpointing.load_finished(place := run_directory(run_folder)):
        return finished
    raise InputError(f"the workers' results are not in {place}. Every node must reach it.")


def _unfinished(runs: Sequence[Run]) -> list[Run]:
    return [(place, plan) for place, plan in runs if not checkpointing.is_finished(place)]


def _launch(runs: Sequence[Run]) -> None:
    settings = runs[0][1].settings
    each = {"CPU": cpus_for(settings.threads), "GPU": gpus_or_default(settings.gpus)}
    scaling = ray.train.ScalingConfig(
        num_workers=settings.workers,
        use_gpu=bool(each["GPU"]),
        resources_per_worker=each,
        # GPUs of one node talk fastest, and CPU workers gain from a memory bus each.
        placement_strategy="PACK" if each["GPU"] else "SPREAD",
    )

    def attempt() -> None:
        if unfinished := [(place, ray.put(plan)) for place, plan in _unfinished(runs)]:
            _fit(config | {"runs": unfinished}, scaling)

    with requiring_capacity(each, settings.workers, "train.workers, threads and gpus"):
        config = {
            "weights": ray.put(weights_for([plan.method.params for _, plan in runs])),
            "installation": driver_installation(),
            "on_cluster": on_cluster(),
        }
        resume_after_worker_loss(attempt, lambda: _epochs_kept([place for place, _ in runs]))


def _fit(config: dict[str, Any], scaling: ray.train.ScalingConfig) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        trainer = LeanTrainer(
            _worker,
            train_loop_config=config,
            backend_config=NoGroupConfig(),
            scaling_config=scaling,
            run_config=ray.train.RunConfig(storage_path=scratch),
        )
        try:
            trainer.fit()
        except ray.train.TrainingFailedError as error:
            raise _cause_of(error) from error
        finally:
            if trainer.controller:
                ray.kill(trainer.controller)  # and its workers with it


def _cause_of(error: Exception) -> Exception:
    """When one worker dies, the first news is often another's broken connection, of no special type."""
    failures = list(getattr(error, "worker_failures", {}).values()) or [error]
    for failure in failures:
        of_ray = type(failure).__module__.startswith("ray.")
        broken = isinstance(failure, ConnectionError | torch.distributed.DistError)
        if not (
            of_ray or broken or re.search("gloo|Connection|NCCL", str(failure))
        ):  # it would only fail again
            return failure
    return WorkerLostError(f"a training worker keeps failing: {str(failures[0]).strip().splitlines()[-1]}")


def _epochs_kept(places: Sequence[Directory]) -> int:
    return sum(map(checkpointing.epochs_kept, places))


@contextmanager
def _followed(places: Sequence[Directory], advance: Callable[[int], None]) -> Iterator[None]:
    """Advances with the checkpoints."""
    stopped, shown = Event(), 0

    def catch_up() -> None:
        nonlocal shown
        with suppress(OSError):  # the workers will say so, if storage stays out of reach
            if (epochs := _epochs_kept(places)) > shown:
                advance(epochs - shown)
                shown = epochs

    def follow() -> None:
        while not stopped.wait(_SECONDS_BETWEEN_LOOKS):
            catch_up()

    (follower := Thread(target=follow, daemon=True)).start()
    try:
        yield
    finally:
        stopped.set()
        follower.join(5)
    catch_up()


def _worker(config: dict[str, Any]) -> None:
    require_same_installation(config["installation"])
    with process_group(config["on_cluster"]):
        for place, plan in config["runs"]:
            train_plan(ray.get(plan), place, ray.get(config["weights"]))
