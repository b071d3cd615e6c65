"""What keeps an added check or margin from going wrong in silence."""

import pytest

from chordae.evaluation.metric import NEITHER
from chordae.tasks.gate import Measure
from chordae.tasks.gate_section import GateSection, hashed_policy

# As recorded decisions hashed it.
RECORDED = {
    "reference": None,
    "alpha": 0.05,
    "min_patients": 30,
    "since": None,
    "by": None,
    "labels": [],
    "bootstrap": 2000,
    "seed": 0,
    "auroc_margin": 0.05,
    "calibration_error": 0.3,
    "call_margin": 0.1,
    "sensitivity_floor": None,
    "dice_margin": 0.03,
    "hd95_margin": 1.0,
    "hd95_cap": 30.0,
}


class Extended(GateSection):
    loss_margin: float = 0.1


def test_a_new_margin_changes_the_hash_of_a_decision_only_away_from_its_default():
    assert hashed_policy(GateSection(approval=True)) == RECORDED
    assert hashed_policy(Extended()) == hashed_policy(Extended(loss_margin=0.1)) == RECORDED
    assert hashed_policy(Extended(loss_margin=0.2, seed=1)) == RECORDED | {"loss_margin": 0.2, "seed": 1}


def test_a_measure_must_say_which_way_is_better():
    with pytest.raises(TypeError, match="direction"):
        Measure("Loss", "a", lambda rows: None, 0.1)
    with pytest.raises(ValueError, match="HIGHER or LOWER"):
        Measure("Loss", "a", lambda rows: None, 0.1, direction=NEITHER)
