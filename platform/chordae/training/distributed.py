"""The loop, launched on Ray Train with DeepSpeed."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

import ray.train
import torch
from ray.train.torch import TorchTrainer
from ray.util.queue import Queue

from chordae.cluster import require_resources
from chordae.errors import InputError
from chordae.params.sections import Training
from chordae.training.loop import train
from chordae.training.problem import Problem
from chordae.training.process_group import process_group, torch_config
from chordae.training.progress import Progress

if TYPE_CHECKING:
    from chordae.training.deepspeed_engine import DeepSpeedEngine

_PROGRESS_FILE = "progress.pt"


def train_on_ray(problem: Problem, run_folder: Path, advance: Callable[[int], None]) -> Progress:
    """Resumes from a checkpoint in `run_folder`, so its name must cover the data, the recipe and the code."""
    epochs_done = Queue(actor_options={"num_cpus": 0})
    trainer = TorchTrainer(
        _worker,
        train_loop_config={"problem": ray.put(problem), "epochs_done": epochs_done},
        torch_config=torch_config(),
        scaling_config=_scaling(problem.settings),
        run_config=ray.train.RunConfig(
            name=run_folder.name,
            storage_path=str(run_folder.parent.resolve()),
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
        ),
    )
    try:
        with _relayed(epochs_done, advance):
            result = trainer.fit()
    except ray.train.WorkerGroupError as error:
        causes = (cause for cause in error.worker_failures.values() if isinstance(cause, InputError))
        raise next(causes, error) from None
    finally:
        epochs_done.shutdown()
    assert result.checkpoint, "the last epoch always saves one"
    progress = Progress.load(Path(result.checkpoint.path) / _PROGRESS_FILE)
    shutil.rmtree(run_folder)
    return progress


@contextmanager
def _relayed(epochs_done: Queue, advance: Callable[[int], None]) -> Iterator[None]:
    """Ray Train's callbacks run in another process, so a thread here reads what rank 0 queues."""

    def relay() -> None:
        done = 0
        for epoch in iter(epochs_done.get, None):
            advance(epoch - done)
            done = epoch

    reader = Thread(target=relay, daemon=True)
    reader.start()
    try:
        yield
    finally:
        epochs_done.put(None)
        reader.join()


def _scaling(settings: Training) -> ray.train.ScalingConfig:
    available = ray.cluster_resources()
    each = {"CPU": settings.threads, "GPU": int(bool(available.get("GPU")))}
    require_resources(
        {kind: count * settings.workers for kind, count in each.items()}, "train.workers and train.threads"
    )
    return ray.train.ScalingConfig(
        num_workers=settings.workers, use_gpu=bool(each["GPU"]), resources_per_worker=each
    )


def _worker(config: dict[str, Any]) -> None:
    problem: Problem = ray.get(config["problem"])
    torch.set_num_threads(problem.settings.threads)
    with process_group():
        # Late, since DeepSpeed picks its accelerator as it is imported.
        from chordae.training.deepspeed_engine import DeepSpeedEngine

        network, inputs = problem.start()
        engine = DeepSpeedEngine(network, problem.settings)
        for progress in train(problem, inputs, engine, _restore(engine)):
            epoch = len(progress.curves)
            if progress.finished or epoch % problem.settings.checkpoint_every == 0:
                _checkpoint(engine, progress)
            if engine.rank == 0:
                config["epochs_done"].put(epoch)


def _restore(engine: "DeepSpeedEngine") -> Progress | None:
    checkpoint = ray.train.get_checkpoint()
    if checkpoint is None:
        return None
    with checkpoint.as_directory() as folder:
        engine.deepspeed.load_checkpoint(folder)
        return Progress.load(Path(folder) / _PROGRESS_FILE)


def _checkpoint(engine: "DeepSpeedEngine", progress: Progress) -> None:
    with tempfile.TemporaryDirectory() as folder:
        engine.deepspeed.save_checkpoint(folder)
        if engine.rank == 0:
            progress.save(Path(folder) / _PROGRESS_FILE)
        ray.train.report(progress.curves[-1], ray.train.Checkpoint.from_directory(folder))
    # Waits until the checkpoint is committed: a crash just after `report` would lose it.
    ray.train.get_all_reported_checkpoints()
