"""The loop, launched on Ray Train with DeepSpeed."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

import ray.train
import torch
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from chordae.errors import InputError
from chordae.resumption import place_of
from chordae.spreading.capacity import gpus_or_default, reserved
from chordae.spreading.losses import WorkerLostError, despite_losses
from chordae.spreading.nodes import drivers_installation, require_installation
from chordae.spreading.weights import weights_for
from chordae.storage import on_cluster
from chordae.training import checkpointing
from chordae.training.backend import NoGroupConfig
from chordae.training.loop import train
from chordae.training.problem import Problem
from chordae.training.process_group import process_group
from chordae.training.progress import Progress


class _Trainer(DataParallelTrainer):
    controller: Any = None

    def _create_default_callbacks(self) -> list[Any]:
        """The cleaner is a detached process, and outlives a job that is stopped as it starts."""
        callbacks = super()._create_default_callbacks()
        return [own for own in callbacks if not isinstance(own, PlacementGroupCleanerCallback)]

    def _register_sigint_handler(self, controller: Any) -> None:
        """Ray's own handler exits with status 0, and hangs while the controller waits for nodes."""
        self.controller = controller


def train_on_ray(problem: Problem, run_folder: Path, advance: Callable[[int], None]) -> Progress:
    """Resumes the work in `run_folder`, so its name must cover the data, the recipe and the code.

    The result stays there too, until the caller has saved it and retires it.
    """
    place, settings = place_of(run_folder), problem.settings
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
    with reserved(each, settings.workers, "train.workers, threads and gpus"), _relayed(advance) as epochs:
        config = {
            "problem": ray.put(problem),
            "weights": ray.put(weights_for([problem.method.params])),
            "place": place,
            "installation": drivers_installation(),
            "on_cluster": on_cluster(),
            "epochs": epochs,
        }
        despite_losses(lambda: _fit(config, scaling), lambda: checkpointing.latest_epoch(place))
    finished = checkpointing.load_finished(place)
    if finished is None:
        raise InputError(f"the workers' results are not in {place}. Every node must reach it.")
    return finished


def _fit(config: dict[str, Any], scaling: ray.train.ScalingConfig) -> None:
    os.environ["RAY_CHDIR_TO_TRIAL_DIR"] = "0"
    with tempfile.TemporaryDirectory() as scratch:
        trainer = _Trainer(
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
def _relayed(advance: Callable[[int], None]) -> Iterator[Queue]:
    """Ray Train's callbacks run in another process, so a thread here reads what rank 0 queues."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    epochs = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})

    def relay() -> None:
        done = 0
        for epoch in iter(epochs.get, None):
            advance(epoch - done)
            done = epoch

    reader = Thread(target=relay, daemon=True)
    reader.start()
    try:
        yield epochs
    finally:
        epochs.put(None)
        reader.join()
        epochs.shutdown(force=True)


def _worker(config: dict[str, Any]) -> None:
    require_installation(config["installation"])
    problem: Problem = ray.get(config["problem"])
    torch.set_num_threads(problem.settings.threads)
    with process_group(config["on_cluster"]):
        # Late, since DeepSpeed picks its accelerator as it is imported.
        from chordae.training.deepspeed_engine import DeepSpeedEngine

        with ray.get(config["weights"]).as_working_folder():
            network, inputs = problem.start()
        engine, place = DeepSpeedEngine(network, problem.settings), config["place"]
        for progress in train(problem, inputs, engine, checkpointing.restore_checkpoint(place, engine)):
            if not progress.finished:
                checkpointing.save_checkpoint(place, engine, progress)
            elif engine.rank == 0:
                checkpointing.save_finished(place, progress)
            if engine.rank == 0:
                config["epochs"].put(len(progress.curves))
