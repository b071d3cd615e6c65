"""Nested cross-validation of feature bags in one process: the search's own code, without Ray Tune."""

from dataclasses import replace

import numpy as np

from chordae.evaluation.discrimination import auroc
from chordae.model.ensemble import Ensemble
from chordae.tasks.binary.scores import BinaryScores
from chordae.training.in_process import train_in_process
from chordae.training.members import Role
from chordae.training.plan import TrainingPlan
from chordae.training.search.optuna_search import Trial, best_trial
from chordae.training.search.outer_folds import last_figures
from chordae_pipelines import lung_mil
from chordae_pipelines.lung_mil.method import LungMethod
from chordae_pipelines.lung_mil.normalisers import NORMALISERS
from support import bags


def where(examinations, kept):
    return replace(examinations, cohort=examinations.cohort.where(kept))


def outer_plans(examinations, recipe):
    fold = examinations.cohort.examinations["fold"]
    return {
        each: TrainingPlan.of(LungMethod, recipe, where(examinations, fold != each), role=Role(each))
        for each in sorted(set(fold))
    }


def aurocs_of_noise(seed, *, patients, folds, trials, epochs):
    """The mean over the outer folds of their test AUROC, and of the figure that won their search."""
    rng, cohort = np.random.default_rng(seed), bags.bag_cohort(patients, folds, seed=seed)
    cohort = replace(cohort, arrays={key: rng.standard_normal((1, 12), np.float32) for key in cohort.arrays})
    table, tried = cohort.cohort.examinations, []
    for number in range(trials):
        model = {"normaliser": str(rng.choice(list(NORMALISERS))), "hidden": int(rng.choice([4, 8, 16]))}
        recipe = bags.recipe(
            model, learning_rate=10 ** rng.uniform(-3, -0.5), epochs=epochs, batch_size=32, seeds=(number,)
        )
        plans = outer_plans(cohort, recipe)
        figures = dict(last_figures(plans, TrainingPlan.of(LungMethod, recipe, cohort), train_in_process))
        tried.append(Trial({"recipe": recipe, "plans": plans}, [], False, figures))
    areas = []
    for fold in range(folds):
        best = best_trial(tried, BinaryScores.goal, BinaryScores.tie_break, fold)
        recipe, plan = best.settings["recipe"], best.settings["plans"][fold]
        members, weights = [member.fold for member in plan.members], bags.trained(plan).weights
        ensemble = Ensemble.of(lung_mil.pipeline, recipe, plan.method.layout, members, weights)
        rows, _ = ensemble.predict(bags.with_table(where(cohort, table["fold"] == fold), fold=np.nan))
        areas.append([auroc(rows["y_sick"], rows["p_sick"]), best.figures(fold)[BinaryScores.goal]])
    return np.mean(areas, axis=0)
