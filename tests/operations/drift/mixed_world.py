"""Observations of a number, grades and a binary label. Run this file for the figures in the docs."""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import expit

from chordae.model.drift_reference import reference_of
from chordae.operations.drift.assessment import assess
from chordae.tasks.calibration import fit_calibrators
from chordae.tasks.task import Target

GRADES, CUTS = ("none", "mild", "moderate", "severe"), np.array([-0.25, 0.6, 1.3])
TARGETS = [Target("age", "number"), Target("grade", "grades", GRADES), Target("af", "binary")]


def world(rng, patients, *, bias=0.0, scale=1.0, error=6.0, harsher=0.0, noise=0.7, prefix="N"):
    """A patient has up to eight examinations, much alike, and each label is unknown in a fifth of them.

    The first three options are of the estimates of age, whose errors have heavy tails.
    """
    patient = np.repeat(np.arange(patients), np.minimum(rng.geometric(0.55, patients), 8))
    rows = len(patient)

    def alike():
        return 0.9 * rng.normal(size=patients)[patient] + np.sqrt(0.19) * rng.normal(size=rows)

    def known(values):
        return np.where(rng.random(rows) < 0.2, np.nan, values)

    seen, severity, sick = 10 * alike(), alike(), (rng.random(patients) < 0.3)[patient]
    age = 60 + seen + error * alike() / np.sqrt(rng.chisquare(5, patients) / 3)[patient]
    score = (severity + noise * alike()) / (1 + noise**2)
    shares = -np.diff(expit(3 * (score[:, None] - CUTS)), prepend=1, append=0)
    raw = {"age": 60 + bias + scale * seen, "af": expit(alike() + 1.5 * (sick - 0.5))}
    raw |= {f"grade_{name}": each for name, each in zip(GRADES, shares.T, strict=True)}
    grade = known(np.digitize(severity + harsher, CUTS))
    truth = {"age": known(age), "af": known(sick)}
    truth |= {f"grade_{name}": np.where(np.isnan(grade), np.nan, grade == n) for n, name in enumerate(GRADES)}
    names = {"patient_id": patient, "exam_id": np.arange(rows), "content": np.arange(rows)}
    return pd.DataFrame(
        {name: np.char.add(prefix, values.astype(str)) for name, values in names.items()}
        | {"acquired_at": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(365, size=rows), "D")}
        | {f"{group}:{name}": values for group in ("raw", "scores") for name, values in raw.items()}
        | {f"truth:{name}": values for name, values in truth.items()}
    ).assign(synthetic=True)


def predictions(observed):
    graded = observed.filter(like="truth:grade_").dropna().set_axis(list(GRADES), axis=1).idxmax(axis=1)
    table = observed.rename(columns=lambda name: name.replace("raw:", "p_").replace("truth:", "y_"))
    return table.rename(columns={"p_age": "estimate_age"}).assign(y_grade=graded)


def trained(rng, patients):
    observed = world(rng, patients, prefix="D")
    calibrators = fit_calibrators(predictions(observed), TARGETS, 0.9)
    return reference_of(observed, TARGETS, calibrators), calibrators


def simulate(seed, before, now, **changes):
    rng = np.random.default_rng([seed, before, now])
    reference, calibrators = trained(rng, before)
    return assess(reference, world(rng, now, **changes), TARGETS, calibrators)


CHANGES = {
    "Estimates of age up by half their error's standard deviation": {"bias": 3},
    "Estimates of age spread half as wide again": {"scale": 1.5},
    "The error of age up by half": {"error": 9},
    "Grades harsher by half a standard deviation": {"harsher": 0.5},
    "The noise of the grades' scores doubled": {"noise": 1.4},
}

if __name__ == "__main__":
    runs = int(sys.argv[1])
    for sizes in ((60, 40), (100, 2000), (400, 400), (2000, 100)):
        found = [simulate(seed, *sizes) for seed in range(runs)]
        alarms = Counter(check.measure[:24] for each in found for check in each.alarms)
        print(f"{sizes}: of {runs} runs, {sum(bool(each.alarms) for each in found)} alarm: {dict(alarms)}")
    for name, changes in CHANGES.items():
        print(name, Counter(simulate(seed, 400, 400, **changes).finding.value for seed in range(runs // 5)))
