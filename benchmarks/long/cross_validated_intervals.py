"""Simulates cross-validation with models that really learn, and holds chordae's figures against the truth.

    python benchmarks/long/cross_validated_intervals.py [COHORTS]

The truth is the performance, on new patients, of the model that the same procedure fits to the whole cohort.
"Naive" takes the rows for one held-out set. The two procedures of a comparison are equally good: each sees
its own noisy view of the same features.
"""

import sys
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri
from scipy.stats import qmc, rankdata

from chordae.evaluation.comparison import compare
from chordae.evaluation.cross_validation import CrossValidated
from chordae.evaluation.discrimination import auroc
from chordae.evaluation.folds import Folds, on_one_scale
from chordae.evaluation.resampling import Bootstrap
from chordae.evaluation.sample import Sample
from chordae.tasks.evaluation import EvaluatedModel, LabelledRows
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.metrics import Metrics
from chordae.tasks.predictions import Predictions
from chordae.tasks.task import Target

EPOCHS, RESAMPLES = 30, 400
SHARED = 0.8  # of a feature's variance: between the two views, and between one patient's rows
CASES_FROM, GRADES_FROM = 0.25, np.array([-0.7, 0.2, 1.0])  # on the label's standard normal scale
GRADES = np.array(["a", "b", "c", "d"], object)
TARGETS = (Target("sick", "binary"), Target("size", "number"), Target("grade", "grades", tuple(GRADES)))
# The first of each is also taken naively, and compared between the procedures.
WATCHED = {"sick": ["auroc", "accuracy"], "size": ["mae", "bias", "pearson"], "grade": ["kappa_quadratic"]}
NEW_LABEL, NEW_NOISE = ndtri(qmc.Sobol(2, seed=0).random(4096)).T


@dataclass(frozen=True)
class Design:
    patients: int
    features: int  # the variance of the j-th is 1 / sqrt(j)
    signal: float  # the label's correlation with the best score
    folds: int = 5
    rows: int = 1  # of each patient, each with a label of its own
    selects: bool = True  # whether a validation fold chooses the epoch
    stratified: bool = True


DESIGNS = [
    Design(60, 100, 0),
    Design(60, 100, 0.9),
    Design(60, 5, 0.6),
    Design(200, 100, 0.6),
    Design(200, 5, 0.9),
    Design(150, 30, 0, folds=10, selects=False),
    Design(60, 30, 0.8, rows=4),
    Design(40, 30, 0.8, stratified=False, selects=False),
    Design(300, 30, 0.9, folds=10),
]


class Cohort:
    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        self.design, self.patient = design, np.arange(design.patients, dtype=np.int32).repeat(design.rows)
        self.scale = np.arange(1, design.features + 1) ** -0.25
        self.effect = design.signal * self.scale**2 / np.linalg.norm(self.scale**2)
        own, repeated = rng.normal(size=(2, len(self.patient), 3 * design.features + 1))
        drawn = np.sqrt(SHARED) * own[self.patient] + np.sqrt(1 - SHARED) * repeated
        features, *errors = np.split(drawn[:, 1:], 3, axis=1)
        self.label = features @ self.effect + np.sqrt(1 - design.signal**2) * drawn[:, 0]
        self.views = [self.scale * (np.sqrt(SHARED) * features + np.sqrt(1 - SHARED) * e) for e in errors]
        strata = np.bincount(self.patient, self.label > CASES_FROM) * design.stratified
        self.fold = (rankdata(strata, "ordinal").astype(int) % design.folds)[self.patient]

    def fit(self, view: int, *, logistic: bool) -> tuple[np.ndarray, np.ndarray]:
        """Weights (models, features) and offsets, by gradient descent: each fold's, then the cohort's."""
        x, models = self.views[view], np.arange(self.design.folds + 1)
        y = (self.label > CASES_FROM if logistic else self.label).astype(float)[:, None]
        training, validation = self.fold[:, None] != models, self.fold[:, None] == (models + 1) % models[-1]
        shares = np.hstack([training, training & ~validation])  # the second half only choose the epoch
        shares = shares / shares.sum(axis=0)
        centre, mean = x.T @ shares, (y * shares).sum(axis=0)
        start, link, rate = (logit(mean), expit, 0.8) if logistic else (mean, np.asarray, 0.2)
        weights, residual, path, losses = np.zeros_like(centre), mean - y, [], []
        for _ in range(EPOCHS):
            weights = weights - rate * (x.T @ (residual * shares) - centre * (residual * shares).sum(axis=0))
            offsets = start - (centre * weights).sum(axis=0)
            residual = link(x @ weights + offsets) - y
            path.append((weights, offsets))
            losses.append((residual[:, len(models) :] ** 2 * validation).sum(axis=0))
        epochs = np.argmin(losses, axis=0) if self.design.selects else -1
        return tuple(np.array(each)[epochs, ..., models] for each in zip(*path, strict=True))

    def out_of_fold(self, view: int, weights: np.ndarray) -> np.ndarray:
        return (self.views[view] * weights[self.fold]).sum(axis=1)

    def spread(self, weights: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self.scale * weights, axis=-1)

    def on_new_patients(self, weights: np.ndarray) -> np.ndarray:
        """One model's standardised scores of the patients whose labels are NEW_LABEL."""
        r = np.sqrt(SHARED) * (self.scale * weights) @ self.effect / self.spread(weights)
        return r * NEW_LABEL + np.sqrt(1 - r**2) * NEW_NOISE

    def study(self, view: int) -> tuple[list[LabelledRows], dict[str, float]]:
        """Each target's cross-validated predictions, and the true figures of the whole cohort's models."""
        (logistic, intercepts), (linear, offsets) = (self.fit(view, logistic=each) for each in (True, False))
        log_odds, estimate = self.out_of_fold(view, logistic), self.out_of_fold(view, linear)
        standardised = estimate / self.spread(linear)[self.fold]
        chances = -np.diff(expit(2 * (standardised[:, None] - [-np.inf, *GRADES_FROM, np.inf])), axis=1)
        columns = {
            "patient_id": self.patient,
            "fold": self.fold,
            "split": "test",
            "variant": "main",
            "y_sick": self.label > CASES_FROM,
            "p_sick": expit(log_odds + intercepts[self.fold]),
            "call_sick": log_odds > 0,
            "y_size": self.label,
            "estimate_size": estimate + offsets[self.fold],
            "y_grade": GRADES[np.digitize(self.label, GRADES_FROM)],
            "call_grade": GRADES[np.digitize(standardised, GRADES_FROM)],
            **{f"p_grade_{name}": chance for name, chance in zip(GRADES, chances.T, strict=True)},
        }
        model = EvaluatedModel(
            Predictions(pd.DataFrame(columns), TARGETS), EvaluationOptions(), "main", "test"
        )
        score, size = self.on_new_patients(logistic[-1]), self.on_new_patients(linear[-1])
        error = offsets[-1] + self.spread(linear[-1]) * size - NEW_LABEL
        grade, called = np.digitize(NEW_LABEL, GRADES_FROM), np.digitize(size, GRADES_FROM)
        by_chance = grade.var() + called.var() + (grade.mean() - called.mean()) ** 2
        return [LabelledRows(model, target, model.rows, self.patient) for target in TARGETS], {
            "auroc": auroc(NEW_LABEL > CASES_FROM, score),
            "accuracy": np.mean((NEW_LABEL > CASES_FROM) == (score > 0)),
            "mae": np.abs(error).mean(),
            "bias": error.mean(),
            "pearson": np.corrcoef(NEW_LABEL, size)[0, 1],
            "kappa_quadratic": 1 - np.mean((grade - called) ** 2) / by_chance,
        }


def only(sample: Sample, names: list[str]) -> Sample:
    """A binary label's estimates need the last three."""
    kept = {*names, "prevalence", "auprc", "auroc_delong", "auprc_normalised"}
    return replace(sample, metrics=[each for each in sample.metrics if each.name in kept])


def records(cohort: Cohort, methods: tuple[str, ...]) -> Iterator[dict[str, object]]:
    """Each metric's interval and truth, and the p-value of its comparison."""
    (ours, truth), (theirs, _) = cohort.study(0), cohort.study(1)
    bootstrap, folds = Bootstrap(cohort.design.patients, RESAMPLES), Folds.of(cohort.fold, cohort.patient)
    for a, b in zip(ours, theirs, strict=True):
        metrics, names = Metrics.of(a.target), WATCHED[a.target.name]
        sample, pair = metrics.samples(a)[0], metrics.pairs(a, b)[0]
        pair = replace(pair, a=only(pair.a, names[:1]), b=only(pair.b, names[:1]))
        for method in methods:
            naive = method == "naive"
            judged = only(sample, names[:1]) if naive else CrossValidated(only(sample, names), folds)
            statistic = judged.statistic()
            found = judged.estimates(bootstrap.observed(statistic), *bootstrap.resampled([statistic]))
            test = compare(
                [pair if naive else replace(pair, folds=(folds, folds))], [], RESAMPLES, 0
            ).contrasts[0]
            for name in names[:1] if naive else names:
                p = test.p if name == test.metric else np.nan
                yield vars(found["none", name]) | {
                    "method": method,
                    "metric": name,
                    "truth": truth[name],
                    "p": p,
                }


def cohorts_of(design: Design, count: int) -> Iterator[Cohort]:
    rng = np.random.default_rng([round(100 * each) for each in astuple(design)])
    return (Cohort(design, rng) for _ in range(count))


def simulate(design: Design, count: int, methods: tuple[str, ...] = ("chordae", "naive")) -> pd.DataFrame:
    found = pd.DataFrame(each for cohort in cohorts_of(design, count) for each in records(cohort, methods))
    covers = found["truth"].between(found["lower"], found["upper"])
    rejects = (found["p"] < 0.05).astype(float).where(found["p"].notna())
    return found.assign(covers=covers, rejects=rejects, error=found["value"] - found["truth"])


def pooling_errors(cohort: Cohort) -> Iterator[dict[str, object]]:
    """Each way of pooling an AUROC, less the mean true one of the folds' models. The subgroup is a third."""
    weights, offsets = cohort.fit(0, logistic=True)
    truth = np.mean([auroc(NEW_LABEL > CASES_FROM, cohort.on_new_patients(each)) for each in weights[:-1]])
    scores, folds = (
        cohort.out_of_fold(0, weights) + offsets[cohort.fold],
        Folds.of(cohort.fold, cohort.patient),
    )
    for group, rows in (("all", slice(None)), ("subgroup", cohort.views[0][:, -1] > 0.43 * cohort.scale[-1])):
        y, score, fold = cohort.label[rows] > CASES_FROM, scores[rows], cohort.fold[rows]
        same_fold, above = fold[:, None] == fold, score[:, None] > score
        if (pairs := np.outer(y, ~y) & same_fold).any():
            found = {
                "raw scores": auroc(y, score),
                "plain ranks": auroc(y, ((above & same_fold).sum(axis=1) + 0.5) / same_fold.sum(axis=1)),
                "pairs": above[pairs].mean(),
                "chordae": auroc(*on_one_scale(y, score, cohort.patient[rows], folds)[:2]),
            }
            yield {"group": group} | {name: value - truth for name, value in found.items()}


def main(count: int) -> None:
    for design in (Design(60, 30, signal, stratified=by) for signal in (0, 0.9) for by in (True, False)):
        errors = pd.DataFrame(
            each for cohort in cohorts_of(design, 2 * count) for each in pooling_errors(cohort)
        )
        print(design, errors.groupby("group").mean().round(3), sep="\n", flush=True)
    for design in DESIGNS:
        found = simulate(design, count).groupby(["method", "metric"])[["truth", "error", "covers", "rejects"]]
        print(design, found.mean().round(3), sep="\n", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
