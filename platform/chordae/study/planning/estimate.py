"""The time and the memory of a study's whole run, from its pipeline's costs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chordae.cohort.split_params import Split
from chordae.evaluation.names import MAIN
from chordae.features.params import Precision
from chordae.model.planning import Cost
from chordae.model.recipe import Recipe, Training
from chordae.study.params import Study
from chordae.study.planning.machine import Machine
from chordae.study.planning.workload import Workload
from chordae.tasks.scores import Scores
from chordae.training.members import LARGE_MEMBER, Role, plan_members


class _Launcher(NamedTuple):
    """What it takes beside the network's own work."""

    start: float
    ensemble: float
    epoch: float
    step: float
    saved_weight: float  # in each epoch's checkpoint


# Seconds of the reference core. docs/reference/measurements.md compares their sum with real runs.
_STAGES = 28  # imports, Ray, DVC, the report and the registry
_RECORDING = 0.012  # hashed, checked and listed
_UPDATED_WEIGHT = 8e-9
_SEARCH, _TRAIN = _Launcher(2, 0.2, 0.015, 0.002, 0), _Launcher(2, 1.5, 0.08, 0.006, 3e-8)
_SERIAL_SHARE = 0.15  # of a network's work, which more threads do not shorten
_SMALLEST_SHARE = 0.02  # seconds of a step: no thread is worth waking for less
_HEAVY_STEP = 0.1  # seconds. In a lighter one, casting to bf16 takes back what it gains
_BF16_GAIN = 1.4
_STEPS_FOR_STATISTICS = 32  # as in the loop
_GPU_SPEED = 20  # as a multiple of the reference core's. A cautious guess, which was not measured
_BYTES_OF_LIBRARIES, _BYTES_A_WEIGHT = 2.5e9, 32  # with its gradient, Adam's moments and the kept copies


@dataclass(frozen=True)
class Work:
    """In seconds of the reference core, by what more cores do for it."""

    serial: float = 0
    preparing: float = 0  # a recording for each core
    network: float = 0  # shared among `train.threads`
    step: float = 0  # the network's work in the largest step

    def __add__(self, other: "Work") -> "Work":
        sums = self.serial + other.serial, self.preparing + other.preparing, self.network + other.network
        return Work(*sums, max(self.step, other.step))

    def precision(self, machine: Machine) -> Precision:
        return machine.precision if self.step >= _HEAVY_STEP else "fp32"

    def seconds(self, machine: Machine, threads: int) -> float:
        useful = min(threads, max(1, self.step / _SMALLEST_SHARE))
        core = machine.speed * (_BF16_GAIN if self.precision(machine) == "bf16" else 1)
        speed = _GPU_SPEED if machine.gpu_memory else core / (_SERIAL_SHARE + (1 - _SERIAL_SHARE) / useful)
        # Wider vectors speed up the timed block, and not the interpreter.
        serial = self.serial / min(machine.speed, 1)
        return serial + self.preparing / (machine.speed * machine.cores) + self.network / speed


class _Ensemble(NamedTuple):
    """Its members, and the examinations that each learns from, validates on, and scores at the end."""

    members: int
    learnt: float
    validated: float
    scored: float
    scored_for_noise: float  # where the task heeds it, several folds' members score every development case


def work_of(study: Study, workload: Workload, cost: Callable[[Recipe], Cost]) -> Work:
    """With an empty store, and no trial or member stopped early."""
    prepared = {each.model.representation: cost(each).prepare for each in study.all_candidates()}
    preparing = workload.recordings * sum(seconds for name, seconds in prepared.items() if name)
    work = Work(_STAGES + _RECORDING * workload.recordings, preparing)
    has_noise = any(Scores.of(target).noise_columns for target in study.data.targets)
    for variant in study.variants:
        recipe = max(study.candidates(variant), key=lambda recipe: cost(recipe).train)
        costs, ensembles = cost(recipe), list(_ensembles(study.split, recipe.train, workload))
        work += _launch(_TRAIN, recipe.train, costs, ensembles)
        scored = sum(each.members * (each.scored + has_noise * each.scored_for_noise) for each in ensembles)
        concluded = sum(each.members * (each.learnt + each.validated) for each in ensembles)
        work += Work(network=scored * (costs.score + costs.measure) + concluded * costs.conclude)
        if variant == MAIN and study.open_dimensions:
            runs = ensembles * study.search.trials + ensembles[:1] * len(study.grid())
            work += _launch(_SEARCH, recipe.train, costs, runs)
    for recipe in study.pretexts().values():  # taken to cost what the model does
        ensembles = list(_ensembles(study.split, recipe.train, workload))
        work += _launch(_TRAIN, recipe.train, cost(study.recipe({})), ensembles)
    return work


def fits_in_memory(
    study: Study, workload: Workload, cost: Callable[[Recipe], Cost], machine: Machine
) -> bool:
    room = 0.8 * (machine.gpu_memory or machine.memory - _BYTES_OF_LIBRARIES)

    def needed(train: Training, each: Cost) -> float:
        member = _BYTES_A_WEIGHT * each.weights + each.memory * train.batch_size / train.accumulation
        in_turn = each.weights >= LARGE_MEMBER if train.in_turn is None else train.in_turn
        return member if in_turn else next(_ensembles(study.split, train, workload)).members * member

    return all(needed(recipe.train, cost(recipe)) <= room for recipe in study.all_candidates())


def _ensembles(split: Split, train: Training, workload: Workload) -> Iterator[_Ensemble]:
    """The registered one, which has the most members, and then that of each outer fold."""
    sizes, outer_folds = workload.fold_sizes(split), range(split.folds if split.cross_validates else 0)
    for role in (Role(learns_from_everyone=split.cross_validates), *map(Role, outer_folds)):
        folds = sizes[np.arange(len(sizes)) != role.outer_fold]
        members = plan_members(np.arange(len(folds)), train, role)  # as if each fold were one case
        learnt, reported = (
            max(folds[each.training].sum() for each in members),
            {each.fold for each in members},
        )
        tested = workload.examinations - folds.sum()
        scored = tested + folds[list(reported)].sum()
        yield _Ensemble(len(members), learnt, folds.sum() - learnt, scored, folds.sum() * (len(reported) > 1))


def _launch(launcher: _Launcher, train: Training, cost: Cost, ensembles: list[_Ensemble]) -> Work:
    """An epoch that may be kept is validated on every view, and with averaged weights' own statistics."""
    work, kept = Work(launcher.start), train.epochs if train.patience else 1
    for members, learnt, validated, *_ in ensembles:
        steps, weights = math.ceil(learnt / train.batch_size), members * cost.weights
        step = members * train.batch_size * cost.train + weights * _UPDATED_WEIGHT
        validating = members * validated * cost.score * (kept + (train.epochs - kept) / cost.views)
        statistics = kept * min(steps, _STEPS_FOR_STATISTICS) * step / 3 if train.weight_averaging else 0
        overhead = (
            launcher.epoch + steps * train.accumulation * launcher.step + weights * launcher.saved_weight
        )
        network = train.epochs * steps * step + validating + statistics
        work += Work(launcher.ensemble + train.epochs * overhead, 0, network, step)
    return work
