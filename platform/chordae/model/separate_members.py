"""An ensemble of ordinary modules, for networks too large to stack."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

from chordae.model.method import Batch, Output


class SeparateMembers(nn.Module):
    """Each member takes tensors of (cases, ...), and returns an Output without the member's axis."""

    def __init__(self, build: Callable[[], nn.Module], seeds: Sequence[int]) -> None:
        super().__init__()
        self.members = seeded(build, seeds)

    def forward(self, batch: Batch) -> Output:
        outputs = [
            member({name: tensor[index] for name, tensor in batch.items()})
            for index, member in enumerate(self.members)
        ]
        return Output(*(torch.stack(parts) for parts in zip(*outputs, strict=True)))


def seeded(build: Callable[[], Any], seeds: Sequence[int]) -> nn.ModuleList:
    """A module for each seed. Keep them in an attribute called `members`, for `member_of` to find."""
    members = nn.ModuleList()
    for seed in seeds:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            members.append(build())
    return members


def member_of(name: str) -> int | None:
    """Whose tensor of a network's state this is. None for a stack, whose first axis is the member."""
    return int(found[1]) if (found := re.search(r"\bmembers\.(\d+)\.", name)) else None


def renumbered(name: str, member: int) -> str:
    """The name of the same tensor in another member. A stack's name stays."""
    return re.sub(r"\bmembers\.\d+\.", f"members.{member}.", name, count=1)
