import os
from dataclasses import replace

import pytest
import ray
import torch

from chordae.errors import InputError
from chordae.training.distributed import train_on_ray
from chordae_pipelines.lung_mil.method import LungMethod
from support.bags import bag_cohort, problem, trained

pytestmark = [pytest.mark.study, pytest.mark.usefixtures("ray_cluster")]


def assert_same_training(actual, expected, tolerance=2e-5):
    torch.testing.assert_close(actual.weights, expected.weights, atol=tolerance, rtol=0)
    torch.testing.assert_close(actual.scores, expected.scores, atol=tolerance, rtol=0)
    assert actual.best_loss == pytest.approx(expected.best_loss, abs=tolerance)
    assert actual.curves == [pytest.approx(epoch, abs=tolerance) for epoch in expected.curves]


@pytest.mark.parametrize(("zero_stage", "accumulation"), [(0, 1), (2, 2), (3, 1)])
def test_two_deepspeed_workers_match_one_process(zero_stage, accumulation, tmp_path):
    """Folds of 21 cases: a held-out case that counted twice would move the loss that stops training."""
    cohort, model = bag_cohort(patients=63), {"normaliser": "batch_norm", "inputs": "early"}
    shared = {"patience": 2, "accumulation": accumulation, "checkpoint_every": 9}
    task = problem(cohort, model, workers=2, zero_stage=zero_stage, **shared)
    epochs = []
    result = train_on_ray(task, tmp_path / "run", epochs.append)
    assert [len(scores) for scores in result.scores] == [21, 21, 21]
    assert sum(epochs) == len(result.curves)
    assert_same_training(result, trained(problem(cohort, model, **shared)))


def test_bf16_is_close_to_fp32_and_not_the_same(tmp_path):
    lowered = train_on_ray(
        problem(bag_cohort(), precision="bf16", checkpoint_every=9), tmp_path / "run", print
    )
    difference = (torch.cat(lowered.scores) - torch.cat(trained(problem(bag_cohort())).scores)).abs().max()
    assert 1e-5 < difference < 0.05


def test_a_killed_training_resumes_from_its_checkpoint(tmp_path):
    task, marker = problem(bag_cohort(), epochs=5, patience=4), tmp_path / "died"

    class DiesOnce(LungMethod):
        def inputs(self, examinations):
            inputs, steps = super().inputs(examinations), []

            def counted(cases, draws=None):
                steps.extend([] if draws is None else [draws])
                if len(steps) == 8 and not marker.exists():  # in the third epoch, of three steps each
                    marker.touch()
                    os._exit(1)
                return inputs(cases, draws)

            return counted

    fragile = replace(task, method=DiesOnce(task.method.params, task.method.layout))
    with pytest.raises(ray.train.TrainingFailedError):
        train_on_ray(fragile, tmp_path / "run", print)
    epochs = []
    result = train_on_ray(fragile, tmp_path / "run", epochs.append)
    assert epochs == [3, 1, 1]
    assert_same_training(result, trained(task))


def test_more_workers_than_ray_has_is_an_error_and_not_a_wait(tmp_path):
    with pytest.raises(InputError, match=r"train\.workers.*needs 4096 "):
        train_on_ray(problem(bag_cohort(), workers=4096, batch_size=4096), tmp_path / "run", print)
