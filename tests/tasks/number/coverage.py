"""How often the intervals of a number hold the truth. `benchmarks/long/number_coverage.py` runs many more."""

import numpy as np
import pandas as pd

from chordae.evaluation.conformal import conformal_quantile, ensemble_quantile
from chordae.evaluation.jackknife import MOST_PATIENTS, JackknifePair
from chordae.evaluation.resampling import Bootstrap
from chordae.tasks.number.metrics import COVERAGE, ERRORS, UNITLESS
from chordae.tasks.number.sample import NumberSample
from tasks.number.simulated import draw

METRICS = (*ERRORS, *UNITLESS, COVERAGE)
POPULATION = 400_000


def sample_of(cohort, metrics=METRICS, model="estimate_ef"):
    truth, estimate = cohort["y_ef"], cohort[model]
    covered = (abs(estimate - truth) < 9.7).astype(float)
    columns = {"truth": truth, "predicted": estimate, "baseline": 0 * truth + 55, "covered": covered}
    return NumberSample("number", "ef", metrics, cohort["patient"], columns)


def true_figures(errors, repeated, model="estimate_ef"):
    sample = sample_of(draw(POPULATION, 10**6, errors, repeated), model=model)
    return pd.Series(Bootstrap(POPULATION).observed(sample.statistic()))


def coverage_of_metrics(patients, errors, repeated, cohorts, truth):
    held = []
    for seed in range(cohorts):
        statistic = (sample := sample_of(draw(patients, seed, errors, repeated))).statistic()
        bootstrap = Bootstrap(patients, 500 if patients > MOST_PATIENTS else 1)  # fewer use no resamples
        found = sample.estimates(bootstrap.observed(statistic), *bootstrap.resampled([statistic]))
        held.append({name: each.lower <= truth[name] <= each.upper for (_, name), each in found.items()})
    return pd.DataFrame(held).mean()


def coverage_of_differences(patients, errors, repeated, cohorts, truth):
    compared, held = [metric for metric in METRICS if metric.compared], []
    for seed in range(cohorts):
        cohort = draw(patients, seed, errors, repeated)
        pair = JackknifePair(*(sample_of(cohort, compared, model) for model in ("estimate_ef", "other")))
        found = {each.metric: each.difference for each in pair.contrasts({})}
        held.append({name: each.lower <= truth[name] <= each.upper for name, each in found.items()})
    return pd.DataFrame(held).mean()


def coverage_of_predictions(patients, errors, repeated, cohorts, noise=0.0, folds=5, corrected=True):
    """The share of new examinations within the interval. Each fold's model adds `noise` to the estimate."""
    generator, new = np.random.default_rng(0), draw(20_000, 10**6, errors, repeated)
    of_ensemble = generator.normal(0, noise / np.sqrt(folds), len(new["y_ef"]))
    new_errors, shares = np.sort(abs(new["estimate_ef"] + of_ensemble - new["y_ef"])), []
    for seed in range(cohorts):
        cohort = draw(patients, seed, errors, repeated)
        own, *others = generator.normal(0, noise, (folds, len(cohort["y_ef"])))
        residuals, patient = cohort["estimate_ef"] + own - cohort["y_ef"], cohort["patient"]
        spread = np.std(others, axis=0, ddof=1) * np.sqrt(1 - 1 / folds)
        half_width = (
            ensemble_quantile(residuals, patient, spread)
            if corrected
            else conformal_quantile(residuals, patient)
        )
        shares.append(np.searchsorted(new_errors, half_width) / len(new_errors))
    return np.mean(shares)
