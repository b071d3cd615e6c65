"""Predictions of simulated grades, and how often their intervals cover the population's figures."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import logit
from scipy.stats import norm

from chordae.evaluation.recalibration import RAW
from chordae.evaluation.resampling import Bootstrap
from chordae.tasks.classes.sample import ClassesPair
from chordae.tasks.grades.cuts import at_least, log_probabilities
from chordae.tasks.metrics import Metrics
from chordae.tasks.task import Target

GRADES = ("none", "mild", "moderate", "severe")
NAMES = ("kappa_quadratic", "within_one", "spearman", "balanced_accuracy", "macro_auroc")


@dataclass(frozen=True)
class Population:
    correlation: float = 0.7  # of the severity behind the grade, and the model's view of it
    rows: int = 1  # a patient. They share half of their severity, and half of the model's error
    shares: tuple[float, ...] = (0.35, 0.25, 0.25, 0.15)

    def draw(self, patients, generator):
        """Each row's patient and grade, and two models' calls and probabilities. The second is worse."""
        patient = np.repeat(np.arange(patients, dtype=np.int32), self.rows)

        def normal():
            return (generator.normal(size=patients)[patient] + generator.normal(size=len(patient))) / 2**0.5

        cuts, severity, shared = norm.ppf(np.cumsum(self.shares)[:-1]), normal(), normal()
        models = []
        for r in (self.correlation, 0.9 * self.correlation):
            seen = r * severity + np.sqrt(1 - r**2) * (0.8 * shared + 0.6 * normal())
            scores = np.exp(log_probabilities(2 * seen[:, None] + 2 * logit(at_least(np.array(self.shares)))))
            models.append({"called": np.searchsorted(cuts, seen), "scores": scores})
        return patient, np.searchsorted(cuts, severity), models

    def table(self, patients, seed=0, model=0):
        patient, truth, models = self.draw(patients, np.random.default_rng(seed))
        columns = {
            "patient_id": [f"p{each}" for each in patient],
            "exam_id": [f"e{n}" for n in range(len(truth))],
        }
        columns |= {"y_mr": np.take(GRADES, truth), "call_mr": np.take(GRADES, models[model]["called"])}
        return pd.DataFrame(
            columns | {f"p_mr_{g}": p for g, p in zip(GRADES, models[model]["scores"].T, strict=True)}
        )

    def samples(self, patients, generator):
        patient, truth, models = self.draw(patients, generator)
        metrics = Metrics.of(Target("mr", "grades", GRADES))
        samples = (metrics.together(patient, {"truth": truth, **model}) for model in models)
        compared = [replace(each, compared=True) for each in metrics.metrics if each.name in NAMES]
        return [replace(sample, metrics=compared) for sample in samples]

    def figures(self):
        patients = 300_000 // self.rows
        samples = self.samples(patients, np.random.default_rng(1))
        return [Bootstrap(patients).observed(sample.statistic()) for sample in samples]


def coverage(population, patients, cohorts, resamples=200, seed=0):
    """By metric, the share of cohorts whose interval holds the true value. A missing interval is a miss."""
    (true, worse), hits, generator = population.figures(), [], np.random.default_rng(seed)
    for _ in range(cohorts):
        sample, other = population.samples(patients, generator)
        bootstrap, pair = Bootstrap(patients, resamples), ClassesPair(sample, other)
        found = sample.estimates(
            bootstrap.observed(sample.statistic()), *bootstrap.resampled([sample.statistic()])
        )
        found = {name: (found[RAW, name], true[name]) for name in NAMES}
        for each in pair.contrasts(*bootstrap.resampled([pair])):
            found[f"difference in {each.metric}"] = (each.difference, true[each.metric] - worse[each.metric])
        hits.append(
            {
                name: it.lower <= value <= it.upper
                for name, (it, value) in found.items()
                if np.isfinite(it.value)
            }
        )
    return pd.DataFrame(hits, dtype=float).mean()
