from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import log_loss

from chordae.cohort.cohort import Cohort
from chordae.model.method import Examinations
from chordae.model.recipe import Recipe, Training
from chordae.tasks.data import Data
from chordae.tasks.joint_loss import JointLoss
from chordae.tasks.loss import Loss
from chordae.tasks.task import Target
from chordae.training.in_process import train_in_process
from chordae.training.plan import TrainingPlan
from chordae_pipelines.ecg_shd.method import EcgMethod
from chordae_pipelines.ecg_shd.params import EcgParams


def problem(held_out_scale=1):
    """A sick patient's first lead is raised. A third of the labels are unknown, and fold 0 is held out."""
    rng, number = np.random.default_rng(0), np.arange(96)
    sick, fold, ids = number // 3 % 4 == 0, number % 3, [f"E{each:02}" for each in number]
    scale = np.where(fold == 0, held_out_scale, 1)
    table = pd.DataFrame(
        {"patient_id": ids, "exam_id": ids, "fold": fold, "age": scale * rng.normal(60, 9, 96)}
    )
    table["sick"] = np.where(number >= 64, np.nan, sick)
    waveforms = rng.normal(size=(96, 12, 200)) * scale[:, None, None]
    waveforms[:, 0] += 3 * sick[:, None]
    cohort = Cohort(table, pd.DataFrame({"exam_id": ids[::-1], "sha256": ids[::-1]}))
    examinations = Examinations(
        cohort, dict(zip(ids, np.float32(waveforms), strict=True)), Data(labels=("sick",))
    )
    model = EcgParams(width=4, blocks=(1, 1, 1, 1), dropout=0, tabular=("age",))
    recipe = Recipe(model, Training(epochs=8, learning_rate=0.01, fold_models=1))
    return TrainingPlan.of(EcgMethod, recipe, examinations)


def test_the_loss_is_weighted_cross_entropy_and_an_unknown_label_has_no_gradient():
    logits = torch.tensor([[0.3, 1.0], [-1.2, 2.0], [0.8, -3.0]], requires_grad=True)
    labels = torch.tensor([[1, np.nan], [0, np.nan], [0, np.nan]])
    joint = JointLoss([Loss.of(Target(name, "binary")) for name in "ab"])
    loss = joint(logits, labels, torch.tensor([4.0, 4.0])).sum()
    expected = log_loss([1, 0, 0], logits[:, 0].sigmoid().tolist(), sample_weight=[4, 1, 1], normalize=False)
    assert loss.item() == pytest.approx(expected / 2)
    loss.backward()
    assert logits.grad[:, 0].all()
    assert not logits.grad[:, 1].any()


def test_scalers_and_class_weights_see_the_training_cases_alone():
    plain = problem()
    network, other = plain.start()[0], problem(held_out_scale=100).start()[0]
    torch.testing.assert_close(network.state_dict(), other.state_dict(), rtol=0, atol=0)
    training = plain.development.cohort.examinations.query("fold > 0")
    assert network.members[0].tabular.mean.item() == pytest.approx(training["age"].mean())
    assert plain.method.priors(network)["sick"].prevalence == pytest.approx(training["sick"].mean(), abs=1e-6)


def test_the_shared_trainer_learns_with_unknown_labels():
    *_, last = train_in_process(problem())
    assert last.curves[-1]["development_auroc"] > 0.95


def test_a_number_and_classes_learn_beside_a_finding_which_alone_has_a_prior():
    plain, classes = problem(), ("low", "high")
    table, arrays = plain.development.cohort.examinations, plain.development.arrays
    table["axis"] = pd.Categorical.from_codes(np.arange(96) // 6 % 2, classes)
    for exam, age, axis in zip(table["exam_id"], table["age"], table["axis"].cat.codes, strict=True):
        arrays[exam][1:3] += np.float32([[(age - 60) / 4], [3 * axis]])
    data = Data(labels=("age", "sick", "axis"), tasks={"age": "number"}, classes={"axis": classes})
    model = plain.method.params.model_copy(update={"tabular": ()})
    settings = plain.settings.model_copy(update={"epochs": 20})
    mixed = TrainingPlan.of(EcgMethod, Recipe(model, settings), replace(plain.development, data=data))
    *_, last = train_in_process(mixed)
    assert (last.curves[-1]["development_r2"] > 0.5, last.curves[-1]["development_auroc"] > 0.9) == (
        True,
        True,
    )
    assert list(mixed.method.priors(mixed.start()[0])) == ["sick"]
