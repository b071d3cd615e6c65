"""From the members' probabilities to masks at the source's resolution."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from chordae.tasks.masks.loss import likeliest, probabilities
from chordae_pipelines.echo_seg.clips import as_intensities
from chordae_pipelines.echo_seg.label_maps import chunks_of, labelled
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.series import Series

_TINY = 1e-6


def segment(members: Sequence[Segmenter], series: Series) -> Iterator[np.ndarray]:
    """Each frame's label map, from the mean probability of the members."""
    first, device = members[0], next(members[0].parameters()).device
    for pixels, kept in chunks_of(series, first.reach):
        clip = as_intensities(pixels)[None].to(device)
        with torch.no_grad():
            probability = torch.cat([probabilities(member.logits(clip)) for member in members]).mean(dim=0)
        for logits in logits_of(probability)[kept]:
            yield labelled(masks_at(series.shape, logits).cpu().numpy(), first.params, first.masks)


def logits_of(probability: Tensor) -> Tensor:
    """The inverse of `probabilities`."""
    structures = probability.clamp(_TINY, 1 - _TINY)
    return (structures / (1 - structures.sum(dim=-3, keepdim=True)).clamp(min=_TINY)).log()


def masks_at(shape: Sequence[int], logits: Tensor) -> Tensor:
    """Bool (structures, *shape), from one frame's logits."""
    return likeliest(F.interpolate(logits[None], tuple(shape), mode="bilinear", antialias=True)[0])
