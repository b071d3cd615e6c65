"""Work that groups, threads or forks share out gives the figures of the plain way."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from chordae.core import forks
from chordae.evaluation import parallel, resampling
from chordae.evaluation.estimate import TAIL, percentile
from chordae.evaluation.resampling import Bootstrap, BootstrapWeights, Cells
from chordae.evaluation.small_sample import binomial_bounds
from chordae.report.exports import metric_tables
from chordae.tasks import estimation
from chordae.tasks.evaluation import evaluate
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.predictions import Predictions


@pytest.mark.parametrize("groups", [1, 3, 20])
def test_cells_give_each_groups_own_sums(groups):
    rng = np.random.default_rng(groups)
    patient, values = rng.integers(40, size=203).astype(np.int32), rng.normal(size=(3, 203))
    values[0, 7] = np.nan  # which must reach only the groups that hold its row
    rows = [np.flatnonzero(rng.random(203) < rng.random()) for _ in range(groups)]
    rows += [np.empty(0, int), slice(50, None)]
    (counts,) = Bootstrap(40, 33).counts()
    expected = [values[:, each] @ counts[patient[each]] for each in rows]
    np.testing.assert_allclose(Cells.of(203, rows).sums(counts, patient, values), expected, atol=1e-10)


def test_a_formula_cannot_spoil_a_total_that_is_kept():
    weights = BootstrapWeights(np.array([[1, 2], [0, 3]], np.uint8), np.arange(2, dtype=np.int32))
    weights.total(values := np.array([1.0, 10]))[:] = 0
    assert weights.total(values).tolist() == [1, 32]
    values[1] = 100
    assert weights.total(values).tolist() == [1, 302]


@pytest.mark.parametrize("way", ["threads", "forks"])
def test_more_cores_change_no_figure(monkeypatch, way):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"patient_id": rng.integers(150, size=200).astype(str), "sex": ["F", "M"] * 100})
    for label in "abc":
        frame[f"y_{label}"] = np.where(rng.random(200) < 0.1, np.nan, rng.random(200) < 0.4)
        frame[f"p_{label}"] = rng.random(200).round(2)
    monkeypatch.setattr(resampling, "DRAWS_AT_ONCE", 1)
    monkeypatch.setattr(resampling, "BLOCK", 16)

    def tables():
        found = evaluate(Predictions.of(frame), EvaluationOptions(by=["sex"], bootstrap=90))
        return metric_tables(found) | {
            "titles": pd.DataFrame(r.headline.title for r in found.results.values())
        }

    plain = tables()
    monkeypatch.setattr(resampling, "MANY_PATIENTS", 1)
    monkeypatch.setattr(estimation, "FEWEST_IN_A_FORK", 1)
    for module in (parallel, forks, estimation):
        monkeypatch.setattr(module, "usable_cores", lambda: 2)
    for module in (forks, estimation):
        monkeypatch.setattr(module, "can_fork", lambda: way == "forks")
    for name, table in tables().items():
        pd.testing.assert_frame_equal(table, plain[name], check_exact=True)


@pytest.mark.parametrize("resamples", [2, 41, 2000])
def test_percentiles_are_numpys(resamples):
    found = percentile(0, resampled := np.random.default_rng(0).normal(size=resamples))
    assert [found.lower, found.upper] == pytest.approx(np.quantile(resampled, [TAIL, 1 - TAIL]), abs=1e-13)


@pytest.mark.parametrize("sensitivity", [0.01, 0.5, 0.9, 0.975, 1])
def test_binomial_bounds_are_scipys(sensitivity):
    cases = np.array([*range(40), 3000])
    expected = binom.ppf([TAIL, 1 - TAIL], cases[:, None], 1 - sensitivity)
    np.testing.assert_array_equal([binomial_bounds(each, 1 - sensitivity) for each in cases], expected)
