"""The audit of numbers, grades and cross-validated studies. test_evaluation.py has that of a binary label."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions
from chordae.tasks.shortcut_report import shortcut_report
from chordae.tasks.task import Target

GRADES = ("none", "mild", "severe")
TARGETS = Target("ef", "number"), Target("severity", "grades", GRADES), Target("ill", "binary")


def audited(patients, *, cross_validated, shortcut=1.5, leans=False, seed=0, targets=TARGETS):
    """The portable scanner goes to the sicker patients. A model that `leans` sees only the scanner."""
    rng, ids = np.random.default_rng(seed), np.arange(patients)
    portable, own, noise = rng.random(patients) < 0.5, *rng.normal(size=(2, patients))
    sickness = own + shortcut * (portable - 0.5)
    seen = 3 * (portable - 0.5) + noise / 10 if leans else sickness + noise / 2
    rows = pd.DataFrame({"exam_id": ids, "patient_id": ids, "split": "test", "fold": ids % 5})
    if cross_validated:
        seen = seen + 4 * rows["fold"] - 8  # each fold's model has a level of its own
    else:
        rows = rows.assign(split=np.where(ids % 2, "test", "development")).drop(columns="fold")
    grades = softmax(np.outer(seen, [-1, 0, 1]), axis=1)
    rows = rows.assign(
        y_ef=50 - 10 * sickness,
        estimate_ef=50 - 10 * seen,
        y_severity=np.array(GRADES)[np.digitize(sickness, [-0.5, 0.5])],
        **{f"p_severity_{name}": p for name, p in zip(GRADES, grades.T, strict=True)},
        y_ill=(sickness > 0).astype(int),
        p_ill=expit(seen),
    )
    facts = pd.DataFrame(
        {"device": np.where(portable, "portable", "cart"), "frames": rng.poisson(50, patients)}
    )
    evaluation = evaluate(Predictions.of(rows, targets), EvaluationOptions(bootstrap=100))
    return shortcut_report(evaluation, facts)


@pytest.mark.parametrize("cross_validated", [False, True])
@pytest.mark.parametrize("leans", [False, True])
def test_one_audit_finds_the_scanner_behind_each_kind_of_label(cross_validated, leans):
    audit = audited(400, cross_validated=cross_validated, leans=leans)
    assert len(audit.sections) == 1
    assert [each.split(" predicts ")[1].split(" of ")[0] for each in audit.warnings] == [
        "ef with a concordance",
        "severity with a concordance",
        "ill with an AUROC",
    ]
    figures = audit.tables["shortcuts.csv"].query("split == 'test' and fact == 'device'")
    matched = figures[figures["metric"].str.endswith("_matched")]
    assert list(matched["label"]) == ["ef", "severity", "ill"]
    assert (matched["lower"].between(0.25, 0.55) if leans else matched["lower"] > 0.75).all()


@pytest.mark.parametrize("cross_validated", [False, True])
def test_a_scanner_that_says_nothing_gives_no_warning(cross_validated):
    assert audited(400, cross_validated=cross_validated, shortcut=0).warnings == []
