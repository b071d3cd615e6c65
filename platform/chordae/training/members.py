"""The members of an ensemble, one for each development fold and seed, and the cases that each may see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chordae.core.errors import InputError
from chordae.model.recipe import Training, held_out_folds


@dataclass(frozen=True)
class Member:
    """The three arrays are disjoint, so the fold that a member reports neither trained nor stopped it."""

    fold: int
    seed: int
    training: np.ndarray
    stopping: np.ndarray
    reported: np.ndarray


def plan_members(folds: np.ndarray, settings: Training) -> list[Member]:
    """`folds` is each case's."""
    names = np.unique(folds).tolist()
    members = []
    for fold in names[: settings.fold_models]:
        reported, training = folds == fold, ~np.isin(folds, held_out_folds(fold, names, settings))
        stopping = ~training & ~reported
        if not training.any():
            raise InputError(
                f"no patient is left to train the model of development fold {fold}. Add patients."
            )
        cases = [np.flatnonzero(mask) for mask in (training, stopping, reported)]
        members += [Member(fold, _member_seed(seed, fold), *cases) for seed in settings.seeds]
    return members


def epoch_batches(members: Sequence[Member], epoch: int, batch_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Cases, and a seed for the augmentation of each, both (steps, members, batch_size).

    Each member's shuffle wraps round, so that every batch is full.
    """
    shape = (-(-max(len(member.training) for member in members) // batch_size), batch_size)
    cases, draws = [], []
    for member in members:
        generator = np.random.default_rng([member.seed, epoch])
        cases.append(np.resize(generator.permutation(member.training), shape))
        draws.append(generator.integers(2**32, size=shape))
    return np.stack(cases, axis=1), np.stack(draws, axis=1)


def _member_seed(seed: int, fold: int) -> int:
    return int(np.random.SeedSequence([seed, fold]).generate_state(1)[0])
