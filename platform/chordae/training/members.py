"""The members of an ensemble, one for each development fold and seed, and the cases that each may see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from chordae.core.errors import InputError
from chordae.model.recipe import Training, held_out_folds

LARGE_MEMBER = 2_000_000  # weights, from which members train in turn


@dataclass(frozen=True)
class Member:
    """The three arrays are disjoint, so the fold that a member reports neither trained nor stopped it."""

    fold: int
    seed: int
    training: np.ndarray
    stopping: np.ndarray
    reported: np.ndarray
    origin: int = 0  # in a warm start, the member of the source that it begins as


class Role(NamedTuple):
    """What an ensemble is for in a cross-validated study. The default is a held-out study's."""

    outer_fold: int | None = None  # which it will be tested on, and whose cases it is not given
    learns_from_everyone: bool = False  # the registered one

    @property
    def where(self) -> str:
        """The start of a message."""
        return "" if self.outer_fold is None else f"in outer fold {self.outer_fold}, "


HELD_OUT = Role()


def plan_members(folds: np.ndarray, settings: Training, role: Role = HELD_OUT) -> list[Member]:
    """`folds` is each case's."""
    names = np.unique(folds).tolist()
    members = []
    for fold in names[: _fold_models(settings, role)]:
        reported, training = folds == fold, ~np.isin(folds, held_out_folds(fold, names, settings))
        stopping = ~training & ~reported
        if not training.any():
            raise InputError(
                f"{role.where}no patient is left to train the model of development fold {fold}. Add patients."
            )
        cases = np.flatnonzero(training), np.flatnonzero(stopping), np.flatnonzero(reported)
        members += [Member(fold, _member_seed(seed, fold, role), *cases) for seed in settings.seeds]
    return members


def epoch_batches(
    members: Sequence[Member], epoch: int, batch_size: int, steps: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Cases, and a seed for the augmentation of each, both (steps, members, batch_size).

    Each member's shuffle wraps round, so that every batch is full.
    """
    shape = (steps or steps_per_epoch(members, batch_size), batch_size)
    cases, draws = [], []
    for member in members:
        generator = np.random.default_rng([member.seed, epoch])
        cases.append(np.resize(generator.permutation(member.training), shape))
        draws.append(generator.integers(2**32, size=shape))
    return np.stack(cases, axis=1), np.stack(draws, axis=1)


def steps_per_epoch(members: Sequence[Member], batch_size: int) -> int:
    return -(-max(len(member.training) for member in members) // batch_size)


def _fold_models(settings: Training, role: Role) -> int | None:
    """Learning from everyone takes a member more than the folds that each leaves out. A plateau has one."""
    if settings.fold_models and role.learns_from_everyone and settings.schedule != "plateau":
        return max(settings.fold_models, 3 if settings.patience else 2)
    return settings.fold_models


def _member_seed(seed: int, fold: int, role: Role) -> int:
    """The same whichever of two folds is the outer one, so that one member can serve both."""
    left_out = [fold] if role.outer_fold is None else sorted([fold, role.outer_fold])
    return int(np.random.SeedSequence([seed, *left_out]).generate_state(1)[0])
