"""A metric that is appended to a binary label's list is computed and compared as it is declared."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef

from chordae.evaluation.metric import HIGHER, Metric
from chordae.study.reports.comparison import Source, compare_tables
from chordae.study.reports.evaluation import evaluate_table
from chordae.tables.reading import table_of
from chordae.tasks.binary import metrics
from chordae.tasks.binary.metric_types import CallMetric, RankingMetric, RiskMetric
from evaluation import cohorts

FRAME = cohorts.predictions(300)


def mcc(sample, statistics):
    tp, fp, tn, fn = statistics.tp_share, statistics.fp_share, statistics.tn_share, statistics.fn_share
    return (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


def expected(frame, threshold):
    return matthews_corrcoef(frame["y_disease"], frame["p_disease"] >= threshold)


@pytest.fixture
def append(monkeypatch):
    return lambda metric: monkeypatch.setattr(metrics, "METRICS", (*metrics.METRICS, metric))


def evaluated(out, **options):
    evaluate_table(table_of(FRAME, "rows"), out, bootstrap=200, **options)
    return pd.read_csv(out / "metrics.csv").set_index("metric")


def compared(out):
    a, b = Source(table_of(FRAME, "a")), Source(table_of(cohorts.weakened(FRAME), "b"))
    compare_tables(a, b, out, bootstrap=200)
    return pd.read_csv(out / "comparison.csv").set_index("metric")


def test_an_appended_mcc_equals_scikit_learns(tmp_path, append):
    append(CallMetric("mcc", "MCC", HIGHER, mcc))
    found = evaluated(tmp_path, thresholds=["disease=0.3"]).loc["mcc"]
    assert found["lower"] < found["value"] == pytest.approx(expected(FRAME, 0.3))
    assert "MCC" in (tmp_path / "report.html").read_text()


def test_a_metric_of_calls_is_left_out_without_a_threshold(tmp_path, append):
    append(CallMetric("mcc", "MCC", HIGHER, mcc))
    assert "mcc" not in evaluated(tmp_path).index


@pytest.mark.parametrize("wrong", [Metric, RankingMetric, RiskMetric])
@pytest.mark.parametrize("thresholds", [[], ["disease=0.3"]])
def test_a_formula_cannot_read_what_its_type_does_not_need(tmp_path, append, wrong, thresholds):
    append(wrong("mcc", "MCC", HIGHER, mcc))
    with pytest.raises(AttributeError, match=r"no 'tp_share'.*CallMetric"):
        evaluated(tmp_path, thresholds=thresholds)


@pytest.mark.parametrize("declared", [{"key": True}, {"compared": True}])
def test_a_metric_is_compared_as_declared(tmp_path, append, declared):
    append(CallMetric("mcc", "MCC", HIGHER, mcc, **declared))
    found = compared(tmp_path)
    of_scores = ["auroc", "auroc", "auprc", "specificity_at_90_sensitivity", "brier"]
    assert list(found.index) == [*of_scores, "accuracy", "sensitivity", "specificity", "mcc"]
    difference = expected(FRAME, 0.5) - expected(cohorts.weakened(FRAME), 0.5)
    assert found.loc["mcc", "difference"] == pytest.approx(difference)
