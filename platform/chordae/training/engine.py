"""What the loop needs from a launcher, and the launcher that runs in this process."""

from functools import cached_property
from typing import Protocol, TypeVar

import torch
from torch import Tensor, nn

from chordae.core.device import chosen_device
from chordae.model.method import Batch, Output
from chordae.model.recipe import Training
from chordae.training.clipping import clip_members
from chordae.training.optimiser import optimiser_for
from chordae.training.short_convolutions import guard_short_convolutions

Value = TypeVar("Value")
Weights = dict[str, Tensor]


class Engine(Protocol):
    network: nn.Module
    device: torch.device
    rank: int
    workers: int

    @property
    def optimiser(self) -> torch.optim.Optimizer: ...

    def forward(self, batch: Batch) -> Output: ...

    def learn(self, loss: Tensor) -> None:
        """Take one micro-batch's mean loss. Weights change once for every `accumulation` calls."""

    def gather(self, value: Value) -> list[Value]:
        """Every worker's value, in order of rank."""

    def weights(self) -> Weights:
        """A whole copy of the network's state, on the CPU."""

    def load(self, weights: Weights) -> None:
        """For scoring only. Put back what `weights` gave before learning again, since ZeRO keeps a copy."""


def copy_of_state(network: nn.Module) -> Weights:
    return {name: host_copy(tensor) for name, tensor in network.state_dict(keep_vars=True).items()}


def host_copy(tensor: Tensor) -> Tensor:
    """A frozen weight on the CPU is not copied, unless ZeRO-3 is only lending it."""
    is_frozen = isinstance(tensor, nn.Parameter) and not (tensor.requires_grad or hasattr(tensor, "ds_id"))
    return tensor.detach().to("cpu", copy=not is_frozen)


class LocalEngine:
    """For trials too small to repay the start of Ray Train."""

    rank, workers = 0, 1

    def __init__(self, network: nn.Module, settings: Training) -> None:
        self.device = torch.device(chosen_device())
        self.network = network.to(self.device)
        if self.device.type == "cpu":
            guard_short_convolutions(network)
        self._settings = settings
        self._micro_batches = 0

    @cached_property
    def optimiser(self) -> torch.optim.Optimizer:
        return optimiser_for(self.network, self._settings)

    def forward(self, batch: Batch) -> Output:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._settings.precision == "bf16"):
            return self.network({name: tensor.to(self.device) for name, tensor in batch.items()})

    def learn(self, loss: Tensor) -> None:
        (loss / self._settings.accumulation).backward()
        self._micro_batches += 1
        if self._micro_batches % self._settings.accumulation == 0:
            if self._settings.clip_norm:
                clip_members(self.network, self._settings.clip_norm)
            self.optimiser.step()
            self.optimiser.zero_grad()

    def gather(self, value: Value) -> list[Value]:
        return [value]

    def weights(self) -> Weights:
        return copy_of_state(self.network)

    def load(self, weights: Weights) -> None:
        self.network.load_state_dict(weights)
