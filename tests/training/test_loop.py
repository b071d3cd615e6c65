import threading
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from chordae.core.errors import InputError
from chordae.model.recipe import Training
from chordae.training.engine import LocalEngine
from chordae.training.in_process import train_in_process
from chordae.training.loop import learning_rate, predict_members, train
from chordae.training.members import epoch_batches, plan_members
from chordae.training.prefetch import prefetched
from chordae.training.state import TrainingState
from support.bags import bag_cohort, problem, trained, with_table


@given(st.integers(3, 6), st.integers(30, 70), st.sampled_from([None, 3]), st.integers(1, 20))
def test_a_member_trains_on_all_but_its_reported_and_stopping_folds(folds, cases, patience, batch_size):
    fold = np.arange(cases) % folds
    members = plan_members(fold, Training(patience=patience))
    batches, _ = epoch_batches(members, 0, batch_size)
    assert sorted(np.concatenate([member.reported for member in members])) == list(range(cases))
    for index, member in enumerate(members):
        assert sorted([*member.training, *member.stopping, *member.reported]) == list(range(cases))
        assert set(batches[:, index].flat) == set(member.training)
        assert bool(len(member.stopping)) == bool(patience)


@pytest.mark.parametrize("patience", [None, 2])
def test_the_reported_folds_labels_change_nothing_in_its_member(patience):
    cohort = bag_cohort()
    table = cohort.cohort.examinations
    flipped = with_table(cohort, sick=table["sick"].where(table["fold"] != 0, 1 - table["sick"]))
    model = {"inputs": "early", "select": 2}
    first, second = (
        trained(problem(each, model, epochs=12, patience=patience)) for each in (cohort, flipped)
    )
    assert all(torch.equal(first.weights[name][0], second.weights[name][0]) for name in first.weights)
    assert not torch.equal(first.scores[1], second.scores[1])


def test_early_stopping_keeps_each_members_best_epoch():
    noise = with_table(bag_cohort(), sick=np.random.default_rng(0).integers(2, size=60).astype(float))
    task = problem(noise, epochs=60, patience=3, learning_rate=0.05)
    last = trained(task)
    network, inputs = task.start()
    network.load_state_dict(last.weights)
    engine = LocalEngine(network, task.settings)
    stopping = predict_members(engine, inputs, [member.stopping for member in task.members], 8)
    reported = predict_members(engine, inputs, [member.reported for member in task.members], 8)
    assert len(last.curves) < 60
    assert [output.loss.mean().item() for output in stopping] == pytest.approx(last.best_loss, abs=1e-6)
    torch.testing.assert_close([output.scores for output in reported], last.scores, atol=1e-6, rtol=0)


def test_accumulation_changes_nothing():
    whole, accumulated = (trained(problem(bag_cohort(), accumulation=steps)) for steps in (1, 4))
    torch.testing.assert_close(accumulated.scores, whole.scores, atol=1e-5, rtol=0)


def test_the_cosine_schedule_is_torchs_after_a_linear_warm_up():
    settings = Training(epochs=12, warmup_epochs=2, learning_rate=0.1)
    optimiser = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], 0.1)
    reference = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 10)
    assert [learning_rate(settings, epoch, 1) for epoch in (0, 1)] == [0.05, 0.1]
    for epoch in range(2, 12):
        assert learning_rate(settings, epoch, 1) == pytest.approx(reference.get_last_lr()[0])
        optimiser.step()
        reference.step()


@given(st.lists(st.integers(0, 20), max_size=30))
def test_the_plateau_schedule_is_torchs(losses):
    settings = Training(schedule="plateau", plateau_patience=3, patience=99, fold_models=1)
    optimiser = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], settings.learning_rate)
    # torch waits for one epoch more than its patience.
    reference = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=2, threshold=0, eps=0)
    progress = TrainingState.at_start({}, 1)
    for epoch, loss in enumerate(losses):
        progress.improved(0, loss, settings)
        reference.step(loss)
        assert learning_rate(settings, epoch, 1, progress.plateaus) == pytest.approx(
            reference.get_last_lr()[0]
        )


def test_a_loss_that_is_not_a_number_stops_training():
    cohort = bag_cohort()
    broken = replace(cohort, arrays={key: array * np.inf for key, array in cohort.arrays.items()})
    with pytest.raises(InputError, match="diverged in epoch 1"):
        next(train_in_process(problem(broken)))


def test_a_long_epoch_stops_soon_after_its_loss_does_not_stay_a_number():
    task, calls = replace(problem(bag_cohort()), turn_steps=1000), count()
    network, inputs = task.start()

    def spoilt(cases, draws):
        batch = inputs(cases, draws)
        return batch | {"features": batch["features"] * (1 if next(calls) < 20 else np.nan)}

    with pytest.raises(InputError, match="diverged in epoch 1"):
        next(train(task, spoilt, LocalEngine(network, task.settings)))
    assert 20 < next(calls) < 40


def test_batches_are_built_ahead_on_another_thread_and_come_in_order():
    built, third = [], threading.Event()

    def inputs(cases):
        built.append(threading.current_thread())
        if len(built) == 3:
            third.set()
        if cases[0] == 4:
            raise InputError("damaged")
        return {"cases": torch.from_numpy(cases)}

    batches = prefetched(inputs, ((np.array([case]),) for case in range(99)), torch.device("cpu"))
    assert next(batches)["cases"].item() == 0
    assert third.wait(60)
    assert [next(batches)["cases"].item() for _ in range(3)] == [1, 2, 3]
    with pytest.raises(InputError, match="damaged"):
        next(batches)
    assert len(built) <= 7
    assert not any(thread.is_alive() for thread in built)


def test_a_fold_model_that_would_see_one_class_is_refused():
    with pytest.raises(InputError, match="fold 0 would train without one of the classes"):
        problem(with_table(bag_cohort(3), fold=[0, 1, 1], sick=[1.0, 0.0, 0.0]))
