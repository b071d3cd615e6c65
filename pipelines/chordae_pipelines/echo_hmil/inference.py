"""Scores one examination at a time, a few clips at once, so that any number of clips fits in memory."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from chordae_pipelines.echo_hmil.bags import Bags
from chordae_pipelines.echo_hmil.clip_encoders import as_pixels
from chordae_pipelines.echo_hmil.model import BagNetwork
from chordae_pipelines.echo_hmil.novelty import appearance


class Inference(NamedTuple):
    outputs: Tensor  # (outputs,)
    attention: Tensor  # (clips,)
    descriptors: list[Tensor]  # what each of the model's `novelties` measures


def _chunks(member: BagNetwork, bags: Bags, case: int) -> Iterator[Tensor]:
    rows, step = bags.rows(case), bags.params.clips_at_once
    for start in range(0, len(rows), step):
        yield bags.clips(rows[start : start + step]).to(next(member.heads.parameters()).device)


@torch.no_grad()
def embed_clips(member: BagNetwork, bags: Bags, case: int) -> Tensor:
    """(clips, d)"""
    return torch.cat([member.f(chunk) for chunk in _chunks(member, bags, case)])


def pool_whole(member: BagNetwork, bags: Bags, case: int, z: Tensor) -> tuple[Tensor, Tensor]:
    return _pool(member, z, _views(bags, case, z))


@torch.no_grad()
def infer(member: BagNetwork, bags: Bags, case: int) -> Inference:
    z, looks = embed_clips(member, bags, case), None
    if bags.params.reads_pixels:
        looks = torch.cat([appearance(as_pixels(chunk)) for chunk in _chunks(member, bags, case)])
    return infer_from(member, z, _views(bags, case, z), looks)


def infer_from(member: BagNetwork, z: Tensor, views: Tensor, looks: Tensor | None) -> Inference:
    """From each clip's embedding, its view and, where the model reads pixels, its appearance."""
    h, attention = _pool(member, z, views)
    # The mean too, since attention may shun what is strange.
    descriptors = [torch.cat([h[0], z.mean(dim=0)])] + ([] if looks is None else [looks.mean(dim=0)])
    return Inference(member.outputs(member.heads(h))[0], attention[0], descriptors)


def novelty_of(member: BagNetwork, result: Inference) -> Tensor:
    pairs = zip(member.novelties, result.descriptors, strict=True)
    return torch.cat([distance(descriptor[None]) for distance, descriptor in pairs]).max()


def _views(bags: Bags, case: int, z: Tensor) -> Tensor:
    return torch.from_numpy(bags.places[bags.rows(case)]).to(z.device)


def _pool(member: BagNetwork, z: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
    return member.pool(z[None], torch.ones_like(views, dtype=torch.bool)[None], views[None])
