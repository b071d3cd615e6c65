"""Compares heads for grades, and rules for calling a grade, on small simulated cohorts.

python benchmarks/ordinal_heads.py
"""

from dataclasses import replace

import numpy as np
import torch
from scipy.stats import norm
from sklearn.metrics import cohen_kappa_score
from torch.nn import functional as F

from chordae.tasks.grades.calibrator import fit_grade_calibrator
from chordae.tasks.grades.cuts import expected_grade
from chordae.tasks.grades.loss import GradesLoss
from chordae.tasks.loss import Loss
from chordae.tasks.task import Target

SHARES = (0.4, 0.25, 0.25, 0.1)
GRADES = tuple("0123")
COHORTS, FEATURES, PATIENTS = 100, 20, 60


class LearntCuts(GradesLoss):
    """Its offsets are three more weights, as in CORAL."""

    def _cut_logits(self, logits):
        return (
            logits
            - F.pad(F.softplus(self.constants[0][..., 1:]), (1, 0)).cumsum(-1)
            + self.constants[0][..., :1]
        )


def cohorts(patients, correlation, generator):
    x = generator.normal(size=(COHORTS, patients, FEATURES))
    latent = correlation * x.mean(-1) * FEATURES**0.5 + generator.normal(
        0, (1 - correlation**2) ** 0.5, x.shape[:2]
    )
    return torch.tensor(x), np.searchsorted(norm.ppf(np.cumsum(SHARES)[:-1]), latent)


def trained(head, x, grades, penalty):
    """A linear model for each cohort."""
    truth = F.one_hot(torch.tensor(grades), len(GRADES)).double()
    loss = Loss.of(Target("grade", "classes" if head == "softmax" else "grades", GRADES))
    weights, bias, cuts = (
        torch.zeros(COHORTS, rows, width, dtype=torch.float64, requires_grad=True)
        for rows, width in ((FEATURES, loss.width), (1, loss.width), (1, len(GRADES) - 1))
    )
    loss = replace(loss, constants=loss.fit(np.array([SHARES]) * PATIENTS))
    loss = LearntCuts(loss.target, [cuts]) if head == "learnt cuts" else loss
    optimiser = torch.optim.Adam([weights, bias, cuts], 0.05)
    for _ in range(150):
        optimiser.zero_grad()
        (loss.loss(x @ weights + bias, truth).mean(1).sum() + penalty * weights.square().sum()).backward()
        optimiser.step()
    return lambda new: loss.scores(new @ weights + bias).detach().numpy()


def kappas(head, correlation, penalty):
    generator = np.random.default_rng(0)
    training, (x_fit, y_fit), (x, y) = (
        cohorts(n, correlation, generator) for n in (PATIENTS, PATIENTS, 1000)
    )
    model, found = trained(head, *training, penalty), []
    for fit_truth, fit_raw, truth, raw in zip(y_fit, model(x_fit), y, model(x), strict=True):
        fitted = fit_grade_calibrator(GRADES, fit_truth, fit_raw, np.zeros(PATIENTS))
        risks = np.exp(fitted.log_risk(raw))
        calls = (risks.argmax(1), expected_grade(risks).round(), fitted.decide(raw))
        found.append([cohen_kappa_score(truth, each, labels=range(4), weights="quadratic") for each in calls])
    return np.mean(found, axis=0)


if __name__ == "__main__":
    print("correlation, head: mean kappa of the likeliest grade, the nearest grade, and chordae's calls")
    for correlation in (0.5, 0.8):
        for head in ("softmax", "learnt cuts", "fixed cuts"):
            best = np.max([kappas(head, correlation, penalty) for penalty in (0.01, 0.1, 1)], axis=0)
            print(f"{correlation}, {head}: {best.round(3)}", flush=True)
