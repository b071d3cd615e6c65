"""Cohorts and models whose true figures are known. Run this file for the gate's operating characteristics."""

import re
import sys
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri, softmax

from chordae.evaluation.gate_bounds import alpha_spent_at_look
from chordae.operations.gate.checks import run_checks, unmet_preconditions
from chordae.tasks.binary.operating_point import OperatingPoint, fit_operating_point
from chordae.tasks.calibration import fit_calibrators
from chordae.tasks.gate import Evidence, ScoredModel
from chordae.tasks.gate_checks import verdict_of
from chordae.tasks.gate_section import GateSection
from chordae.tasks.task import Target

POLICY = GateSection(bootstrap=200)
PREVALENCE, AUROC, SENSITIVITY, FLOOR = 0.3, 0.85, 0.9, 0.8
KIND = Target("kind", "classes", tuple("abc"))
AGE, GRADE = Target("age", "number"), Target("grade", "grades", ("none", "mild", "moderate", "severe"))
AGREEMENT = 0.9  # the correlation of two models' scores within a class


@dataclass(frozen=True)
class Patients:
    """Each has one to three examinations, or frames, whose noise is correlated by one half."""

    rng: np.random.Generator
    ids: np.ndarray

    @classmethod
    def drawn(cls, rng, count, rows=(1, 2, 3)):
        if isinstance(count, cls):  # the patients of another label
            return count
        return cls(rng, np.repeat(np.arange(count), rng.choice(rows, count, p=[0.7, 0.2, 0.1])))

    def uniform(self):
        return self.rng.random(self.ids[-1] + 1)[self.ids]

    def noise(self):
        return (ndtri(self.uniform()) + self.rng.normal(size=len(self.ids))) / np.sqrt(2)

    def like(self, shared):
        return np.sqrt(AGREEMENT) * shared + np.sqrt(1 - AGREEMENT) * self.noise()

    def groups(self):
        return {
            name: pd.Series((self.uniform() * size).astype(int)) for name, size in (("sex", 2), ("age", 4))
        }


def separation(auroc):
    return np.sqrt(2) * ndtri(auroc)


def calibrated(score, auroc):
    return expit(logit(PREVALENCE) + separation(auroc) * (score - separation(auroc) / 2))


class Labels:
    """Binormal scores for binary labels."""

    def __init__(self, rng, count, labels=("sick",)):
        self.patients = Patients.drawn(rng, count)
        self.y = {label: self.patients.uniform() < PREVALENCE for label in labels}
        self.shared = {label: self.patients.noise() for label in labels}

    def model(self, auroc=AUROC, sensitivity=0.9, missing=0.0, fitted_on=None):
        """It gives a share `missing` of its cases the lowest score."""
        columns, calibrators = {"patient_id": self.patients.ids}, {}
        for label, y in self.y.items():
            raw = calibrated(separation(auroc) * y + self.patients.like(self.shared[label]), auroc)
            columns[f"y_{label}"] = y.astype(int)
            columns[f"p_{label}"] = np.where(y & (self.patients.uniform() < missing), 0, raw)
            threshold = calibrated(separation(auroc) - ndtri(sensitivity), auroc)
            calibrators[label] = OperatingPoint(0, 1, threshold, sensitivity)
            if fitted_on:
                development = Labels(self.patients.rng, fitted_on).model(auroc).rows
                calibrators[label] = fit_operating_point(
                    development["y_sick"], development["p_sick"], sensitivity
                )
        return ScoredModel(
            tuple(Target(label, "binary") for label in self.y), pd.DataFrame(columns), calibrators
        )


class Classes:
    """Three exclusive classes."""

    def __init__(self, rng, count):
        self.patients = Patients.drawn(rng, count)
        self.truth = np.digitize(self.patients.uniform(), [0.5, 0.8])
        self.shared = [self.patients.noise() for _ in range(3)]

    def model(self, missing=0.0, fitted_on=None):
        """A share `missing` of its patients get the scores of a class at random."""
        lost, guess = self.patients.uniform() < missing, np.digitize(self.patients.uniform(), [0.5, 0.8])
        seen = np.where(lost, guess, self.truth)
        scores = [1.5 * (seen == each) + self.patients.like(self.shared[each]) for each in range(3)]
        risks = softmax(1.5 * np.array(scores) + np.log([[0.5], [0.3], [0.2]]), axis=0)
        columns = {f"p_kind_{name}": risk for name, risk in zip("abc", risks, strict=True)}
        truth = np.array(list("abc"))[self.truth]
        rows, calibrators = pd.DataFrame({"patient_id": self.patients.ids, "y_kind": truth, **columns}), {}
        if fitted_on:
            development = Classes(self.patients.rng, fitted_on).model().rows
            calibrators = fit_calibrators(development, [KIND], SENSITIVITY)
        return ScoredModel((KIND,), rows, calibrators)


CLASSES_MISSING = 0.121  # lowers the mean AUROC by the margin, as a test checks


class Numbers:
    """An age with a standard deviation of 12, whose estimates err by 4.8 on average."""

    def __init__(self, rng, count, rows=(1, 2, 3), heavy_tails=False):
        self.patients = Patients.drawn(rng, count, rows)
        self.truth, self.shared = 60 + 12 * self.patients.noise(), self.patients.noise()
        self.spread = 6 * np.exp(0.8 * ndtri(self.patients.uniform()) - 0.32) if heavy_tails else 6

    def model(self, times=1.0, bias=0.0, missing=0.0, missed_by=36, coverage=0.9, fitted_on=None):
        """Its errors are `times` the usual. A share `missing` of its patients are `missed_by` so much."""
        error = times * self.spread * self.patients.like(self.shared) + bias
        error = np.where(self.patients.uniform() < missing, missed_by * np.sign(self.shared), error)
        estimate, radius = self.truth + error, 6 * times * ndtri((1 + coverage) / 2)
        rows = pd.DataFrame({"patient_id": self.patients.ids, "y_age": self.truth, "estimate_age": estimate})
        if fitted_on:
            development = Numbers(self.patients.rng, fitted_on).model().rows
            return ScoredModel((AGE,), rows, fit_calibrators(development, [AGE], SENSITIVITY))
        return ScoredModel((AGE,), rows.assign(lower_age=estimate - radius, upper_age=estimate + radius))


class Grades:
    """Four grades, with 40%, 33%, 17% and 10% of the patients. The usual model's kappa is 0.74."""

    CUTS = np.array([-0.25, 0.6, 1.3])

    def __init__(self, rng, count, rows=(1, 2, 3)):
        self.patients = Patients.drawn(rng, count, rows)
        self.severity, self.shared = self.patients.noise(), self.patients.noise()

    def model(self, noise=0.7, missing=0.0, shift=0.0, fitted_on=None):
        """A share `missing` of its patients get the grade that is furthest from their own."""
        seen = (self.severity + noise * self.patients.like(self.shared)) / np.hypot(1, noise) + shift
        seen = np.where(self.patients.uniform() < missing, np.where(self.severity < 0.6, 3, -3), seen)
        reached = expit(2 * (seen[:, None] - self.CUTS))
        scores = -np.diff(reached, prepend=1, append=0)
        columns = {f"p_grade_{name}": each for name, each in zip(GRADE.classes, scores.T, strict=True)}
        truth = np.take(GRADE.classes, np.digitize(self.severity, self.CUTS))
        rows = pd.DataFrame({"patient_id": self.patients.ids, "y_grade": truth, **columns})
        if fitted_on:
            development = Grades(self.patients.rng, fitted_on).model(noise).rows
            return ScoredModel((GRADE,), rows, fit_calibrators(development, [GRADE], SENSITIVITY))
        called = np.take(GRADE.classes, np.digitize(seen, self.CUTS))
        return ScoredModel((GRADE,), rows.assign(call_grade=called))


# Each makes a model worse by just the margin, as a test checks.
WORSE_NUMBERS = {
    "times": {"times": 1.1},
    "bias": {"bias": 2.707},
    "rare": {"missing": 0.01534},
    "wild": {"missing": 0.004155, "missed_by": 120},
}
WORSE_GRADES = {"noise": {"noise": 0.964}, "rare": {"missing": 0.0374}}


class Mixed:
    """A number, grades and a binary label of the same rows. Each is unknown in a fifth of them."""

    def __init__(self, rng, count):
        self.patients = Patients.drawn(rng, count)
        self.worlds = [world(rng, self.patients) for world in (Numbers, Grades, Labels)]
        self.unknown = rng.random((3, len(self.patients.ids))) < 0.2

    def model(self, fitted_on=None, **changes):
        """`changes` are by label."""
        parts = [
            world.model(fitted_on=fitted_on, **changes.get(name, {}))
            for world, name in zip(self.worlds, ("age", "grade", "sick"), strict=True)
        ]
        rows = pd.DataFrame({name: column for part in parts for name, column in part.rows.items()})
        truth = ["y_age", "y_grade", "y_sick"]
        rows[truth] = rows[truth].mask(self.unknown.T)
        calibrators = {name: fitted for part in parts for name, fitted in part.calibrators.items()}
        return ScoredModel(tuple(part.targets[0] for part in parts), rows, calibrators)


class Masks:
    """Dice about 0.9 with a standard deviation of 0.03, and HD95 about 5 mm with one of 2 mm."""

    def __init__(self, rng, count):
        self.patients = Patients.drawn(rng, count)
        self.shared = self.patients.noise()

    def model(self, dice=0.0, hd95=0.0, missing=0.0):
        """The changes in each. A share `missing` of its patients get empty masks."""
        error, empty = self.patients.like(self.shared), self.patients.uniform() < missing
        rows = {
            "patient_id": self.patients.ids,
            "dice": np.where(empty, 0, 0.9 + dice - 0.03 * error),
            "hd95_mm": np.where(empty, np.nan, 4.6 * np.exp(0.4 * error) + hd95),
        }
        return ScoredModel((Target("mask", "masks"),), pd.DataFrame(rows))


def judged(challenger, *comparators, groups=None, look=1, level=None, policy=POLICY):
    titles = dict(zip(("the champion", "the reference"), comparators, strict=False))
    evidence = Evidence(challenger, titles, groups or {}, policy, SENSITIVITY)
    assert not list(unmet_preconditions(evidence))
    return run_checks(evidence, level or alpha_spent_at_look(policy.alpha, look))


def passes(checks, name=""):
    """With a name, that check alone: the others must get no credit for stopping a worse model."""
    return verdict_of(check for check in checks if check.name.startswith(name)) == "passed"


def worse(world, count, name, champion=None, **challenger):
    def trial(rng):
        cohort = world(rng, count)
        return passes(judged(cohort.model(**challenger), cohort.model(**champion or {})), name)

    return trial


def equal(world, count, look=1, **settings):
    def trial(rng):
        cohort = world(rng, count)
        models = [cohort.model(**settings) for _ in range(3)]
        return passes(judged(*models, groups=cohort.patients.groups(), look=look))

    return trial


def overpredicting(count):
    """By the tolerance exactly: its risks are those of a prevalence that the cohort does not have."""

    def trial(rng):
        model = Labels(rng, count).model()
        risk = model.rows["p_sick"]
        risk = risk + (1 - risk) * POLICY.calibration_error * PREVALENCE / (1 - PREVALENCE)
        model = replace(model, rows=model.rows.assign(p_sick=risk))
        return passes(judged(model, model), "Calibration in the large")

    return trial


def weekly(weeks, level=None):
    """Each week brings 200 more patients, and another challenger that is worse by the margin."""

    def trial(rng):
        cohort = Labels(rng, 600 + 200 * weeks)
        champion = cohort.model()
        for week in range(1, weeks + 1):
            models = (cohort.model(AUROC - POLICY.auroc_margin), champion)
            so_far = (
                replace(each, rows=each.rows[cohort.patients.ids < 600 + 200 * week]) for each in models
            )
            if passes(judged(*so_far, look=week, level=level), "AUROC"):
                return True
        return False

    return trial


def renewed(weeks, level=None):
    """A sensitivity at the floor, on new patients each week. The looks' errors then add up."""

    def trial(rng):
        for week in range(1, weeks + 1):
            model = Labels(rng, 1000).model(sensitivity=FLOOR)
            if passes(judged(model, look=week, level=level), "Sensitivity"):
                return True
        return False

    return trial


def three_labels(rng, count):
    return Labels(rng, count, ("a", "b", "c"))


MANY_ROWS, COVERAGE_FLOOR = (2, 6, 14), POLICY.coverage_floor
LOWER = AUROC - POLICY.auroc_margin
WORSE = {
    "AUROC, 200 patients": worse(Labels, 200, "AUROC", auroc=LOWER),
    "AUROC, 2,000 patients": worse(Labels, 2000, "AUROC", auroc=LOWER),
    "AUROC of 0.999, by rare misses, 300": worse(
        Labels, 300, "AUROC", {"auroc": 0.999}, auroc=0.999, missing=0.05 / 0.999
    ),
    "Three labels, 1,000": worse(three_labels, 1000, "Mean AUROC", auroc=LOWER),
    "Three classes, 1,000": worse(Classes, 1000, "Mean AUROC", missing=CLASSES_MISSING),
    "Sensitivity at the floor, 1,000": worse(Labels, 1000, "Sensitivity for sick", sensitivity=FLOOR),
    "Calibration at the tolerance, 1,000": overpredicting(1000),
    "Dice, 300": worse(Masks, 300, "Dice", dice=-POLICY.dice_margin),
    "Dice, by rare empty masks, 150": worse(Masks, 150, "Dice", missing=POLICY.dice_margin / 0.9),
    "HD95, 300": worse(Masks, 300, "HD95", hd95=POLICY.hd95_margin),
}
EQUAL = {
    "One label, 600 patients": equal(Labels, 600, fitted_on=2000),
    "One label, 1,000 patients, developed on 400": equal(Labels, 1000, fitted_on=400),
    "One label, 1,500 patients, look 10": equal(Labels, 1500, look=10, fitted_on=2000),
    "Three labels, 1,000": equal(three_labels, 1000, fitted_on=2000),
    "Three classes, 700": equal(Classes, 700, fitted_on=2000),
    "Masks, 160": equal(Masks, 160),
}
WORSE_NUMBER_OR_GRADES = {
    "MAE, 200": worse(Numbers, 200, "Relative MAE", **WORSE_NUMBERS["times"]),
    "MAE, 2,000": worse(Numbers, 2000, "Relative MAE", **WORSE_NUMBERS["times"]),
    "MAE, by a bias, 1,000": worse(Numbers, 1000, "Relative MAE", **WORSE_NUMBERS["bias"]),
    "MAE, by rare gross errors, 500": worse(Numbers, 500, "Relative MAE", **WORSE_NUMBERS["rare"]),
    "MAE, by errors past the allowance, 500": worse(Numbers, 500, "Relative MAE", **WORSE_NUMBERS["wild"]),
    "MAE, heavy tails, 1,000": worse(partial(Numbers, heavy_tails=True), 1000, "Relative MAE", times=1.1),
    "MAE, 2 to 14 rows, 1,000": worse(partial(Numbers, rows=MANY_ROWS), 1000, "Relative MAE", times=1.1),
    "Coverage at the floor, 1,000": worse(Numbers, 1000, "Interval coverage", coverage=COVERAGE_FLOOR),
    "Kappa, 200": worse(Grades, 200, "Quadratic kappa", **WORSE_GRADES["noise"]),
    "Kappa, 2,000": worse(Grades, 2000, "Quadratic kappa", **WORSE_GRADES["noise"]),
    "Kappa, by rare gross errors, 500": worse(Grades, 500, "Quadratic kappa", **WORSE_GRADES["rare"]),
    "Kappa, 2 to 14 rows, 1,000": worse(
        partial(Grades, rows=MANY_ROWS), 1000, "Quadratic kappa", **WORSE_GRADES["noise"]
    ),
}
EQUAL_NUMBER_OR_GRADES = {
    "A number, 600": equal(Numbers, 600, fitted_on=2000),
    "A number with 2 to 14 rows, 600": equal(partial(Numbers, rows=MANY_ROWS), 600, fitted_on=2000),
    "A number with 2 to 14 rows, 1,200": equal(partial(Numbers, rows=MANY_ROWS), 1200, fitted_on=2000),
    "Grades, 350": equal(Grades, 350, fitted_on=2000),
    "A number, grades and a label, 1,000": equal(Mixed, 1000, fitted_on=2000),
}


def count_passes(trial, trials):
    return sum(trial(np.random.default_rng(seed)) for seed in range(trials))


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    chosen = sys.argv[2] if sys.argv[2:] else ""  # a pattern for the scenarios' names
    looks = {
        "AUROC, any of 12 looks": weekly(12),
        "The same, each look at 5%": weekly(12, level=0.05),
        "Sensitivity, any of 12 looks at new patients": renewed(12),
        "The same on new patients, each look at 5%": renewed(12, level=0.05),
    }
    for title, scenarios in (
        ("Equal", EQUAL | EQUAL_NUMBER_OR_GRADES),
        ("Worse by the margin", WORSE | WORSE_NUMBER_OR_GRADES | looks),
    ):
        for name, trial in scenarios.items():
            if re.search(chosen, name):
                print(f"{title}: {name}: {count_passes(trial, trials) / trials:.1%} pass", flush=True)
