"""Seeded simulations: 95% intervals must hold the truth about 95 times in 100. `-s` prints the rates."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr, ndtri

from chordae.evaluation.calibration import Risk
from chordae.evaluation.concordance import matched_auroc
from chordae.evaluation.difference import auroc_difference
from chordae.evaluation.resampling import Bootstrap
from chordae.evaluation.small_sample import auroc_score
from chordae.tasks.binary.metrics import binary_sample
from chordae.tasks.evaluation_options import EvaluationOptions

RUNS = 400


def draw(rng, cases, controls, repeats):
    """Labels, unit normal noise that a patient's rows largely share, and patients."""
    patient = np.repeat(
        np.arange(cases + controls, dtype=np.int32), rng.integers(1, repeats + 1, cases + controls)
    )
    return (
        patient < cases,
        0.9 * rng.normal(size=cases + controls)[patient] + np.sqrt(0.19) * rng.normal(size=len(patient)),
        patient,
    )


def true_figures(auroc, prevalence):
    gap, z = np.sqrt(2) * ndtri(auroc), ndtri(np.linspace(0, 1, 20_001)[1:-1])
    risk_of = lambda x: expit(np.log(prevalence / (1 - prevalence)) + gap * x - gap**2 / 2)  # noqa: E731
    found = prevalence * ndtr(-z)
    return (
        gap,
        risk_of,
        {
            "auroc": auroc,
            "auroc_delong": auroc,
            "auprc": np.mean(found / (found + (1 - prevalence) * ndtr(-z - gap))),
            "specificity_at_90_sensitivity": ndtr(gap + ndtri(0.1)),
            "sensitivity": ndtr(gap / 2),
            "specificity": ndtr(gap / 2),
            "cil": 0,
            "calibration_slope": 1,
            "brier": prevalence * np.mean((1 - risk_of(z + gap)) ** 2)
            + (1 - prevalence) * np.mean(risk_of(z) ** 2),
        },
    )


def coverage(cases, controls, auroc, repeats=1):
    """The share of intervals that hold the truth. Class sizes vary, as in a cohort, unless tiny."""
    rng, patients, held = np.random.default_rng(0), cases + controls, []
    gap, risk_of, truth = true_figures(auroc, cases / patients)
    for run in range(RUNS):
        drawn = rng.binomial(patients, cases / patients) if cases >= 30 else cases
        y, noise, patient = draw(rng, drawn, patients - drawn, repeats)
        x = noise + gap * y
        risks = {"none": Risk.of_probability(risk_of(x))}
        sample = binary_sample("disease", y, patient, risks, x >= gap / 2, EvaluationOptions())
        statistic, bootstrap = sample.statistic(), Bootstrap(patients, 400, run)
        found = sample.estimates(bootstrap.observed(statistic), bootstrap.resampled([statistic])[0])
        assert not any(each.lower >= each.upper for each in found.values())
        given = {name: found["none", name] for name in truth if np.isfinite(found["none", name].lower)}
        held.append({name: float(each.lower <= truth[name] <= each.upper) for name, each in given.items()})
    rates = pd.DataFrame(held).mean()
    print(f"\n{cases} against {controls}, AUROC {auroc}, {repeats=}: {rates.round(3).to_dict()}")
    return rates


@pytest.mark.parametrize("repeats", [1, 5])
def test_large_samples_cover_about_95_per_cent(repeats):
    rates = coverage(120, 160, 0.8, repeats)
    assert len(rates) == 9
    assert rates.between(0.915, 0.985).all(), rates


@pytest.mark.parametrize(("cases", "controls", "auroc", "repeats"), [(7, 6, 0.9, 1), (5, 200, 0.8, 3)])
def test_small_samples_hold_their_level(cases, controls, auroc, repeats):
    rates = coverage(cases, controls, auroc, repeats)
    assert "auroc_delong" not in rates
    assert (rates >= 0.925).all(), rates


@pytest.mark.parametrize(
    ("cases", "controls", "aurocs", "repeats"),
    [(100, 100, (0.8, 0.8), 5), (7, 6, (0.8, 0.8), 1), (7, 6, (0.95, 0.7), 1), (5, 200, (0.8, 0.8), 1)],
)
def test_a_paired_difference_holds_its_level_and_agrees_with_its_test(cases, controls, aurocs, repeats):
    rng, held = np.random.default_rng(0), []
    for _ in range(RUNS if cases >= 30 else RUNS // 4):
        y, noise, patient = draw(rng, cases, controls, repeats)
        own = rng.normal(size=(2, cases + controls))[:, patient]
        a, b = 0.8 * noise + 0.6 * own + np.sqrt(2) * ndtri(aurocs)[:, None] * y
        found, p, _ = auroc_difference(y, a, b, patient)
        assert (p < 0.05) == (not found.lower <= 0 <= found.upper)
        held.append(found.lower <= aurocs[0] - aurocs[1] <= found.upper)
    print(f"\ndifference, {cases} against {controls}, AUROCs {aurocs}: {np.mean(held):.3f}")
    assert np.mean(held) >= 0.925


def test_the_matched_auroc_holds_its_level_whatever_the_strata_predict():
    rng, held = np.random.default_rng(0), []
    for _ in range(RUNS // 2):
        y, noise, patient = draw(rng, 60, 60, 2)
        stratum = rng.poisson(2 + 2 * y)
        found, _ = matched_auroc(y, noise + np.sqrt(2) * ndtri(0.7) * y + stratum, patient, stratum)
        held.append(found.lower <= 0.7 <= found.upper)
    assert np.mean(held) >= 0.925


def test_the_score_interval_holds_when_rare_cases_vary_more_than_controls():
    rng, y = np.random.default_rng(0), np.arange(320) < 20
    scores = rng.normal(size=(RUNS, 320)) * np.where(y, 2, 1) + ndtri(0.85) * np.sqrt(5) * y
    found = [auroc_score(y, score, np.arange(320)) for score in scores]
    assert np.mean([each.lower <= 0.85 <= each.upper for each in found]) >= 0.935
