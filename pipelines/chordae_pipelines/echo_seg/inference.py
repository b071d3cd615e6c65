"""Masks for a series of any length, a few frames at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional as F

from chordae.tasks.masks.annotations import label_map
from chordae.tasks.masks.loss import likeliest, probabilities
from chordae_pipelines.echo_seg.clips import as_intensities
from chordae_pipelines.echo_seg.model import Segmenter
from chordae_pipelines.echo_seg.series import Series

FRAMES_AT_ONCE = 32
_TINY = 1e-6
_SPECK = 0.1  # of the area of a structure's largest part


def segment(members: Sequence[Segmenter], series: Series) -> Iterator[np.ndarray]:
    """Each frame's label map, at the source's resolution, from the mean probability of the members.

    A map is uint8: 0 for the background, and then the structures in turn. A chunk takes in every frame that
    can reach it, so the result is that of the whole video at once.
    """
    first, device = members[0], next(members[0].parameters()).device
    reach, solid = getattr(first.network, "reach", 0), first.params.solid_among(first.masks)
    for start in range(0, len(series), FRAMES_AT_ONCE):
        frames = range(max(start - reach, 0), min(start + FRAMES_AT_ONCE + reach, len(series)))
        clip = as_intensities(series.pixels(frames))[None].to(device)
        with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            probability = torch.cat([probabilities(member.logits(clip)) for member in members]).mean(dim=0)
        for logits in _logits(probability)[start - frames.start :][:FRAMES_AT_ONCE]:
            large = F.interpolate(logits[None], series.shape, mode="bilinear", antialias=True)
            masks = likeliest(large[0]).cpu().numpy()
            yield tidied(masks, solid) if first.params.largest_part else label_map(masks)


def _logits(probability: torch.Tensor) -> torch.Tensor:
    """The inverse of `probabilities`."""
    structures = probability.clamp(_TINY, 1 - _TINY)
    return (structures / (1 - structures.sum(dim=-3, keepdim=True)).clamp(min=_TINY)).log()


def tidied(masks: np.ndarray, solid: Sequence[bool]) -> np.ndarray:
    """A label map without specks. A hole is filled only in a solid structure, and never over another."""
    kept = np.stack([_large_parts(mask, whole) for mask, whole in zip(masks, solid, strict=True)])
    labels = label_map(kept)
    for at in np.flatnonzero(solid):
        labels[_with_holes_filled(kept[at]) & (labels == 0)] = at + 1
    return labels


def _large_parts(mask: np.ndarray, is_solid: bool) -> np.ndarray:
    """A wall can be in pieces, as where a shadow or the sector's edge cuts it."""
    parts = ndimage.label(mask)[0]
    areas = np.bincount(parts[mask], minlength=1)
    return mask & (parts == areas.argmax() if is_solid else areas[parts] >= _SPECK * areas.max())


def _with_holes_filled(mask: np.ndarray) -> np.ndarray:
    around = ndimage.label(np.pad(~mask, 1, constant_values=True))[0]
    return (around != around[0, 0])[1:-1, 1:-1]
