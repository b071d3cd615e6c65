"""The coverage of a number's confidence intervals, paired intervals and prediction intervals, in per cent."""

import sys
from itertools import product
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from tasks.number import coverage
from tasks.number.simulated import ERRORS

COHORTS = 1000
PATIENTS = (30, 60, 100, 300)
LARGE = 2100  # beyond the jackknife


def show(title: str, rows: dict) -> None:
    print(f"\n{title}\n{(100 * pd.DataFrame(rows).T).round(1).to_string()}", flush=True)


def main() -> None:
    metrics, differences, predictions = {}, {}, {}
    for errors, repeated in product(ERRORS, (False, True)):
        truth, other = (coverage.true_figures(errors, repeated, model) for model in ("estimate_ef", "other"))
        for patients in PATIENTS:
            key, cohort = (errors, repeated, patients), (patients, errors, repeated, COHORTS)
            metrics[key] = coverage.coverage_of_metrics(*cohort, truth)
            differences[key] = coverage.coverage_of_differences(*cohort, truth - other)
            predictions[key] = {
                "one model": coverage.coverage_of_predictions(*cohort),
                "ensemble": coverage.coverage_of_predictions(*cohort, noise=4),
                "uncorrected": coverage.coverage_of_predictions(*cohort, noise=4, corrected=False),
            }
        if (errors, repeated) == ("skewed", False):
            metrics[errors, repeated, LARGE] = coverage.coverage_of_metrics(
                LARGE, errors, repeated, 600, truth
            )
    show("95% intervals, by errors, repeated patients and patients", metrics)
    show("95% intervals of paired differences", differences)
    show("90% prediction intervals", predictions)


if __name__ == "__main__":
    main()
