"""Times the training loop's own epochs, with its loader and with batches that are ready."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from chordae.model.method import Batch, Inputs
from chordae.training.engine import LocalEngine
from chordae.training.loop import train_epoch
from chordae.training.members import epoch_batches
from chordae.training.plan import TrainingPlan
from chordae.training.state import TrainingState


class Steps:
    def __init__(self, plan: TrainingPlan, precision: str) -> None:
        self.plan = replace(plan, settings=plan.settings.model_copy(update={"precision": precision}))
        network, self.inputs = self.plan.start()
        self.engine = LocalEngine(network, self.plan.settings)
        share = plan.settings.batch_size // plan.settings.accumulation
        batch = self.inputs(*(each[0] for each in epoch_batches(plan.members, 0, share)))
        on_gpu = self.engine.device.type == "cuda"
        self._batch = {name: each.pin_memory() if on_gpu else each for name, each in batch.items()}

    def ready(self, cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
        return self._batch

    def slowed(self, step: float) -> Inputs:
        """A loader that needs so many seconds for each step's batches."""

        def inputs(cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
            time.sleep(step / self.plan.settings.accumulation)
            return self._batch

        return inputs

    def seconds(self, inputs: Inputs, steps: int) -> float:
        """For each step of an epoch of so many. It ends by reading the loss, and so waits for the device."""
        plan, state = replace(self.plan, turn_steps=steps), TrainingState.at_start({}, len(self.plan.members))
        started = time.perf_counter()
        train_epoch(plan, inputs, self.engine, state)
        return (time.perf_counter() - started) / steps


def median_seconds(run: Callable[[], object], repeats: int) -> float:
    """After two runs that warm it up."""

    def timed() -> float:
        started = time.perf_counter()
        run()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return time.perf_counter() - started

    return float(np.median([timed() for _ in range(repeats + 2)][2:]))
