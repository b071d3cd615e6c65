"""Random crops and gains in training, and the crops over which a score is averaged.

Time is never stretched, since a rate or an interval may be the label.
"""

import math
from functools import partial

import numpy as np
import torch

from chordae.model.view_averaging import View
from chordae_pipelines.ecg_shd.params import EcgParams
from chordae_pipelines.ecg_shd.preparation import RATE, SAMPLES


def augmented(waveform: np.ndarray, draw: int, params: EcgParams) -> np.ndarray:
    """`waveform` is (12, samples), before scaling."""
    rng = np.random.default_rng(draw)
    if length := _crop_length(params):
        start = rng.integers(SAMPLES - length + 1)
        waveform = waveform[:, start : start + length]
    return waveform * rng.lognormal(0, params.lead_gain, (len(waveform), 1)).astype(np.float32)


def crop_views(params: EcgParams) -> list[View]:
    """The fewest evenly spaced crops that cover an ECG."""
    if not (length := _crop_length(params)):
        return []
    starts = np.linspace(0, SAMPLES - length, math.ceil(SAMPLES / length)).round()
    return [View(partial(torch.narrow, dim=-1, start=int(start), length=length)) for start in starts]


def describe_augmentation(params: EcgParams) -> str:
    """Sentences that each start with a space, or nothing."""
    crops = (
        f" It learnt from random crops of {params.crop_seconds:g} s, and a score is the mean over "
        f"{len(views)} crops that cover the ECG, in logits."
        if (views := crop_views(params))
        else ""
    )
    gains = f" In training, each lead had a random gain, with a log-normal spread of {params.lead_gain:g}."
    return crops + gains * bool(params.lead_gain and not params.encoder)


def _crop_length(params: EcgParams) -> int | None:
    is_ours = not (params.network or params.encoder)
    return round(RATE * params.crop_seconds) if params.crop_seconds and is_ours else None
