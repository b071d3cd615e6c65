"""Calibrators from `model.json`."""

import pytest

from chordae.core.errors import InputError
from chordae.tasks.binary.operating_point import Calibrator, OperatingPoint
from chordae.tasks.calibration import load_calibrators
from chordae.tasks.classes.calibrators import NestedCalibrator

LINE = {"intercept": 1.0, "slope": 2.0}


def test_one_that_states_no_task_is_known_by_its_fields():
    saved = {
        "a": LINE,
        "b": LINE | {"threshold": 0.3, "sensitivity": 0.9},
        "c": {"classes": ["well", "ill"], "triage": "b", "subtype": None},
    }
    expected = [
        Calibrator(1, 2),
        OperatingPoint(1, 2, 0.3, 0.9),
        NestedCalibrator(("well", "ill"), "b", None),
    ]
    assert list(load_calibrators(saved).values()) == expected


def test_another_tasks_is_not_taken_for_a_binary_one_with_the_same_fields():
    assert load_calibrators({"a": LINE | {"kind": "binary"}}) == {"a": Calibrator(1, 2)}
    with pytest.raises(InputError, match="of no task that this chordae has"):
        load_calibrators({"a": LINE | {"kind": "survival"}})
