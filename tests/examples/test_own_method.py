"""What a user may write: a plain `Method`, and a task that no `Classifier` was written for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.nn import functional as F

from chordae.core.errors import InputError
from chordae.core.parts import Part
from chordae.model.classifier import Classifier
from chordae.model.ensemble import Ensemble
from chordae.model.method import Method, Output
from chordae.model.separate_members import SeparateMembers
from chordae.model.targets import as_matrix
from chordae.tasks.labels import Labels
from chordae.tasks.loss import Loss
from chordae.tasks.scores import Scores
from chordae.tasks.task import TASKS, Target
from chordae.training.plan import TrainingPlan
from support import bags


class Logistic(nn.Linear):
    def forward(self, batch):
        logits = super().forward(batch["x"])
        loss = F.binary_cross_entropy_with_logits(logits, batch["y"], reduction="none").mean(1)
        return Output(probability=logits.sigmoid(), loss=loss)


class Plain(Method):
    """As it was written for 0.1.0."""

    def inputs(self, examinations):
        table = examinations.cohort.examinations
        x = np.stack([examinations.arrays[f"{exam}-0"][0] - 2 for exam in table["exam_id"]])
        y = as_matrix(self.targets(table, examinations.data))
        return lambda cases, draws=None: {"x": torch.tensor(x[cases]), "y": torch.tensor(y[cases])}

    def network(self, seeds):
        return SeparateMembers(lambda: Logistic(12, 1), seeds)

    def describe(self):
        return "Logistic regression on the first recording."


def predictions_of(method, examinations):
    recipe = bags.recipe(epochs=15, learning_rate=0.03)
    plan = TrainingPlan.of(method, recipe, examinations)
    network, state = plan.start()[0], bags.trained(plan)
    network.load_state_dict(state.weights)
    return Ensemble(recipe, [0, 1, 2], plan.method, network.eval()).predict(examinations)[0], state.curves[-1]


def test_a_network_its_batches_and_a_description_are_enough():
    predictions, figures = predictions_of(Plain, bags.bag_cohort())
    assert figures["development_auroc"] > 0.95
    assert roc_auc_score(predictions["y_sick"], predictions["p_sick"]) == pytest.approx(
        figures["development_auroc"]
    )


class Derived(Plain):
    @staticmethod
    def targets(table, data):
        return pd.DataFrame({"well": 1 - table["sick"], "sick": table["sick"]})

    def network(self, seeds):
        return SeparateMembers(lambda: Logistic(12, 2), seeds)


def test_the_outputs_follow_from_targets_alone():
    predictions, _ = predictions_of(Derived, bags.bag_cohort())
    assert (predictions["y_well"] == 1 - predictions["y_sick"]).all()
    for label in ("well", "sick"):
        assert roc_auc_score(predictions[f"y_{label}"], predictions[f"p_{label}"]) > 0.95


def test_a_categorical_target_has_an_output_for_each_class():
    class Graded(Plain):
        @staticmethod
        def targets(table, data):
            return pd.DataFrame({"grade": pd.Categorical(table["sick"].map({0: 3, 1: 1}), [3, 1])})

    assert Graded.predicts(bags.DATA) == (Target("grade", "classes", ("3", "1")),)
    truth = Graded.targets(pd.DataFrame({"sick": [1, 0, np.nan]}), bags.DATA)
    np.testing.assert_array_equal(as_matrix(truth), [[0, 1], [1, 0], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("hook", "function", "message"),
    [
        ("predicts", lambda data: data.targets, r"gives \['well', 'sick'\], but .* \['sick'\]"),
        ("predicts", lambda data: (*data.targets, Target("well", "binary")), r"predicts \['sick', 'well'\]"),
        ("targets", lambda table, data: 2 * table[["sick"]], r"'sick' the values \[0, 1\]"),
    ],
)
def test_targets_that_are_not_the_predicted_ones_are_refused(hook, function, message):
    with pytest.raises(InputError, match=message):
        predictions_of(type("Wrong", (Derived,), {hook: staticmethod(function)}), bags.bag_cohort())


def test_scores_of_another_width_are_refused():
    class Wide(Logistic):
        def forward(self, batch):
            output = super().forward(batch)
            return Output(output.probability.repeat(1, 2), output.loss)

    class Widened(Plain):
        def network(self, seeds):
            return SeparateMembers(lambda: Wide(12, 1), seeds)

    with pytest.raises(InputError, match=r"2 scores a case, but its outputs are \['sick'\]"):
        predictions_of(Widened, bags.bag_cohort())


def test_a_hook_that_is_gone_is_refused_and_not_ignored():
    with pytest.raises(InputError, match=r"Old\.score is never used: `explain`"):
        type("Old", (Plain,), {"score": lambda self: None})


class NumberLoss(Loss):
    def fit(self, truth):
        return [float(np.nanmean(truth)), float(np.nanstd(truth))]

    def scores(self, logits):
        mean, scale = self.constants
        return mean + scale * logits

    def loss(self, logits, truth, positive_weight=None):
        return ((self.scores(logits) - truth) / self.constants[1]).nan_to_num().abs().squeeze(-1)


class NumberScores(Scores):
    prefix, goal, tie_break, goal_title = "estimate_", "closeness", "held_out_loss", "Closeness"

    @classmethod
    def figures(cls, scores, truth):
        return {cls.goal: -float(np.nanmean(abs(scores - truth)))}


class Given(Part):
    def load(self):
        return self.reference


class Mixed(Classifier):
    @staticmethod
    def predicts(data):
        return Target("weight", "number"), *data.targets

    @staticmethod
    def targets(table, data):
        return table[["weight", "sick"]]

    def module(self, outputs):
        class First(nn.Linear):
            def forward(self, arrays, mask):
                return super().forward(arrays[:, 0, 0] - 2)

        return First(12, outputs)

    def describe(self):
        return ""


def test_a_classifier_learns_a_new_task_beside_a_known_one(monkeypatch):
    task = replace(
        TASKS["binary"].load(), labels=Given(Labels), loss=Given(NumberLoss), scores=Given(NumberScores)
    )
    monkeypatch.setitem(TASKS, "number", Given(task))
    examinations = bags.bag_cohort(120)
    first = [examinations.arrays[f"{exam}-0"][0, 5] for exam in examinations.cohort.examinations["exam_id"]]
    predictions, figures = predictions_of(
        Mixed, bags.with_table(examinations, weight=3000 + 500 * np.array(first))
    )
    assert (predictions["estimate_weight"] - predictions["y_weight"]).abs().mean() < 100
    assert figures["development_auroc"] > 0.95
