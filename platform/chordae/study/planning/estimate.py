"""The time and the memory of a study's whole run, from its pipeline's costs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chordae.model.planning import Cost
from chordae.model.recipe import Recipe, Training
from chordae.study.params import Study
from chordae.study.planning.machine import Machine
from chordae.study.planning.workload import Workload
from chordae.training.members import HELD_OUT, Role, plan_members


class _Launcher(NamedTuple):
    """What it takes beside the network's own work."""

    start: float
    ensemble: float
    epoch: float
    step: float
    saved_weight: float  # in each epoch's checkpoint


# Seconds of the reference core. docs/reference/measurements.md compares their sum with real runs.
_STAGES = 55  # imports, Ray, DVC, the report and the registry
_RECORDING = 0.012  # hashed, checked and listed
_UPDATED_WEIGHT = 8e-9
_SEARCH, _TRAIN = _Launcher(10, 0.2, 0.015, 0.002, 0), _Launcher(12, 1.5, 0.08, 0.006, 3e-8)
_SERIAL_SHARE = 0.15  # of a network's work, which more threads do not shorten
_SMALLEST_SHARE = 0.02  # seconds of a step: no thread is worth waking for less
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

    def seconds(self, machine: Machine, threads: int) -> float:
        useful = min(threads, max(1, self.step / _SMALLEST_SHARE))
        speed = (
            _GPU_SPEED
            if machine.gpu_memory
            else machine.speed / (_SERIAL_SHARE + (1 - _SERIAL_SHARE) / useful)
        )
        # Wider vectors speed up the timed block, and not the interpreter.
        serial = self.serial / min(machine.speed, 1)
        return serial + self.preparing / (machine.speed * machine.cores) + self.network / speed


def work_of(study: Study, workload: Workload, cost: Callable[[Recipe], Cost]) -> Work:
    """With an empty store, and no trial or member stopped early."""
    prepared = {each.model.representation: cost(each).prepare for each in study.all_candidates()}
    preparing = workload.recordings * sum(seconds for name, seconds in prepared.items() if name)
    work, folds = (
        Work(_STAGES + _RECORDING * workload.recordings, preparing),
        workload.fold_sizes(study.split),
    )
    ensembles = list(_ensembles(study, folds))
    if study.open_dimensions:
        main = max(study.candidates(), key=lambda recipe: cost(recipe).train)
        runs = ensembles * study.search.trials + ensembles[:1] * len(study.grid())
        work += _launch(_SEARCH, main.train, cost(main), runs)
    for recipe in study.pretexts().values():  # taken to cost what the model does
        work += _launch(_TRAIN, recipe.train, cost(study.recipe({})), ensembles)
    for variant in study.variants:
        recipe = max(study.candidates(variant), key=lambda recipe: cost(recipe).train)
        members = sum(len(plan_members(np.arange(len(each)), recipe.train, role)) for role, each in ensembles)
        work += _launch(_TRAIN, recipe.train, cost(recipe), ensembles)
        work += Work(network=members * workload.examinations * cost(recipe).score)
    return work


def fits_in_memory(study: Study, cost: Callable[[Recipe], Cost], machine: Machine) -> bool:
    room = 0.8 * (machine.gpu_memory or machine.memory - _BYTES_OF_LIBRARIES)
    role, folds = Role(learns_from_everyone=study.split.cross_validates), np.arange(study.split.folds)

    def needed(train: Training, each: Cost) -> float:
        member = _BYTES_A_WEIGHT * each.weights + each.memory * train.batch_size / train.accumulation
        return len(plan_members(folds, train, role)) * member

    return all(needed(recipe.train, cost(recipe)) <= room for recipe in study.all_candidates())


def _ensembles(study: Study, folds: np.ndarray) -> Iterator[tuple[Role, np.ndarray]]:
    """Each with the sizes of its development folds. The registered one is first."""
    yield Role(learns_from_everyone=True) if study.split.cross_validates else HELD_OUT, folds
    for outer in range(len(folds)) if study.split.cross_validates else ():
        yield Role(outer_fold=outer), np.delete(folds, outer)


def _launch(launcher: _Launcher, train: Training, cost: Cost, runs: list[tuple[Role, np.ndarray]]) -> Work:
    work = Work(launcher.start)
    for role, folds in runs:
        members = plan_members(np.arange(len(folds)), train, role)  # as if each fold were one case
        learnt = max(folds[member.training].sum() for member in members)
        steps, weights = math.ceil(learnt / train.batch_size), len(members) * cost.weights
        step = len(members) * train.batch_size * cost.train + weights * _UPDATED_WEIGHT
        scoring = len(members) * (folds.sum() - learnt) * cost.score
        overhead = (
            launcher.epoch + steps * train.accumulation * launcher.step + weights * launcher.saved_weight
        )
        work += Work(
            launcher.ensemble + train.epochs * overhead, 0, train.epochs * (steps * step + scoring), step
        )
    return work
