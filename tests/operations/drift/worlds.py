"""Simulated observations of every kind that drift checks. Run this file for the figures in the docs."""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import expit

from chordae.model.drift_reference import reference_of
from chordae.operations.drift.assessment import assess
from chordae.tasks.binary.operating_point import fit_operating_point
from chordae.tasks.task import Target

# By output: its prevalence, and how far apart its classes' scores lie. The AUROCs are .86, .80, .99 and .50.
OUTPUTS = {"common": (0.35, 1.5), "rare": (0.06, 1.2), "easy": (0.2, 3.3), "chance": (0.5, 0.0)}
TARGETS = [Target(name, "binary") for name in OUTPUTS]
READ = ("age", "marker", "sex")


def world(
    rng, patients, *, prevalence=None, separation=None, offset=0.0, age=0.0, new_device=0.0, prefix="N"
):
    """A patient has up to eight examinations, much alike. The first three options are of `common`."""
    visits = np.minimum(rng.geometric(0.55, patients), 8)
    patient, rows = np.repeat(np.arange(patients), visits), visits.sum()

    def alike():
        return 0.9 * rng.normal(size=patients)[patient] + np.sqrt(0.19) * rng.normal(size=rows)

    def drawn(levels, shares):
        return rng.choice(levels, patients, p=np.divide(shares, np.sum(shares)))[patient]

    columns = {
        "patient_id": [f"{prefix}{each}" for each in patient],
        "exam_id": [f"{prefix}E{each}" for each in range(rows)],
        "content": [f"{prefix}{each}" for each in range(rows)],
        "acquired_at": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(365, size=rows), "D"),
        "synthetic": True,
        "covariates:age": np.round(60 + age + 14 * alike()),
        "covariates:marker": np.where(drawn([0, 1], [9, 1]), np.nan, np.exp(1.5 * alike())),
        "covariates:sex": drawn(["F", "M"], [1, 1]),
        "covariates:ward": drawn([f"W{each}" for each in range(60)], 1 / np.arange(1, 61)),
        "acquisition:recordings": 1.0 + rng.poisson(2, rows),
        "acquisition:height": drawn([480.0, 600.0], [19, 1]),
        "acquisition:device": drawn(["a", "b", "c", "new"], [70, 29, 1, 100 * new_device / (1 - new_device)]),
        **{
            f"features:{each}": alike() / np.sqrt(rng.chisquare(3, patients) / 3)[patient]
            for each in range(12)
        },
    }
    for name, (share, apart) in OUTPUTS.items():
        shift = 0.0
        if name == "common":
            share, apart, shift = prevalence or share, apart if separation is None else separation, offset
        sick = (rng.random(patients) < share)[patient]
        raw = expit(alike() + apart * (sick - 0.5) + shift)
        known = np.where(rng.random(rows) < 0.1, np.nan, sick)
        columns |= {f"truth:{name}": known, f"raw:{name}": raw, f"scores:p_{name}": raw}
    return pd.DataFrame(columns)


def trained(rng, patients):
    """A reference, and the calibrators and thresholds that were fitted on the same patients."""
    observed = world(rng, patients, prefix="D")
    calibrators = {
        name: fit_operating_point(known[f"truth:{name}"], known[f"raw:{name}"], 0.9)
        for name in OUTPUTS
        if (known := observed.dropna(subset=f"truth:{name}"))[f"truth:{name}"].nunique() == 2
    }
    return reference_of(observed, TARGETS, calibrators), calibrators


def simulate(seed, before, now, **changes):
    rng = np.random.default_rng([seed, before, now])
    reference, calibrators = trained(rng, before)
    return assess(reference, world(rng, now, **changes), TARGETS, calibrators, READ)


CHANGES = {
    "Age up by half its standard deviation": {"age": 7},
    "A new device for 10% of patients": {"new_device": 0.1},
    "Prevalence from 0.35 to 0.15": {"prevalence": 0.15},
    "Every log odds down by 1": {"offset": -1},
    "AUROC from 0.86 to 0.70": {"separation": 0.74},
}

if __name__ == "__main__":
    runs = int(sys.argv[1])
    for sizes in ((60, 40), (100, 2000), (400, 400), (2000, 100)):
        found = [simulate(seed, *sizes) for seed in range(runs)]
        alarms, significant = (
            sum(any(map(own, each.checks)) for each in found)
            for own in (lambda check: check.alarm, lambda check: check.significant)
        )
        checks = np.median([sum(check.made for check in each.checks) for each in found])
        print(f"{sizes}: {checks:.0f} checks; of {runs} runs, {alarms} alarm and {significant} significant")
    for name, changes in CHANGES.items():
        print(name, Counter(simulate(seed, 400, 400, **changes).finding.value for seed in range(runs // 5)))
