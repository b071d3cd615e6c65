"""The kinds of f_θ: a backbone over pixels, and an encoder whose features, or first layers, are stored."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from chordae.model.activation_checkpointing import in_chunks
from chordae.model.fine_tuning import fine_tune
from chordae.model.method import Layout
from chordae.model.scaler import Scaler
from chordae.model.tuned_encoder import TunedEncoder
from chordae.model.warping import augmented, warped
from chordae_pipelines.echo_hmil.backbones import Backbone, build_backbone, custom_backbone
from chordae_pipelines.echo_hmil.params import EchoParams
from chordae_pipelines.echo_hmil.temporal_head import MotionBackbone

# The limits of the fixed augmentation. Nothing is mirrored, since left and right are the diagnosis.
_TURN, _ZOOM, _SHIFT, _GAIN = 0.17, 0.1, 0.1, 0.2  # radians, then shares; the shift is of half the side
_JITTERS = 5


def clip_encoder(params: EchoParams, layout: Layout, custom: nn.Module | None = None) -> "ClipEncoder":
    if params.reads_features:
        return StoredFeatures(layout["feature_width"])
    if not params.reads_pixels:
        return TunedFeatures(params, layout)
    backbone: Backbone
    if params.frame_encoder:
        backbone = MotionBackbone(layout["frame_encoder"])
        fine_tune(backbone.trunk.network, params)
        return VideoEncoder(params, backbone)
    if custom is None:
        backbone = build_backbone(params.backbone, narrow=params.narrow, pretrained=bool(params.weights))
    else:
        backbone = custom_backbone(custom, pretrained=bool(params.weights))
    if params.fine_tune or params.frozen:
        fine_tune(backbone, params)
    return VideoEncoder(params, backbone)


class VideoEncoder(nn.Module):
    def __init__(self, params: EchoParams, backbone: Backbone) -> None:
        super().__init__()
        self.params, self.backbone, self.width = params, backbone, backbone.width

    def forward(self, clips: Tensor, jitter: Tensor | None = None) -> Tensor:
        """Uint8 (clips, T, H, W, 3) -> (clips, d). With checkpointing, one chunk's activations are held."""
        recompute = self.params.checkpointing and self.training and self.params.tunes
        return in_chunks(self._encode, clips, jitter, at_once=self.params.clips_at_once, recompute=recompute)

    def _encode(self, clips: Tensor, jitter: Tensor | None) -> Tensor:
        pixels = as_pixels(clips)
        return self.backbone(pixels if jitter is None else augment(pixels, jitter, self.params))


class StoredFeatures(nn.Module):
    """Standardises by the training clips."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.scaler = width, Scaler(width)

    @torch.no_grad()
    def adapt(self, chunks: Iterable[Tensor]) -> None:
        self.scaler.fit(torch.cat([*map(self.features, chunks)]).numpy().T, clip=False)

    def features(self, clips: Tensor) -> Tensor:
        return clips

    def forward(self, clips: Tensor, jitter: Tensor | None = None) -> Tensor:
        return self.scaler(self.features(clips))


class TunedFeatures(StoredFeatures):
    """Runs the part of an encoder that learns, on each of a clip's stored instances."""

    def __init__(self, params: EchoParams, layout: Layout) -> None:
        encoder = TunedEncoder(params, layout)
        super().__init__(encoder.width)
        self.params, self.encoder = params, encoder

    def features(self, clips: Tensor) -> Tensor:
        return self.encoder(clips.flatten(0, 1)).unflatten(0, clips.shape[:2]).mean(dim=1)

    def forward(self, clips: Tensor, jitter: Tensor | None = None) -> Tensor:
        if jitter is not None and self.params.stores_inputs:
            clips = augment(clips, jitter, self.params)
        return super().forward(clips)


ClipEncoder = VideoEncoder | StoredFeatures


def as_pixels(clips: Tensor) -> Tensor:
    """Uint8 (clips, T, H, W, 3) -> (clips, 3, T, H, W) from 0 to 1"""
    return clips.permute(0, 4, 1, 2, 3) / 255


def draw_jitter(params: EchoParams, generator: np.random.Generator) -> np.ndarray:
    return params.jitter(generator) if params.has_own_augmentation else generator.uniform(-1, 1, _JITTERS)


def augment(pixels: Tensor, jitter: Tensor, params: EchoParams) -> Tensor:
    """`pixels` is (clips, ..., H, W), from 0 to 1. Frames are warped as channels, and so all alike."""
    if params.has_own_augmentation:
        return augmented(pixels, jitter, params)
    turn, zoom, across, down, gain = jitter.T
    planes = warped(pixels.flatten(1, -3), _TURN * turn, 1 + _ZOOM * zoom, _SHIFT * across, _SHIFT * down)
    return (planes * (1 + _GAIN * gain)[:, None, None, None]).clamp(0, 1).view(pixels.shape)
