from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name

from chordae.evaluation.gate_verdict import Verdict
from chordae.operations.gate.findings import metrics
from chordae.report.safe_names import safe_name
from chordae.study.reports.study import write_study_report
from chordae.tasks.gate_checks import GateCheck
from evaluation import cohorts

ALIKE = [
    "<20",
    ">20",
    "20",
    "心",
    "肺",
    "a b",
    "a_b",
    "A_B",
    "x" * 40 + "1",
    "x" * 40 + "2",
    "under 5",
    "under_5",
]


def tracked(levels, folder):
    record = cohorts.study(160, 80, by=["band"], covariates=[], contrasts=[], bootstrap=20)
    frame = record.predictions.query("variant == 'main'")
    return write_study_report(replace(record, predictions=frame.assign(band=np.resize(levels, 160))), folder)


def test_a_name_keeps_its_meaning_when_a_level_that_looks_alike_appears(tmp_path):
    before, after = tracked([">20", "other"], tmp_path), tracked([">20", "<20"], tmp_path)
    kept = [name for name in before if name.startswith("subgroup/") and "/other/" not in name]
    assert kept
    assert {name: after[name] for name in kept} == {name: before[name] for name in kept}


@pytest.mark.parametrize("name", ["F", "sex", "pat_age", "dx_ASD", "u-net", "1.5", "-1"])
def test_a_plain_name_stays(name):
    assert safe_name(name) == name


def test_a_band_stays_readable_and_a_label_cannot_pass_for_part_of_a_metric():
    assert list(map(safe_name, ["under 39", "39 to under 59.5", "79 or more"])) == [
        "under_39",
        "39_to_under_59.5",
        "79_or_more",
    ]
    assert all(safe_name(name) != name for name in ("macro", "dx_macro", "dx_specificity_at_90", "dx_lower"))


@given(st.sets(st.text() | st.text("aA_-. /<2", max_size=3)))
def test_distinct_names_never_collide_and_mlflow_accepts_them(drawn):
    names = {*drawn, *ALIKE}
    names |= set(map(safe_name, names))
    safe = set(map(safe_name, names))
    assert len(safe) == len(names)
    for each in safe:
        _validate_metric_name(name := f"subgroup/{each}/{each}/development_{each}_calibration_slope_lower")
        assert len(name) <= 250


def test_the_gate_keeps_the_metrics_of_alike_labels_apart():
    values = {"finding": 0.7, "心": 0.8, "肺": 0.9}
    found = metrics(
        [
            GateCheck(f"Sensitivity for {label}", Verdict.PASSED, "", value=own)
            for label, own in values.items()
        ]
    )
    assert list(found.values()) == list(values.values())
    assert found["sensitivity_for_finding"] == 0.7
