"""Simulated ensembles, pooled and calibrated by chordae's code. Run this file for the figures in the docs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from chordae.evaluation.logistic import fit_logistic
from chordae.tasks.binary.operating_point import fit_operating_point
from chordae.tasks.outputs import pool_members
from chordae.tasks.scores import Scores
from chordae.tasks.task import Target

BINARY = Target("sick", "binary")
CONTROLS_A_CASE = 3
SIZES, NOISES = (10, 20, 50, 200), (0.3, 1.0, 2.0)


@dataclass(frozen=True)
class World:
    """A member's log odds are twice the sum of the patient's own score and an error of its own."""

    members: int
    noise: float  # the error's standard deviation, where that of the patients' own scores is 1
    separation: float = 2.0
    hidden: float = 0.0  # the share of cases that look like controls
    held_out: int = 1  # the folds that each member does not train on: two, with early stopping

    def draw(self, rng, cases, controls, trained=None):
        """Labels, and probabilities (members, patients, 1). Members are surer of those they trained on."""
        y = np.arange(cases + controls) < cases
        shows = y & (rng.random(len(y)) >= self.hidden)
        scores = rng.normal(self.separation * (shows - 0.5)) + rng.normal(
            0, self.noise, (self.members, len(y))
        )
        if trained is not None:
            scores += trained * np.where(y, 1, -1)
        return y, expit(2 * scores)[..., None]

    def developed(self, rng, cases, sensitivity=0.9):
        """The operating point, and the one that takes the out-of-fold scores for the ensemble's."""
        patients = np.arange(cases * (1 + CONTROLS_A_CASE))
        fold = patients % self.members
        trained = (fold - np.arange(self.members)[:, None]) % self.members >= self.held_out
        y, members = self.draw(rng, cases, cases * CONTROLS_A_CASE, trained)
        out_of_fold = members[fold, patients, 0]
        noise = None
        if self.members > 1:
            noise = Scores.of(BINARY).member_noise(members, np.arange(self.members), trained)[:, 0]
        yield fit_operating_point(y, out_of_fold, sensitivity, noise=noise)
        yield fit_operating_point(y, out_of_fold, sensitivity)

    def pooled(self, members):
        return pool_members([BINARY], members, np.full(members.shape[:2], 1 / self.members))[:, 0]

    def sensitivity(self, cases, target=0.9, cohorts=200):
        """The mean over seeded cohorts, on 50,000 new cases."""
        new = self.pooled(self.draw(np.random.default_rng(0), 50_000, 0)[1])
        points = (
            next(self.developed(np.random.default_rng([cases, each]), cases, target))
            for each in range(cohorts)
        )
        return np.mean([point.decide(new).mean() for point in points])

    def slopes(self, cases, cohorts):
        """Medians on new patients: the ensemble's, a member's, and that of the mean probability."""
        y, members = self.draw(np.random.default_rng(0), 5000, 5000 * CONTROLS_A_CASE)
        scores = (self.pooled(members), members[0, :, 0], members[..., 0].mean(axis=0))
        found = []
        for each in range(cohorts):
            point, plain = self.developed(np.random.default_rng([cases, each]), cases)
            found.append(
                [
                    fit_logistic(y, own.log_odds(raw))[1]
                    for own, raw in zip((point, plain, plain), scores, strict=True)
                ]
            )
        return np.median(found, axis=0)


if __name__ == "__main__":
    for world in (World(1, 1.0), *(World(5, noise) for noise in NOISES)):
        print(world, "sensitivity", *(f"{cases} cases: {world.sensitivity(cases):.3f}" for cases in SIZES))
        print("  slopes with 200 cases (ensemble, member, mean probability)", world.slopes(200, 50).round(2))
