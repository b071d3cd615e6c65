"""The loop, launched on Ray Train with DeepSpeed."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any

import ray.train
import torch

from chordae.cluster.capacity import gpus_or_default, requiring_capacity
from chordae.cluster.installation import driver_installation, require_same_installation
from chordae.cluster.worker_loss import WorkerLostError, resume_after_worker_loss
from chordae.core.errors import InputError
from chordae.core.shared_storage import on_cluster
from chordae.training import checkpointing
from chordae.training.lean_import import import_deepspeed
from chordae.training.loop import train
from chordae.training.plan import TrainingPlan
from chordae.training.process_group import process_group
from chordae.training.ray_trainer import LeanTrainer, NoGroupConfig
from chordae.training.resumption import run_directory
from chordae.training.state import TrainingState
from chordae.training.weight_files import weights_for
from chordae_store import Directory

_SECONDS_BETWEEN_LOOKS = 1


def train_on_ray(plan: TrainingPlan, run_folder: Path, advance: Callable[[int], None]) -> TrainingState:
    """Resumes the work in `run_folder`, so its name must cover the data, the recipe and the code.

    The result stays there too, until the caller has saved it and retires it.
    """
    place, settings = run_directory(run_folder), plan.settings
    if finished := checkpointing.load_finished(place):
        return finished
    each = {"CPU": settings.threads, "GPU": gpus_or_default(settings.gpus)}
    scaling = ray.train.ScalingConfig(
        num_workers=settings.workers,
        use_gpu=bool(each["GPU"]),
        resources_per_worker=each,
        # GPUs of one node talk fastest, and CPU workers gain from a memory bus each.
        placement_strategy="PACK" if each["GPU"] else "SPREAD",
    )
    with (
        requiring_capacity(each, settings.workers, "train.workers, threads and gpus"),
        _followed(place, advance) as reach,
    ):
        config = {
            "plan": ray.put(plan),
            "weights": ray.put(weights_for([plan.method.params])),
            "place": place,
            "installation": driver_installation(),
            "on_cluster": on_cluster(),
        }
        resume_after_worker_loss(lambda: _fit(config, scaling), lambda: checkpointing.latest_epoch(place))
    finished = checkpointing.load_finished(place)
    if finished is None:
        raise InputError(f"the workers' results are not in {place}. Every node must reach it.")
    reach(len(finished.curves))
    return finished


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


@contextmanager
def _followed(place: Directory, advance: Callable[[int], None]) -> Iterator[Callable[[int], None]]:
    """Advances with the checkpoints. Yields a function for the last epoch, which has none."""
    stopped, shown = Event(), 0

    def reach(epoch: int) -> None:
        nonlocal shown
        if epoch > shown:
            advance(epoch - shown)
            shown = epoch

    def follow() -> None:
        while not stopped.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(OSError):  # the workers will say so, if storage stays out of reach
                reach(checkpointing.latest_epoch(place) or 0)

    (follower := Thread(target=follow, daemon=True)).start()
    try:
        yield reach
    finally:
        stopped.set()
        follower.join(5)


def _worker(config: dict[str, Any]) -> None:
    require_same_installation(config["installation"])
    plan: TrainingPlan = ray.get(config["plan"])
    torch.set_num_threads(plan.settings.threads)
    with process_group(config["on_cluster"]):
        import_deepspeed()  # late, since it picks its accelerator then
        from chordae.training.deepspeed_engine import DeepSpeedEngine

        with ray.get(config["weights"]).as_working_folder():
            network, inputs = plan.start()
        engine, place = DeepSpeedEngine(network, plan.settings), config["place"]
        for state in train(plan, inputs, engine, checkpointing.restore_checkpoint(place, engine)):
            if not state.finished:
                checkpointing.save_checkpoint(place, engine, state)
            elif engine.rank == 0:
                checkpointing.save_finished(place, state)
