"""How far a training has come: early stopping, the weights to keep, and the curves."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from chordae.model.recipe import Training
from chordae.model.separate_members import member_of
from chordae.training.engine import Weights


@dataclass
class TrainingState:
    """All that the loop needs to carry on, besides the engine's own state. Lists run over members."""

    weights: Weights  # each member at its best epoch, or at the latest without early stopping
    scores: list[Tensor]  # what those weights give the reported fold
    best_loss: list[float]
    stale_epochs: list[int]
    plateaus: int = 0
    curves: list[dict[str, float]] = field(default_factory=list)
    finished: bool = False
    average: Weights = field(default_factory=dict)  # with `weight_averaging`, of the tensors that learn
    earlier_scores: list[Tensor] = field(default_factory=list)  # in a member's turn, after each epoch

    @classmethod
    def at_start(cls, weights: Weights, members: int) -> Self:
        return cls(weights, [torch.empty(0)] * members, [math.inf] * members, [0] * members)

    def improved(self, member: int, stopping_loss: float, settings: Training) -> bool:
        """Record an epoch's loss. A member that has stopped stays stopped while the others train on."""
        if settings.patience is None:
            return True
        if self.stale_epochs[member] < settings.patience and stopping_loss < self.best_loss[member]:
            self.best_loss[member], self.stale_epochs[member] = stopping_loss, 0
            return True
        self.stale_epochs[member] += 1
        self.plateaus += self.stale_epochs[member] % settings.plateau_patience == 0
        return False

    def keep(self, member: int, weights: Weights, scores: Tensor) -> None:
        self.scores[member] = scores.clone()
        for name, tensor in weights.items():
            if (owner := member_of(name)) is None:  # stacked
                self.weights[name][member] = tensor[member]
            elif owner == member:
                self.weights[name] = tensor

    def save(self, path: Path) -> None:
        torch.save(vars(self), path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Its tensors are read as they are needed, even once the file is deleted."""
        return cls(**torch.load(path, weights_only=True, mmap=True))
