"""One trial of a search, in every outer fold of a cross-validation.

The member that leaves out folds j and k serves both outer folds. So where a method stacks its members, outer
folds whose plans agree train as one network, with each such member once. No member learns anything that it
would not have learnt in its own fold's plan.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from torch import Tensor

from chordae.training.loop import DivergedError
from chordae.training.members import Member, steps_per_epoch
from chordae.training.plan import TrainingPlan
from chordae.training.search.resources import Trainer

Figures = dict[str, float]


def last_figures(
    plans: Mapping[int, TrainingPlan], whole: TrainingPlan, train: Trainer
) -> Iterator[tuple[int, Figures | None]]:
    """By outer fold, on its own development folds; None if it diverged. `whole` has everyone's cases."""
    groups: dict[object, dict[int, TrainingPlan]] = defaultdict(dict)
    for fold, plan in plans.items():
        # A plateau of one member would lower the others' learning rate.
        stacks = plan.method.stacks_members and plan.settings.schedule != "plateau"
        steps = steps_per_epoch(plan.members, plan.settings.batch_size)
        groups[(repr(plan.method.layout), steps) if stacks else fold][fold] = plan
    for group in groups.values():
        together = _together(list(group.values()), whole, train) if len(group) > 1 else None
        yield from zip(group, together or (_alone(plan, train) for plan in group.values()), strict=True)


def _alone(plan: TrainingPlan, train: Trainer) -> Figures | None:
    try:
        *_, last = train(plan)
    except DivergedError:
        return None
    return last.curves[-1]


@dataclass(frozen=True)
class _SharedPlan(TrainingPlan):
    def figures(self, scores: Sequence[Tensor]) -> Figures:
        """None, since a case has a score for each outer fold."""
        return {}


def _together(plans: Sequence[TrainingPlan], whole: TrainingPlan, train: Trainer) -> list[Figures] | None:
    """None if any diverged, which must not fail the others."""
    members = [_in_whole(plan, whole) for plan in plans]
    shared: dict[object, Member] = {}
    for member in (member for own in members for member in own):
        twin = shared.get(_identity(member), member)
        shared[_identity(member)] = replace(member, reported=np.union1d(twin.reported, member.reported))
    plan = replace(plans[0], development=whole.development, truth=whole.truth, members=[*shared.values()])
    try:
        *_, last = train(_SharedPlan(**vars(plan)))
    except DivergedError:
        return None
    scores = dict(zip(shared, last.scores, strict=True))

    def reported_by(member: Member) -> Tensor:
        key = _identity(member)
        return scores[key][np.searchsorted(shared[key].reported, member.reported)]

    return [plan.figures(list(map(reported_by, own))) for plan, own in zip(plans, members, strict=True)]


def _in_whole(plan: TrainingPlan, whole: TrainingPlan) -> list[Member]:
    """Its members, with their cases as positions in `whole`."""
    own, everyone = (each.development.cohort.examinations["exam_id"] for each in (plan, whole))
    at = pd.Index(everyone).get_indexer(own)
    return [
        replace(each, training=at[each.training], stopping=at[each.stopping], reported=at[each.reported])
        for each in plan.members
    ]


def _identity(member: Member) -> tuple[int, bytes, bytes]:
    return member.seed, member.training.tobytes(), member.stopping.tobytes()
