"""Clipping, weight decay, rate factors and averaging, against one plain torch model at a time."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.optim.swa_utils import update_bn

from chordae.model.recipe import Training
from chordae.model.separate_members import seeded
from chordae.model.view_averaging import View
from chordae.training.averaging import update_times
from chordae.training.loop import learning_rate
from chordae.training.members import epoch_batches
from chordae.training.optimiser import optimiser_for
from chordae_pipelines.lung_mil.normalisers import BatchNorm
from support.bags import trained
from support.recipe import SLOW_RATE, Mixed, mixed_problem


def trained_alone(plan, member, norm):
    """The averaged network, and how many of its steps were clipped."""
    settings, network = plan.settings, Mixed([member.seed], norm)
    inputs, (linear, normaliser, _) = plan.method.inputs(plan.development), network.members[0]
    groups = [[linear.weight], [network.head.weight], [*normaliser.parameters(), network.head.bias]]
    optimiser = torch.optim.AdamW([{"params": group} for group in groups], weight_decay=settings.weight_decay)
    optimiser.param_groups[2]["weight_decay"] = 0
    history, clipped = [], []
    for epoch in range(settings.epochs):
        for step, cases in enumerate(batches := epoch_batches([member], epoch, settings.batch_size)[0]):
            rate = learning_rate(settings, epoch + step / len(batches), 1 / len(batches))
            for group, factor in zip(optimiser.param_groups, [SLOW_RATE, 1, 1], strict=True):
                group["lr"] = rate * factor
            optimiser.zero_grad()
            network(inputs(cases)).loss.mean().backward()
            clipped.append(nn.utils.clip_grad_norm_(network.parameters(), settings.clip_norm))
            optimiser.step()
            history.append(nn.utils.parameters_to_vector(network.parameters()).detach())
    # A density of 3 t^2 has its mean a quarter before the end.
    shares = torch.linspace(0, 1, len(history) + 1).pow(3).diff()
    nn.utils.vector_to_parameters(shares @ torch.stack(history), network.parameters())
    update_bn(map(inputs, epoch_batches([member], settings.epochs, settings.batch_size)[0]), network)
    return network.eval(), torch.stack(clipped) > settings.clip_norm


@pytest.mark.parametrize(
    ("norm", "accumulation", "limit"), [(nn.BatchNorm1d, 1, 0.6), (nn.LayerNorm, 2, 0.4)]
)
def test_each_member_learns_as_a_plain_torch_model_would_alone(norm, accumulation, limit):
    plan = mixed_problem(norm, accumulation=accumulation, clip_norm=limit, learning_rate=0.05)
    last = trained(plan)
    kept, inputs = plan.start()
    kept.load_state_dict(last.weights)
    assert kept.unvaried.isinf().all()
    for index, member in enumerate(plan.members):
        reference, clipped = trained_alone(plan, member, norm)
        assert 0 < clipped.sum() < len(clipped)
        expected = reference(inputs(member.reported[None])).scores[0]
        torch.testing.assert_close(last.scores[index].float(), expected, atol=1e-5, rtol=0)
        scores = kept.eval()(inputs(np.tile(member.reported, (len(plan.members), 1)))).scores
        torch.testing.assert_close(scores[index], expected, atol=1e-5, rtol=0)


def test_early_stopping_judges_and_keeps_the_average():
    plan = mixed_problem(nn.BatchNorm1d, epochs=8, patience=2, learning_rate=0.3)
    last = trained(plan)
    kept, inputs = plan.start()
    kept.load_state_dict(last.weights)
    losses = kept.eval()(inputs(np.stack([member.stopping for member in plan.members]))).loss
    assert losses.mean(dim=1).tolist() == pytest.approx(last.best_loss, abs=1e-6)


def test_views_leave_training_alone_and_are_averaged_in_the_scores_that_are_kept():
    plan = mixed_problem(views=[View(), View(torch.neg, lambda logits: logits + 1)])
    last, plain = trained(plan), trained(mixed_problem())
    torch.testing.assert_close(last.weights, plain.weights, atol=0, rtol=0)
    assert last.curves[:-1] == plain.curves[:-1]
    kept, inputs = plan.start()
    kept.load_state_dict(last.weights)
    x = inputs(np.stack([member.reported for member in plan.members]))["features"][:, :, 0, :3] - 2
    expected = ((kept.logits(x) + kept.logits(-x) + 1) / 2).sigmoid()
    torch.testing.assert_close(torch.stack(last.scores).float(), expected)


def test_rate_factors_multiply_and_a_stacked_norm_is_spared():
    network = nn.ModuleDict({"stack": BatchNorm(2, 3), "members": seeded(lambda: nn.Linear(3, 1), [0])})
    network.rate_factor, network["members"].rate_factor = 0.5, 0.1
    settings = Training(learning_rate=1, weight_decay=0.1, decay_norms_and_biases=False)
    groups = optimiser_for(network, settings).param_groups
    found = [(len(group["params"]), group["lr"], group["weight_decay"]) for group in groups]
    assert found == [(2, 0.5, 0), (1, 0.05, 0.1), (1, 0.05, 0)]


@given(st.integers(0, 50), st.integers(1, 500))
def test_the_updates_of_the_average_cover_an_epoch_once(epoch, steps):
    times = update_times(epoch, steps)
    starts, ends = zip(*times.values(), strict=True)
    assert (*starts, epoch + 1) == (epoch, *ends)
    assert max(times) == steps - 1
    assert len(times) == min(steps, 8)


@pytest.mark.parametrize(
    "change", [{"clip_norm": 1.0}, {"decay_norms_and_biases": False}, {"weight_averaging": 0.1}]
)
def test_an_added_parameter_is_in_dumps_and_identities_only_when_it_is_changed(change):
    ((name, value),) = change.items()
    stated = Training(**{name: getattr(Training(), name)})
    assert name not in repr(stated) + stated.model_dump_json()
    assert f"{name}={value}" in repr(Training(**change))
    assert Training(**Training(**change).model_dump()) == Training(**change)
