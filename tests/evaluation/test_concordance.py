import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from chordae.evaluation.concordance import MOST_LEVELS, matched_auroc, matched_concordance


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.integers(2, MOST_LEVELS), st.integers(1, 6))
def test_it_counts_the_pairs_that_a_loop_would(seed, levels, strata):
    rng = np.random.default_rng(seed)
    truth, score, stratum = (rng.integers(most, size=60) for most in (levels, 9, strata))
    pairs = (truth[:, None] > truth) * (stratum[:, None] == stratum) / (np.bincount(stratum)[stratum] + 1)
    right = (score[:, None] > score) + (score[:, None] == score) / 2
    found, matched = matched_concordance(truth, score, np.arange(60), stratum)
    assert found.value == pytest.approx((pairs * right).sum() / pairs.sum())
    assert found.lower < found.value < found.upper
    assert matched == (pairs + pairs.T).any(axis=1).sum()


def test_it_is_somers_d_and_for_two_values_the_auroc():
    rng, patient = np.random.default_rng(0), np.arange(200)
    truth, stratum = rng.integers(5, size=200), rng.integers(3, size=200)
    score = (truth + rng.normal(0, 2, 200)).round()
    whole = matched_concordance(truth, score, patient, 0 * stratum)[0].value
    assert 2 * whole - 1 == pytest.approx(stats.somersd(truth, score).statistic)
    y = truth > 2
    assert matched_concordance(y, score, patient, 0 * stratum)[0].value == pytest.approx(
        roc_auc_score(y, score)
    )
    ours, binary = (each(y, score, patient, stratum)[0] for each in (matched_concordance, matched_auroc))
    assert ours.value == pytest.approx(binary.value)


@pytest.mark.parametrize(("patients", "repeats", "strata"), [(30, 1, 1), (60, 5, 4), (200, 1, 10)])
def test_its_interval_holds_its_level(patients, repeats, strata):
    rng = np.random.default_rng(0)

    def draw(patients):
        patient = np.repeat(np.arange(patients), repeats)
        signal, noise = 0.8 * rng.normal(size=(2, patients))[:, patient] + 0.6 * rng.normal(
            size=(2, len(patient))
        )
        stratum = rng.integers(strata, size=patients)[patient]
        return matched_concordance(
            np.digitize(signal, [-1, 0, 1]), signal + noise + stratum, patient, stratum
        )[0]

    truth = draw(40_000).value
    held = np.mean([each.lower <= truth <= each.upper for each in map(draw, [patients] * 500)])
    assert 0.93 <= held <= 0.98


def test_a_perfect_order_still_has_an_interval():
    rows = np.arange(12)
    found, _ = matched_concordance(rows, rows, rows, 0 * rows)
    assert found.value == found.upper == pytest.approx(1)
    assert 0.4 < found.lower < 0.8
