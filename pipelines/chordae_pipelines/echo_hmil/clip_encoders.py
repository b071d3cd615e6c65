"""The kinds of f_θ: a backbone over pixels, and an encoder whose features, or first layers, are stored."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.utils.checkpoint import checkpoint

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
        embeddings = []
        for chunk in self._chunks(len(clips), clips.device):
            arguments = clips[chunk], None if jitter is None else jitter[chunk]
            if self.params.checkpointing and self.training and self.params.tunes:
                # ZeRO-3 empties a parameter between its uses, which the check would take for a change.
                embedded = checkpoint(self._encode, *arguments, use_reentrant=False, determinism_check="none")
            else:
                embedded = self._encode(*arguments)
            embeddings.append(embedded)
        return torch.cat(embeddings)[: len(clips)]

    def _encode(self, clips: Tensor, jitter: Tensor | None) -> Tensor:
        pixels = as_pixels(clips)
        return self.backbone(pixels if jitter is None else augment(pixels, jitter, self.params))

    def _chunks(self, clips: int, device: torch.device) -> tuple[Tensor, ...]:
        """ZeRO-3 needs every worker to run the backbone equally often, so one with too few repeats some."""
        count = torch.tensor(-(-clips // self.params.clips_at_once), device=device)
        if distributed.is_initialized():
            distributed.all_reduce(count, distributed.ReduceOp.MAX)
        return (torch.arange(max(clips, int(count)), device=device) % clips).tensor_split(int(count))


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
