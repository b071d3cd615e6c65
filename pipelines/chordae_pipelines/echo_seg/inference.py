"""Masks for a series of any length, a few frames at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional as F

from chordae_pipelines.echo_seg.clips import as_intensities
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.series import Series

FRAMES_AT_ONCE = 32


def segment(members: Sequence[Segmenter], series: Series) -> Iterator[np.ndarray]:
    """Each frame's mask, at the source's resolution, from the mean probability of the members.

    A chunk takes in every frame that can reach it, so the result is that of the whole video at once.
    """
    reach, device = getattr(members[0].network, "reach", 0), next(members[0].parameters()).device
    for start in range(0, len(series), FRAMES_AT_ONCE):
        frames = range(max(start - reach, 0), min(start + FRAMES_AT_ONCE + reach, len(series)))
        clip = as_intensities(series.pixels(frames))[None].to(device)
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            probability = torch.cat([member.network(clip).sigmoid() for member in members]).mean(dim=0)
        for logits in probability.logit(1e-6)[start - frames.start :][:FRAMES_AT_ONCE]:
            large = F.interpolate(logits[None, None], series.shape, mode="bilinear", antialias=True)
            mask = (large[0, 0] > 0).cpu().numpy()
            yield largest_part(mask) if members[0].params.largest_part else mask


def largest_part(mask: np.ndarray) -> np.ndarray:
    """With its holes filled."""
    if not mask.any():
        return mask
    parts = ndimage.label(mask)[0]
    largest = parts == np.bincount(parts[mask]).argmax()
    around = ndimage.label(np.pad(~largest, 1, constant_values=True))[0]
    return (around != around[0, 0])[1:-1, 1:-1]
