"""The one training loop."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import product

import numpy as np
import torch

from chordae.core.errors import InputError
from chordae.model.method import Batch, Inputs, Output
from chordae.model.recipe import Training
from chordae.model.view_averaging import first_views_only
from chordae.training.averaging import averaged, update_average, update_times
from chordae.training.engine import Engine
from chordae.training.members import epoch_batches
from chordae.training.optimiser import set_rate
from chordae.training.plan import TrainingPlan
from chordae.training.state import TrainingState

_STEPS_FOR_STATISTICS = 32


class DivergedError(InputError):
    pass


def train(
    plan: TrainingPlan, inputs: Inputs, engine: Engine, resumed: TrainingState | None = None
) -> Iterator[TrainingState]:
    """Yields after each epoch. Every worker runs this, and every worker holds the same state."""
    settings = plan.settings
    state = resumed or TrainingState.at_start(engine.weights(), len(plan.members))
    while not state.finished:
        epoch = len(state.curves) + 1
        losses = {"training_loss": _train_epoch(plan, inputs, engine, state)}
        with _as_scored(plan, inputs, engine, state):
            losses["held_out_loss"] = _keep_improvements(plan, inputs, engine, state)
        if not all(map(math.isfinite, losses.values())):
            raise DivergedError(f"the loss diverged in epoch {epoch}: lower train.learning_rate.")
        state.curves.append({"epoch": epoch, **losses, **plan.figures(state.scores)})
        all_stopped = min(state.stale_epochs) >= (settings.patience or math.inf)
        state.finished = all_stopped or epoch == settings.epochs
        yield state


def learning_rate(settings: Training, epochs_done: float, step: float, plateaus: int = 0) -> float:
    """For the step of length `step` that starts at `epochs_done`. It keeps no state, so a run can resume."""
    if epochs_done < settings.warmup_epochs:
        return settings.learning_rate * (epochs_done + step) / settings.warmup_epochs
    if settings.schedule == "cosine":
        elapsed = (epochs_done - settings.warmup_epochs) / (settings.epochs - settings.warmup_epochs)
        return settings.learning_rate * (1 + math.cos(math.pi * elapsed)) / 2
    return settings.learning_rate * (
        settings.plateau_factor**plateaus if settings.schedule == "plateau" else 1
    )


@torch.no_grad()
def predict_members(
    engine: Engine, inputs: Inputs, cases: Sequence[np.ndarray], batch_size: int
) -> list[Output]:
    """Each member's output for its own cases, each case once, however they divide among the workers."""
    engine.network.eval()
    # ZeRO-3 needs every worker in every forward pass, so the batches are padded and the padding is cut off.
    shape = (-(-max(map(len, cases)) // batch_size), engine.workers, batch_size // engine.workers)
    padded = np.stack([np.resize(each, shape) for each in cases])  # (members, steps, workers, share)
    outputs = [engine.forward(inputs(padded[:, step, engine.rank])) for step in range(shape[0])]
    mine = [torch.stack(parts, dim=1).double().cpu() for parts in zip(*outputs, strict=True)]
    gathered = zip(*engine.gather(mine), strict=True)
    scores, loss = (torch.stack(parts, dim=2).flatten(1, 3) for parts in gathered)
    return [Output(scores[at, : len(each)], loss[at, : len(each)]) for at, each in enumerate(cases)]


def _train_epoch(plan: TrainingPlan, inputs: Inputs, engine: Engine, state: TrainingState) -> float:
    settings, epoch = plan.settings, len(state.curves)
    cases, draws = epoch_batches(plan.members, epoch, settings.batch_size)
    # Dropout is seeded by the epoch, so that a resumed run repeats an undisturbed one.
    torch.manual_seed(int(draws[0, 0, 0]) + engine.rank)
    engine.network.train()
    losses, updates = [], update_times(epoch, len(cases))
    for step in range(len(cases)):
        rate = learning_rate(settings, epoch + step / len(cases), 1 / len(cases), state.plateaus)
        set_rate(engine.optimiser, rate)
        for share in _shares(settings, engine):
            loss = engine.forward(inputs(cases[step][:, share], draws[step][:, share])).loss
            # Summed over members, so that each gets the gradient that it would get alone.
            engine.learn(loss.mean(dim=1).sum())
            losses.append(loss.detach().mean())
        if settings.weight_averaging and step in updates:
            update_average(state.average, engine, settings.weight_averaging, *updates[step])
    return float(np.mean(engine.gather(torch.stack(losses).mean().item())))


def _shares(settings: Training, engine: Engine) -> np.ndarray:
    """(accumulation, cases): this worker's positions in a batch."""
    return np.arange(settings.batch_size).reshape(settings.accumulation, engine.workers, -1)[:, engine.rank]


@contextmanager
def _as_scored(plan: TrainingPlan, inputs: Inputs, engine: Engine, state: TrainingState) -> Iterator[None]:
    """An epoch that cannot be kept only draws the curves, so it takes averaged statistics and one view."""
    settings, epoch = plan.settings, len(state.curves) + 1
    may_be_kept = settings.patience or epoch == settings.epochs

    def training_batches() -> Iterator[Batch]:
        cases, draws = epoch_batches(plan.members, epoch, settings.batch_size)
        for step, share in product(range(len(cases))[:_STEPS_FOR_STATISTICS], _shares(settings, engine)):
            yield inputs(cases[step][:, share], draws[step][:, share])

    with (
        averaged(engine, state.average, training_batches() if may_be_kept else []),
        nullcontext() if may_be_kept else first_views_only(engine.network),
    ):
        yield


def _keep_improvements(plan: TrainingPlan, inputs: Inputs, engine: Engine, state: TrainingState) -> float:
    """Returns the mean loss on the cases that each member does not train on."""
    members, settings = plan.members, plan.settings
    held_out = [np.concatenate([member.stopping, member.reported]) for member in members]
    outputs = predict_members(engine, inputs, held_out, settings.batch_size // settings.accumulation)
    weights = engine.weights()
    for index, (member, output) in enumerate(zip(members, outputs, strict=True)):
        stopping = len(member.stopping)
        error = plan.method.joint_loss.stopping_error(*output)[:stopping].mean().item()
        if state.improved(index, error, settings):
            state.keep(index, weights, output.scores[stopping:])
    return torch.cat([output.loss for output in outputs]).mean().item()
