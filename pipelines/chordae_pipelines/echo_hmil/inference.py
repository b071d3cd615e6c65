"""Scores one examination at a time, a few clips at once, so that any number of clips fits in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from chordae_pipelines.echo_hmil.bags import Bags
from chordae_pipelines.echo_hmil.model import EchoHMIL


class Reading(NamedTuple):
    outputs: Tensor  # (outputs,)
    attention: Tensor  # (clips,)
    description: Tensor  # (2 d,), for the novelty: H, and the mean clip, since H may ignore what is strange


@contextmanager
def on_best_device(member: EchoHMIL) -> Iterator[EchoHMIL]:
    try:
        yield member.to("cuda" if torch.cuda.is_available() else "cpu").eval()
    finally:
        member.cpu()


@torch.no_grad()
def embed_clips(member: EchoHMIL, bags: Bags, case: int) -> Tensor:
    """(clips, d)"""
    rows, step = bags.rows(case), bags.params.clips_at_once
    chunks = np.split(rows, range(step, len(rows), step))
    return torch.cat([member.f(bags.clips(chunk).to(member.counts.device)) for chunk in chunks])


def pool_whole(member: EchoHMIL, z: Tensor) -> tuple[Tensor, Tensor]:
    return member.pool(z[None], z.new_ones(1, len(z), dtype=torch.bool))


@torch.no_grad()
def read_examination(member: EchoHMIL, bags: Bags, case: int) -> Reading:
    z = embed_clips(member, bags, case)
    h, attention = pool_whole(member, z)
    return Reading(member.outputs(member.heads(h))[0], attention[0], torch.cat([h[0], z.mean(dim=0)]))
