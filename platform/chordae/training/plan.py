"""A recipe bound to the development examinations: all that a launcher needs to train it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from chordae.model.method import Examinations, Inputs, Method, with_targets
from chordae.model.pooling import LOG_ODDS, POOLING
from chordae.model.recipe import Recipe, Training
from chordae.model.targets import as_matrix
from chordae.training.members import Member, plan_members


@dataclass(frozen=True)
class Problem:
    method: Method
    development: Examinations
    targets: np.ndarray  # (cases, outputs)
    members: list[Member]
    settings: Training

    @classmethod
    def of(cls, method: type[Method], recipe: Recipe, development: Examinations) -> "Problem":
        table = development.cohort.examinations
        targets = as_matrix(method.targets(table, development.data))
        members = plan_members(table["fold"].to_numpy(int), targets, recipe.train)
        layout = method.layout_for(recipe.model, development) | {POOLING: LOG_ODDS}
        layout = with_targets(layout, method, development.data)
        return cls(method(recipe.model, layout), development, targets, members, recipe.train)

    def start(self) -> tuple[nn.Module, Inputs]:
        """An untrained network, each member adapted to its own training cases alone, and its inputs."""
        inputs = self.method.inputs(self.development)
        network = self.method.network([member.seed for member in self.members])
        for index, member in enumerate(self.members):
            self.method.adapt(network, index, inputs, self.development, member.training)
        return network, inputs

    def out_of_fold(self, scores: Sequence[Tensor]) -> np.ndarray:
        """(cases, outputs): each fold's seeds pooled, and NaN in a fold that no member reports."""
        pooled = np.full((len(self.targets), scores[0].shape[1]), np.nan)
        for fold, reported in {member.fold: member.reported for member in self.members}.items():
            own = np.stack([scores[at] for at, member in enumerate(self.members) if member.fold == fold])
            pooled[reported] = self.method.pool(own, np.full(own.shape[:2], 1 / len(own)), self.development)
        return pooled

    @torch.no_grad()
    def conclude(self, trained: nn.Module) -> None:
        inputs = self.method.inputs(self.development)
        for index, member in enumerate(self.members):
            self.method.conclude(trained, index, inputs, self.development, member.training)
