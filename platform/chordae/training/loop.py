"""The one training loop."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import islice, product

import numpy as np
import torch

from chordae.core.errors import InputError
from chordae.model.method import Inputs, Output
from chordae.model.recipe import Training
from chordae.model.view_averaging import first_views_only
from chordae.training.averaging import averaged, update_average, update_times
from chordae.training.engine import Engine
from chordae.training.members import epoch_batches
from chordae.training.optimiser import set_rate
from chordae.training.plan import TrainingPlan
from chordae.training.prefetch import Request, prefetched
from chordae.training.state import TrainingState

_STEPS_FOR_STATISTICS = 32
_STEPS_BETWEEN_CHECKS = 16  # of the loss, since each makes the host wait for the GPU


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
        losses = {"training_loss": train_epoch(plan, inputs, engine, state)}
        with _as_scored(plan, inputs, engine, state):
            losses["held_out_loss"] = _keep_improvements(plan, inputs, engine, state)
        _require_finite(losses["held_out_loss"], epoch)
        state.earlier_scores += state.scores if plan.turn_steps else []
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
    steps = math.ceil((most := max(map(len, cases))) / batch_size)
    shape = (steps, engine.workers, math.ceil(most / (steps * engine.workers)))
    padded = np.stack([np.resize(each, shape) for each in cases])  # (members, steps, workers, share)
    requests = ((padded[:, step, engine.rank],) for step in range(steps))
    outputs = [engine.forward(batch) for batch in prefetched(inputs, requests, engine.device)]
    mine = [torch.stack(parts, dim=1).double().cpu() for parts in zip(*outputs, strict=True)]
    gathered = zip(*engine.gather(mine), strict=True)
    scores, loss = (torch.stack(parts, dim=2).flatten(1, 3) for parts in gathered)
    return [Output(scores[at, : len(each)], loss[at, : len(each)]) for at, each in enumerate(cases)]


def train_epoch(plan: TrainingPlan, inputs: Inputs, engine: Engine, state: TrainingState) -> float:
    """Returns the mean loss."""
    settings, epoch = plan.settings, len(state.curves)
    cases, draws = epoch_batches(plan.members, epoch, settings.batch_size, plan.turn_steps)
    # Dropout is seeded by the epoch, so that a resumed run repeats an undisturbed one.
    torch.manual_seed(int(draws[0, 0, 0]) + engine.rank)
    engine.network.train()
    steps, losses, updates = len(cases), [], update_times(epoch, len(cases))
    with closing(prefetched(inputs, _requests(cases, draws, settings, engine), engine.device)) as batches:
        for step in range(steps):
            rate = learning_rate(settings, epoch + step / steps, 1 / steps, state.plateaus)
            set_rate(engine.optimiser, rate)
            for batch in islice(batches, settings.accumulation):
                loss = engine.forward(batch).loss
                # Summed over members, so that each gets the gradient that it would get alone.
                engine.learn(loss.mean(dim=1).sum())
                losses.append(loss.detach().mean())
            if settings.weight_averaging and step in updates:
                update_average(state.average, engine, settings.weight_averaging, *updates[step])
            if step + 1 == steps or (step + 1) % _STEPS_BETWEEN_CHECKS == 0:
                mean = float(np.mean(engine.gather(torch.stack(losses).mean().item())))
                _require_finite(mean, epoch + 1)
    return mean


def _require_finite(loss: float, epoch: int) -> None:
    if not math.isfinite(loss):
        raise DivergedError(f"the loss diverged in epoch {epoch}: lower train.learning_rate.")


def _requests(cases: np.ndarray, draws: np.ndarray, settings: Training, engine: Engine) -> Iterator[Request]:
    """This worker's micro-batches, step by step."""
    positions = np.arange(settings.batch_size).reshape(settings.accumulation, engine.workers, -1)
    for step, share in product(range(len(cases)), positions[:, engine.rank]):
        yield cases[step][:, share], draws[step][:, share]


@contextmanager
def _as_scored(plan: TrainingPlan, inputs: Inputs, engine: Engine, state: TrainingState) -> Iterator[None]:
    """An epoch that cannot be kept only draws the curves, so it takes averaged statistics and one view."""
    settings, epoch = plan.settings, len(state.curves) + 1
    may_be_kept = settings.patience or epoch == settings.epochs

    def requests() -> Iterator[Request]:
        cases, draws = epoch_batches(plan.members, epoch, settings.batch_size, plan.turn_steps)
        yield from _requests(cases[:_STEPS_FOR_STATISTICS], draws, settings, engine)

    with (
        averaged(engine, state.average, prefetched(inputs, requests() if may_be_kept else [], engine.device)),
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
