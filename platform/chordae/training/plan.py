"""A recipe bound to the development examinations: all that a launcher needs to train it."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from chordae.core.errors import InputError
from chordae.model.custom_network import with_network_code
from chordae.model.ensemble import pool
from chordae.model.fine_tuning import share_frozen_weights
from chordae.model.method import LOSS_CONSTANTS, LOSS_WEIGHTS, Examinations, Inputs, Method, with_targets
from chordae.model.optional.fitting import FitsAfterTraining
from chordae.model.recipe import Recipe, Training
from chordae.model.warm_start import WarmStart
from chordae.tasks.derived_targets import require_matching
from chordae.tasks.joint_loss import equalising_weight
from chordae.tasks.loss import Loss
from chordae.tasks.outputs import LOG_ODDS, POOLING, search_metrics, truth_matrix
from chordae.tasks.search_goal import is_mixed
from chordae.training.members import HELD_OUT, Member, Role, plan_members


@dataclass(frozen=True)
class TrainingPlan:
    method: Method
    development: Examinations
    truth: np.ndarray  # (cases, outputs)
    members: list[Member]
    settings: Training
    warm: WarmStart | None = None
    turn_steps: int | None = None  # in the plan of one member's turn, the steps in the whole ensemble's epoch
    pause_after: int | None = None  # so many epochs, for a search to judge it

    @classmethod
    def of(
        cls,
        method: type[Method],
        recipe: Recipe,
        development: Examinations,
        network_hashes: Mapping[str, str] | None = None,
        role: Role = HELD_OUT,
    ) -> Self:
        table, data = development.cohort.examinations, development.data
        targets, labels = method.predicts(data), method.targets(table, data)
        require_matching(targets, labels)
        truths = [(Loss.of(target), truth_matrix([target], labels)) for target in targets]
        members = plan_members(table["fold"].to_numpy(int), recipe.train, role)
        for member, (loss, truth) in product(members, truths):
            if lack := loss.untrainable(truth[member.training]):
                raise InputError(
                    f"{role.where}the model of development fold {member.fold} would train {lack}."
                )
        constants = {loss.target.name: fitted for loss, truth in truths if (fitted := loss.fit(truth))}
        layout = method.layout_for(recipe.model, development) | {POOLING: LOG_ODDS, LOSS_CONSTANTS: constants}
        layout |= development.encoder.layout if development.encoder else {}
        if is_mixed(targets):
            layout[LOSS_WEIGHTS] = {
                loss.target.name: equalising_weight(replace(loss, constants=loss.fit(truth)), truth)
                for loss, truth in truths
            }
        layout = with_network_code(with_targets(layout, method, data), recipe.model, network_hashes)
        return cls(
            method(recipe.model, layout), development, truth_matrix(targets, labels), members, recipe.train
        )

    def start(self) -> tuple[nn.Module, Inputs]:
        """A network to train, each member adapted to its own training cases alone, and its inputs."""
        inputs = self.method.inputs(self.development)
        network = self.method.network([member.seed for member in self.members])
        if self.development.encoder:
            self.development.encoder.load_into(network)
        for index, member in enumerate(self.members):
            with self.warm.loaded(network, index, member.origin) if self.warm else nullcontext():
                self.method.adapt(network, index, inputs, self.development, member.training)
        share_frozen_weights(network)
        return network, inputs

    def out_of_fold(self, scores: Sequence[Tensor]) -> np.ndarray:
        """(cases, outputs): each fold's seeds pooled, and NaN in a fold that no member reports."""
        pooled = np.full(self.truth.shape, np.nan)
        for fold, reported in {member.fold: member.reported for member in self.members}.items():
            seeds = np.stack([scores[at] for at, member in enumerate(self.members) if member.fold == fold])
            pooled[reported] = pool(self.method, seeds, np.full(seeds.shape[:2], 1 / len(seeds)))
        return pooled

    def figures(self, scores: Sequence[Tensor]) -> dict[str, float]:
        """Of each member's scores for the fold that it reports."""
        if self.turn_steps:  # figures are of all folds together
            return {}
        return search_metrics(self.method.predicted, self.out_of_fold(scores), self.truth)

    @torch.no_grad()
    def conclude(self, trained: nn.Module) -> None:
        if isinstance(self.method, FitsAfterTraining):
            inputs = self.method.inputs(self.development)
            for index, member in enumerate(self.members):
                self.method.conclude(trained, index, inputs, self.development, member.training)
