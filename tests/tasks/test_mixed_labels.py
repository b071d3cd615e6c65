"""Labels of several kinds in one model: none drowns another, and their order decides nothing."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import r2_score, roc_auc_score
from torch import nn

from chordae.cohort.split_params import Split
from chordae.cohort.splitting import extend_ledger
from chordae.model.classifier import Classifier
from chordae.model.method import Examinations
from chordae.study.reports.overfitting import overfitting_warnings
from chordae.tables.table import Table
from chordae.tasks.data import Data
from chordae.tasks.manifest import strata_of, typed_labels
from chordae.tasks.outputs import search_metrics, truth_matrix
from chordae.tasks.search_goal import search_goal, task_goals
from chordae.tasks.task import Target
from chordae.tasks.unknown_labels import declare_unknown_labels
from chordae.training.plan import TrainingPlan
from support import bags

AGE, SICK = Target("age", "number"), Target("sick", "binary")


class Linear(Classifier):
    def module(self, outputs):
        class First(nn.Linear):
            def forward(self, arrays, mask):
                return super().forward(arrays[:, 0, 0] - 2)

        return First(12, outputs)

    def describe(self):
        return ""


def plan(labels=("weight", "sick", "grade", "kind"), **train):
    """Each label follows a feature of its own. A weight in grams is known for one patient in four."""
    cohort = bags.bag_cohort(240)
    first = np.stack([cohort.arrays[f"{exam}-0"][0] for exam in cohort.cohort.examinations["exam_id"]])
    classes = {"grade": ("none", "mild", "severe"), "kind": ("a", "b")}
    cohort = bags.with_table(
        cohort,
        weight=np.where(np.arange(240) % 4, np.nan, 3000 + 500 * first[:, 5]),
        grade=pd.Categorical.from_codes(np.digitize(first[:, 6], [1.5, 2.5]), classes["grade"]),
        kind=pd.Categorical.from_codes((first[:, 7] > 2).astype(int), classes["kind"]),
    )
    tasks = {"weight": "number", "grade": "grades"}
    data = Data(
        labels=labels,
        tasks={label: tasks[label] for label in labels if label in tasks},
        classes={label: classes[label] for label in labels if label in classes},
    )
    return TrainingPlan.of(Linear, bags.recipe(**train), Examinations(cohort.cohort, cohort.arrays, data))


def test_a_classifier_learns_every_kind_at_once_with_early_stopping():
    figures = bags.trained(plan(epochs=20, learning_rate=0.05, batch_size=20, patience=5)).curves[-1]
    assert figures["development_shortfall"] < 0.3, "of the weakest task"


def test_each_label_starts_with_the_same_loss_whatever_its_unit_and_however_seldom_it_is_known():
    mixed = plan()
    joint, truth = mixed.method.joint_loss, torch.tensor(mixed.truth)
    for kept in ([0], [1], [2, 3, 4], [5, 6]):
        alone = torch.full_like(truth, np.nan)
        alone[:, kept] = truth[:, kept]
        assert joint(torch.zeros(len(truth), joint.width), alone).mean().item() == pytest.approx(1 / 4)


def test_labels_with_one_goal_keep_their_plain_mean_and_that_goal():
    alike = plan(("sick", "kind"))
    loss = alike.method.joint_loss(torch.zeros(240, 3), torch.tensor(alike.truth))
    assert loss.mean().item() == pytest.approx(np.log(2))
    assert search_goal(alike.method.predicted).name == "development_auroc"


def test_the_goal_is_the_mean_skill_in_any_order():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({"age": rng.normal(60, 15, 80), "sick": rng.random(80) < 0.3}).astype(float)
    scores = truth + rng.normal(0, [12, 0.8], (80, 2))
    truth.loc[:9, "age"] = np.nan
    skills = [
        r2_score(truth["age"][10:], scores["age"][10:]),
        2 * roc_auc_score(truth["sick"], scores["sick"]) - 1,
    ]
    for targets in permutations([AGE, SICK]):
        names, goal = [each.name for each in targets], search_goal(targets)
        figures = search_metrics(targets, scores[names].to_numpy(), truth_matrix(targets, truth))
        assert figures[goal.name] == pytest.approx(np.mean(skills), abs=1e-6)
        assert figures[goal.tie_break] == pytest.approx(1 - min(skills), abs=1e-6)


def test_one_label_that_overfits_is_said_though_another_improves():
    curves = pd.DataFrame(
        {
            "epoch": range(1, 6),
            "development_r2": [0.5, 0.4, 0.3, 0.3, 0.2],
            "development_auroc": [0.6, 0.7, 0.8, 0.9, 0.9],
            "held_out_loss": 1.0,
        }
    )
    goals = {goal.name: goal.title for goal in task_goals([SICK, AGE])}
    (warning,) = overfitting_warnings("main", curves.to_dict("records"), goals)
    assert "development R² is 0.200" in warning


def test_a_common_finding_stays_in_proportion_beside_a_number_in_any_order():
    rng = np.random.default_rng(0)
    ids = [f"P{each}" for each in range(200)]
    rows = pd.DataFrame({"patient_id": ids, "exam_id": ids, "sha256": ids, "split": None})
    rows = rows.assign(age=rng.normal(60, 15, 200), sick=(np.arange(200) < 90).astype(float))
    ledgers = []
    for labels in permutations(["age", "sick"]):
        strata = strata_of(rows, Data(labels=labels, tasks={"age": "number"}))
        ledgers.append(extend_ledger(None, rows.assign(**strata), list(strata), Split(test_share=0.2)))
    assert ledgers[0] == ledgers[1]
    assert rows["sick"][rows["patient_id"].map(ledgers[0].splits) == "test"].sum() == 18


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (["age", "sick"], ["age in 2 recordings and sick in 1 recording", "so only scored: row 3"]),
        (["age"], []),  # validation refuses it, by row
        (["other", "whole"], []),
    ],
)
def test_empty_cells_are_unknown_among_several_labels(labels, said):
    cells = {"age": [None, None, "50"], "sick": ["1", None, "0"], "other": list("010"), "whole": list("110")}
    table, section = Table(Path("manifest.csv"), pd.DataFrame(cells, [2, 3, 4], dtype="str")), {}
    data = Data(labels=labels, tasks={"age": "number"} if "age" in labels else {})
    lines = list(declare_unknown_labels(section, typed_labels(table, data), data))
    assert [each in line for each, line in zip(said, lines, strict=True)] == [True] * len(said)
    assert section == ({"unknown_labels": True} if said else {})
