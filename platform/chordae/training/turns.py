"""Large members train one after another, so that memory does not grow with their number."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from chordae.model.separate_members import member_of, renumbered
from chordae.training.engine import Weights
from chordae.training.members import LARGE_MEMBER, steps_per_epoch
from chordae.training.plan import TrainingPlan
from chordae.training.state import TrainingState


def takes_turns(plan: TrainingPlan) -> bool:
    if len(plan.members) == 1 or not plan.method.needs_gradients:
        return False
    if plan.settings.in_turn is not None:
        return plan.settings.in_turn
    if plan.method.stacks_members:
        return False
    with torch.random.fork_rng(devices=[]):
        return sum(each.numel() for each in plan.method.network([0]).parameters()) >= LARGE_MEMBER


def turn_of(plan: TrainingPlan, member: int) -> TrainingPlan:
    """The plan of one member, which gets the batches and the pretrained weights that it would among all."""
    pretrained = {
        renumbered(name, 0): array[member : member + 1] if member_of(name) is None else array
        for name, array in plan.development.pretrained.items()
        if member_of(name) in (None, member)
    }
    return replace(
        plan,
        development=replace(plan.development, pretrained=pretrained),
        members=[plan.members[member]],
        turn_steps=steps_per_epoch(plan.members, plan.settings.batch_size),
    )


def joined(plan: TrainingPlan, turns: Sequence[TrainingState]) -> TrainingState:
    """As if they had trained together. In the curves, a member that has stopped keeps its last epoch."""
    curves = []
    for epoch in range(max(len(turn.curves) for turn in turns)):
        rows = [(turn, min(epoch, len(turn.curves) - 1)) for turn in turns]
        cases = [len(member.stopping) + len(member.reported) for member in plan.members]
        losses = {
            name: float(np.average([turn.curves[at][name] for turn, at in rows], weights=weights))
            for name, weights in (("training_loss", None), ("held_out_loss", cases))
        }
        figures = plan.figures([turn.earlier_scores[at] for turn, at in rows])
        curves.append({"epoch": epoch + 1, **losses, **figures})
    return TrainingState(
        weights=_joined_weights([turn.weights for turn in turns]),
        scores=[turn.scores[0] for turn in turns],
        best_loss=[turn.best_loss[0] for turn in turns],
        stale_epochs=[turn.stale_epochs[0] for turn in turns],
        curves=curves,
        finished=all(turn.finished for turn in turns),
    )


def _joined_weights(turns: Sequence[Weights]) -> Weights:
    weights = dict[str, Tensor]()
    for name in turns[0]:
        if member_of(name) is None:
            weights[name] = torch.cat([turn[name] for turn in turns])
        else:
            weights |= {renumbered(name, member): turn[name] for member, turn in enumerate(turns)}
    return weights
