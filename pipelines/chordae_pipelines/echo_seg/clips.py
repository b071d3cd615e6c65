"""Batches of clips, with masks for the frames that are labelled."""

from functools import lru_cache

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from chordae.model.method import Batch, Examinations
from chordae.model.warping import augmented, moved
from chordae_pipelines.echo_seg.params import SegParams
from chordae_pipelines.echo_seg.series import Series, series_of

_LONGEST_STEP = 4  # between a clip's frames; past it, ED and ES go into different clips
_REPEATED_STILLS = 0.2  # the share of clips in which one still stands for both


def clip_frames(total: int, length: int, wanted: list[int], rng: np.random.Generator) -> np.ndarray:
    """`length` frames in order, evenly spaced but for holding each of `wanted`. A short video gives all."""
    if total <= length:
        return np.arange(total)
    first, last = min(wanted), max(wanted)
    # The spare frames fall on either side, so that labels are not always at a clip's ends.
    spare = max(length - 1 - (last - first), rng.integers((last - first) // 3 + 1) if length > 2 else 0)
    span = min(last - first + spare, total - 1)
    start = int(np.clip(first - rng.integers(spare + 1), 0, total - 1 - span))
    frames = np.linspace(start, start + span, length).round().astype(int)
    free = np.ones(length, bool)
    for frame in wanted:
        nearest = np.where(free, abs(frames - frame), total).argmin()
        frames[nearest], free[nearest] = frame, False
    return np.sort(frames)


class Clips:
    def __init__(self, examinations: Examinations, params: SegParams) -> None:
        self.params, self.series = params, series_of(examinations)
        every = [each for runs in self.series for each in runs]
        longest = max(len(each.annotation.edges if params.labelled_only else each) for each in every)
        self.length = min(params.frames, longest)
        # Where clips are short, as lone stills are, more of them fill a batch.
        clips = params.clips * (params.frames // self.length if params.labelled_only else 1)
        self.clips = min(clips, max(map(len, self.series)))
        self._masks = lru_cache(4096)(_small_masks)

    def __call__(self, cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
        seeds = np.zeros_like(cases) if draws is None else draws
        drawn = [
            self._clip(series, rng, training=draws is not None)
            for case, rng in zip(cases.flat, map(np.random.default_rng, seeds.flat), strict=True)
            for series in (
                self.series[case][at] for at in np.resize(rng.permutation(len(self.series[case])), self.clips)
            )
        ]
        return {
            name: torch.from_numpy(np.stack([clip[name] for clip in drawn])).unflatten(0, (*cases.shape, -1))
            for name in drawn[0]
        }

    def _clip(self, series: Series, rng: np.random.Generator, *, training: bool) -> dict[str, np.ndarray]:
        beat, known = series.beat(), list(series.annotation.edges)
        if beat and self.params.supervision == "ed-es":
            known = list(beat)
        frames = self._frames(series, known, rng, training=training)
        labelled = np.pad(np.isin(frames, known), (0, self.length - len(frames)))
        frames = np.pad(frames, (0, self.length - len(frames)), "edge").tolist()
        pixels = series.pixels(frames)
        masks = np.zeros((self.length, series.annotation.structures, *pixels.shape[1:]), np.uint8)
        for slot in np.flatnonzero(labelled):
            masks[slot] = self._masks(series, frames[slot], pixels.shape[-1])
        clip = {"pixels": pixels, "masks": masks, "labelled": labelled}
        return clip | {"jitter": self.params.jitter(rng)} if training else clip

    def _frames(
        self, series: Series, known: list[int], rng: np.random.Generator, *, training: bool
    ) -> np.ndarray:
        if self.params.labelled_only:
            return np.sort(rng.permutation(known)[: self.length])
        beat = series.beat()
        whole_beat = beat and abs(beat[1] - beat[0]) <= _LONGEST_STEP * (self.length - 1)
        # A beat's ends make a clip where they are all its labels, or T can span it.
        wanted = list(beat) if beat and whole_beat and len(known) == 2 else [rng.choice(known)]
        frames = clip_frames(len(series), self.length, wanted, rng)
        if training and self.params.network != "u-net" and not series.is_video:
            # Otherwise a still's place, and its neighbour, would tell its phase, as they cannot in a video.
            frames = rng.permutation(frames)
            if rng.random() < _REPEATED_STILLS:
                frames[:] = rng.choice(np.intersect1d(frames, known))
        return frames


def as_seen(batch: Batch, params: SegParams) -> tuple[Tensor, Tensor]:
    """One member's pixels and masks, from 0 to 1, augmented on their device by any jitter in the batch."""
    pixels, masks = (batch[name].flatten(0, 1) / 255 for name in ("pixels", "masks"))
    if "jitter" in batch:
        jitter = batch["jitter"].flatten(0, 1)
        pixels, masks = augmented(pixels, jitter, params), moved(masks, jitter, params)
    return pixels.view(batch["pixels"].shape), masks.view(batch["masks"].shape)


def as_intensities(pixels: np.ndarray) -> Tensor:
    return torch.from_numpy(pixels / np.float32(255))


def _small_masks(series: Series, frame: int, size: int) -> np.ndarray:
    """Uint8 (structures, size, size), with grey edges that keep an outline's place within a pixel."""
    masks = map(Image.fromarray, series.annotation.masks(frame) * np.uint8(255))
    return np.array([mask.resize((size, size), Image.Resampling.BILINEAR) for mask in masks])
