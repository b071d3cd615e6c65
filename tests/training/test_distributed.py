import os
import signal
from dataclasses import replace

import pytest
import torch

from chordae.core.errors import ClusterError, InputError
from chordae.training.distributed import epochs_in, finished_training, train_on_ray
from chordae.training.resumption import delete_run
from chordae_pipelines.lung_mil.method import LungMethod
from support.bags import bag_cohort, problem, trained

pytestmark = [pytest.mark.study, pytest.mark.slow, pytest.mark.usefixtures("ray_cluster")]


def trained_on_ray(plan, folder, advance):
    train_on_ray({folder: plan}, advance)
    return finished_training(folder)


def assert_same_training(actual, expected, tolerance=2e-5):
    torch.testing.assert_close(actual.weights, expected.weights, atol=tolerance, rtol=0)
    torch.testing.assert_close(actual.scores, expected.scores, atol=tolerance, rtol=0)
    assert actual.best_loss == pytest.approx(expected.best_loss, abs=tolerance)
    assert actual.curves == [pytest.approx(epoch, abs=tolerance) for epoch in expected.curves]


@pytest.mark.parametrize(
    ("zero_stage", "accumulation", "offload"), [(0, 1, "none"), (2, 2, "optimiser"), (3, 1, "all")]
)
def test_two_deepspeed_workers_match_one_process(zero_stage, accumulation, offload, tmp_path):
    """Folds of 21 cases: a held-out case that counted twice would move the loss that stops training."""
    cohort, model = bag_cohort(patients=63), {"normaliser": "batch_norm", "inputs": "early"}
    model |= {"penalty": 0.5, "balanced": True}
    shared = {"patience": 2, "accumulation": accumulation}
    task = problem(cohort, model, workers=2, zero_stage=zero_stage, offload=offload, **shared)
    epochs = []
    train_on_ray(
        {tmp_path / "before": task, tmp_path / "run": task}, epochs.append
    )  # one engine after another
    result = finished_training(tmp_path / "run")
    assert [len(scores) for scores in result.scores] == [21, 21, 21]
    assert sum(epochs) == 2 * len(result.curves)
    assert_same_training(result, trained(problem(cohort, model, **shared)))


def test_bf16_is_close_to_fp32_and_not_the_same(tmp_path):
    lowered = trained_on_ray(problem(bag_cohort(), precision="bf16"), tmp_path / "run", print)
    difference = (torch.cat(lowered.scores) - torch.cat(trained(problem(bag_cohort())).scores)).abs().max()
    assert 1e-5 < difference < 0.05


def test_a_killed_worker_repeats_one_epoch_and_a_finished_training_none(tmp_path):
    """The worker dies in the second of two trainings that share its launch."""
    task, log = problem(bag_cohort(), epochs=5, patience=4, schedule="cosine"), tmp_path / "steps"

    class DiesOnce(LungMethod):
        def inputs(self, examinations):
            inputs = super().inputs(examinations)

            def counted(cases, draws=None):
                if draws is not None:
                    with log.open("a") as file:
                        file.write("x")
                    if log.stat().st_size == 3 + 8:  # in the second's third epoch, of three steps each
                        os._exit(1)
                return inputs(cases, draws)

            return counted

        def adapt(self, network, member, inputs, examinations, cases):
            super().adapt(network, member, super().inputs(examinations), examinations, cases)

    fragile = replace(task, method=DiesOnce(task.method.params, task.method.layout))
    first = problem(bag_cohort(seed=1), epochs=1, patience=4)
    train_on_ray(
        {tmp_path / "first": replace(first, method=fragile.method), tmp_path / "run": fragile}, print
    )
    assert_same_training(finished_training(tmp_path / "first"), trained(first))
    assert_same_training(result := finished_training(tmp_path / "run"), trained(task))
    assert_same_training(trained_on_ray(fragile, tmp_path / "run", print), result, tolerance=0)
    assert log.stat().st_size == 3 + 5 * 3 + 2
    delete_run(tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_members_in_turn_match_one_process_and_a_killed_worker_repeats_no_member(tmp_path):
    shared, log = {"epochs": 2, "patience": 4}, tmp_path / "started"

    class DiesOnce(LungMethod):
        def network(self, seeds):
            if torch.distributed.get_rank() == 0:
                with log.open("a") as file:
                    file.write(str(len(seeds)))
                if log.read_text() == "11":
                    os._exit(1)
            return super().network(seeds)

    task, epochs = problem(bag_cohort(), workers=2, zero_stage=3, in_turn=True, **shared), []
    fragile = replace(task, method=DiesOnce(task.method.params, task.method.layout))
    result = trained_on_ray(fragile, tmp_path / "run", epochs.append)
    assert_same_training(result, trained(problem(bag_cohort(), **shared)))
    assert (log.read_text(), sum(epochs)) == ("1111", epochs_in([task]))


def test_more_workers_than_ray_has_is_an_error_and_not_a_wait(tmp_path, monkeypatch):
    monkeypatch.setenv("CHORDAE_DEVICE", "auto")
    with pytest.raises(InputError, match=r"train\.workers.*needs 4096 x 1 CPU"):
        trained_on_ray(problem(bag_cohort(), workers=4096, batch_size=4096), tmp_path / "run", print)
    with pytest.raises(InputError, match=r"needs 1 x \d+ CPU and 1 GPU, and the cluster has room for 0"):
        trained_on_ray(problem(bag_cohort(), threads=4096, gpus=1), tmp_path / "run", print)


def test_an_autoscalers_nodes_are_awaited_and_not_for_ever(tmp_path, monkeypatch, request):
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a scheduler's background
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    monkeypatch.setenv("CHORDAE_AUTOSCALE", "2 x CPU=4096,GPU=0,GB=48")
    monkeypatch.setattr("chordae.cluster.capacity.AUTOSCALER_GRACE", 15)
    with pytest.raises(InputError, match="has room for 2"):
        trained_on_ray(problem(bag_cohort(), threads=4096, workers=4), tmp_path / "run", print)
    with pytest.raises(ClusterError, match="the autoscaler found too few nodes"):
        trained_on_ray(problem(bag_cohort(), threads=4096, workers=2), tmp_path / "run", print)
