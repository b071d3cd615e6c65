"""A plan whose members each begin as one of a source's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chordae.core.errors import InputError
from chordae.model.method import LOSS_CONSTANTS
from chordae.model.warm_start import Source, WarmStart
from chordae.training.members import Member, Role
from chordae.training.plan import TrainingPlan


def warm_plan(plan: TrainingPlan, source: Source, role: Role) -> TrainingPlan:
    patients = plan.development.cohort.examinations["patient_id"].to_numpy()
    members = _with_origins(plan.members, patients, source, role)
    warm = WarmStart.of(source, plan.method, plan.development)
    # Outer folds are never registered, and train together only where their layouts agree.
    origins = [source.folds[member.origin] for member in members if role.outer_fold is None]
    layout = plan.method.layout | replace(warm.record, origins=origins).as_layout()
    if source.method and not warm.record.new_head:  # a head's outputs are on its own cohort's scale
        layout[LOSS_CONSTANTS] = source.method.layout.get(LOSS_CONSTANTS, {})
    return replace(plan, method=type(plan.method)(plan.method.params, layout), members=members, warm=warm)


def _with_origins(
    members: Sequence[Member], patients: np.ndarray, source: Source, role: Role
) -> list[Member]:
    """Each gets one that never learnt from the fold that it reports. `patients` is each case's.

    Those scores choose the trial, and fit the calibrators, thresholds and intervals.
    """
    placed = []
    for index, member in enumerate(members):
        reported = set(patients[member.reported])
        seen = [len(reported.intersection(source.seen.get(fold, ()))) for fold in source.folds]
        if not (unspoilt := [at for at, count in enumerate(seen) if not count]):
            raise InputError(
                f"{role.where}train.start_from: every member of {source.title} learnt from patients of "
                f"development fold {member.fold}, {min(seen)} or more, which would flatter the scores that "
                "fit the calibrators and thresholds. Keep the source's folds and its train.fold_models, or "
                "choose a source that learnt from other patients."
            )
        # A member that serves two outer folds has one seed, and two places.
        turn = index if role.outer_fold is None else member.seed
        placed.append(replace(member, origin=unspoilt[turn % len(unspoilt)]))
    return placed
