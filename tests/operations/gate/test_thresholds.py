"""A version whose threshold misses its target, as those of 0.1.0 do, is neither flattered nor favoured."""

from dataclasses import replace

import numpy as np
import pytest

from chordae.tasks.binary.gate import at_target_sensitivity
from chordae.tasks.gate_checks import verdict_of
from chordae.tasks.task import Target
from operations.gate.worlds import Labels, judged


def short(cohort, sensitivity):
    """It was meant to reach 0.9."""
    model = cohort.model(sensitivity=sensitivity)
    return replace(model, calibrators={"sick": replace(model.calibrators["sick"], sensitivity=0.9)})


def with_classes(model):
    """Its own rule calls a class by the binary label's threshold, as echo-hmil's does."""
    y, p = model.rows["y_sick"], model.rows["p_sick"]

    def with_calls(calibrators, rows):
        called = calibrators["sick"].decide(rows["p_sick"])
        return rows.assign(call_kind=np.where(called, "ill", "well"))

    rows = model.rows.assign(y_kind=np.where(y, "ill", "well"), p_kind_well=1 - p, p_kind_ill=p)
    return replace(
        model,
        targets=(*model.targets, Target("kind", "classes", ("well", "ill"))),
        rows=rows,
        with_calls=with_calls,
    )


@pytest.mark.parametrize("shaped", [lambda model: model, with_classes], ids=["binary", "classes"])
def test_a_challenger_may_pay_the_specificity_that_the_target_costs_and_no_more(shaped):
    cohort = Labels(np.random.default_rng(0), 3000)
    champion = shaped(short(cohort, 0.78))
    assert verdict_of(judged(shaped(cohort.model(sensitivity=0.91)), champion)) == "passed"
    assert verdict_of(judged(shaped(cohort.model(sensitivity=0.99)), champion)) == "refused"


@pytest.mark.parametrize("sensitivity", [0.78, 0.97])
def test_a_comparator_that_finds_as_many_cases_as_the_challenger_keeps_its_threshold(sensitivity):
    model = short(Labels(np.random.default_rng(0), 300), sensitivity)
    assert at_target_sensitivity(model, model).calibrators == model.calibrators
