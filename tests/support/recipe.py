"""A tiny ensemble with stacked and separate tensors, for the loop's whole recipe."""

from dataclasses import replace

import torch
from torch import nn

from chordae.model.method import Output
from chordae.model.separate_members import seeded
from chordae.model.view_averaging import ViewAveraging
from chordae_pipelines.lung_mil.instances import StackedLinear
from chordae_pipelines.lung_mil.method import LungMethod
from support.bags import bag_cohort, problem

RECIPE = {"weight_decay": 0.5, "decay_norms_and_biases": False, "clip_norm": 0.2, "weight_averaging": 0.25}
SLOW_RATE = 0.25


class Mixed(nn.Module):
    def __init__(self, seeds, norm, views=()):
        super().__init__()
        self.members = seeded(lambda: nn.Sequential(nn.Linear(3, 5, bias=False), norm(5), nn.Tanh()), seeds)
        self.head = StackedLinear([torch.Generator().manual_seed(seed) for seed in seeds], 5, 1)
        self.views = ViewAveraging(views)
        self.unvaried = nn.Buffer(torch.full((len(seeds),), torch.inf))  # as a Scaler may hold
        for member in self.members:
            member[0].rate_factor = SLOW_RATE

    def logits(self, x):
        return self.head(torch.stack([member(own) for member, own in zip(self.members, x, strict=True)]))

    def forward(self, batch):
        logits = self.views(self.logits, batch["features"][:, :, 0, :3] - 2)
        loss = nn.functional.binary_cross_entropy_with_logits(logits, batch["labels"], reduction="none")
        return Output(logits.detach().sigmoid(), loss[..., 0])


def mixed_problem(norm=nn.LayerNorm, views=(), **train):
    class MixedMethod(LungMethod):
        def network(self, seeds):
            return Mixed(seeds, norm, views)

        def adapt(self, *_):
            pass

    plan = problem(bag_cohort(), **RECIPE | train)
    return replace(plan, method=MixedMethod(plan.method.params, plan.method.layout))
