"""The two kinds of f_θ: a video backbone over pixels, and a frozen encoder's stored features."""

import torch
from torch import Tensor, distributed, nn
from torch.utils.checkpoint import checkpoint

from chordae.model.scaler import Scaler
from chordae.model.warping import warped
from chordae_pipelines.echo_hmil.backbones import build_backbone, custom_backbone
from chordae_pipelines.echo_hmil.params import EchoParams

# The most that augmentation changes a clip. Nothing is mirrored, since left and right are the diagnosis.
_TURN, _ZOOM, _SHIFT, _GAIN = 0.17, 0.1, 0.1, 0.2  # radians, then shares; the shift is of half the side
JITTERS = 5


class VideoEncoder(nn.Module):
    def __init__(self, params: EchoParams, custom: nn.Module | None = None) -> None:
        super().__init__()
        self.params, pretrained = params, bool(params.weights)
        self.backbone = (
            build_backbone(params.backbone, narrow=params.narrow, pretrained=pretrained)
            if custom is None
            else custom_backbone(custom, pretrained=pretrained)
        )
        self.backbone.requires_grad_(not params.frozen)
        self.width = self.backbone.width

    def forward(self, clips: Tensor, jitter: Tensor | None = None) -> Tensor:
        """Uint8 (clips, T, H, W, 3) -> (clips, d). With checkpointing, one chunk's activations are held."""
        self.backbone.train(self.training and not self.params.frozen)
        embeddings = []
        for chunk in self._chunks(len(clips), clips.device):
            arguments = clips[chunk], None if jitter is None else jitter[chunk]
            if self.params.checkpointing and self.backbone.training:
                # ZeRO-3 empties a parameter between its uses, which the check would take for a change.
                embedded = checkpoint(self._encode, *arguments, use_reentrant=False, determinism_check="none")
            else:
                embedded = self._encode(*arguments)
            embeddings.append(embedded)
        return torch.cat(embeddings)[: len(clips)]

    def _encode(self, clips: Tensor, jitter: Tensor | None) -> Tensor:
        pixels = as_pixels(clips)
        return self.backbone(pixels if jitter is None else augment(pixels, jitter))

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

    def adapt(self, features: Tensor) -> None:
        self.scaler.fit(features.numpy().T, clip=False)

    def forward(self, features: Tensor, jitter: Tensor | None = None) -> Tensor:
        return self.scaler(features)


def as_pixels(clips: Tensor) -> Tensor:
    """Uint8 (clips, T, H, W, 3) -> (clips, 3, T, H, W) from 0 to 1"""
    return clips.permute(0, 4, 1, 2, 3) / 255


def augment(pixels: Tensor, jitter: Tensor) -> Tensor:
    """`jitter` is (clips, JITTERS), from -1 to 1. Frames are warped as channels, and so all alike."""
    turn, zoom, across, down, gain = jitter.T
    planes = warped(pixels.flatten(1, 2), _TURN * turn, 1 + _ZOOM * zoom, _SHIFT * across, _SHIFT * down)
    return (planes * (1 + _GAIN * gain)[:, None, None, None]).clamp(0, 1).view(pixels.shape)
