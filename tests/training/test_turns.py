from dataclasses import replace

import numpy as np
import pytest
import torch

from chordae.training.turns import joined, takes_turns, turn_of
from support import echo
from support.bags import bag_cohort, problem, trained
from support.recipe import mixed_problem


@pytest.mark.parametrize("patience", [None, 1])
def test_members_learn_in_turn_what_they_learn_together(patience):
    """They have stacked and separate tensors, and one has too few cases to fill an epoch."""
    plan = mixed_problem(torch.nn.BatchNorm1d, epochs=12, patience=patience, learning_rate=0.3)
    first = replace(plan.members[0], training=plan.members[0].training[:9])
    plan = replace(plan, members=[first, *plan.members[1:]])
    turns = [trained(turn_of(plan, member)) for member in range(len(plan.members))]
    in_turn, together = joined(plan, turns), trained(plan)
    torch.testing.assert_close(
        (in_turn.weights, in_turn.scores), (together.weights, together.scores), atol=1e-4, rtol=1e-4
    )
    assert in_turn.finished
    assert (len({len(turn.curves) for turn in turns}) > 1) == bool(patience)
    for ours, theirs in zip(in_turn.curves, together.curves, strict=True):
        # Together, a member that has stopped goes on changing the losses.
        same = [name for name in theirs if not (patience and name in ("training_loss", "held_out_loss"))]
        assert [ours[name] for name in same] == pytest.approx([theirs[name] for name in same], abs=1e-5)


def test_a_turn_gets_its_own_pretrained_weights():
    plan = problem(bag_cohort())
    weights = {f"members.{at}.layer": np.full(2, at) for at in range(3)} | {"stack": np.arange(3)}
    turn = turn_of(replace(plan, development=replace(plan.development, pretrained=weights)), 2)
    given = {name: array.tolist() for name, array in turn.development.pretrained.items()}
    assert given == {"members.0.layer": [2, 2], "stack": [2]}


@pytest.mark.parametrize(
    ("narrow", "train", "expected"),
    [
        (False, {"fold_models": 2}, True),
        (True, {"fold_models": 2}, False),
        (True, {"fold_models": 2, "in_turn": True}, True),
        (False, {"fold_models": 2, "in_turn": False}, False),
        (False, {"fold_models": 1, "in_turn": True}, False),
    ],
)
def test_large_members_take_turns_unless_told_otherwise(narrow, train, expected):
    plan = echo.problem(echo.noise_cohort([1] * 8), {"narrow": narrow, "backbone": "x3d_m"}, **train)
    assert takes_turns(plan) == expected
