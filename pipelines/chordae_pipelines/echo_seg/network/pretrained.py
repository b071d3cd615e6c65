"""Any pretrained timm encoder, under a light decoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from chordae.core.errors import InputError
from chordae.encoders.encoder import UnusableEncoderError
from chordae.encoders.loading import load_encoder
from chordae.encoders.saving import build_network
from chordae.model.fine_tuning import fine_tune, load_pretrained, prune
from chordae_pipelines.echo_seg.network.layers import as_maps
from chordae_pipelines.echo_seg.network.pyramid import FINEST_STRIDE, Pyramid
from chordae_pipelines.echo_seg.params import SegParams


def encoder_layout(params: SegParams, size: int) -> dict[str, Any]:
    """All that builds the network again, with no download."""
    encoder = load_encoder(params.encoder)
    colours = [list(encoder.preprocessing.mean), list(encoder.preprocessing.std)]
    Stages(encoder.model, params, size)  # so that it is refused before any worker starts
    return {"architecture": encoder.model.architecture, "colours": colours}


class Stages(nn.Module):
    """The part of an encoder that the decoder reads. It gives a map for each level."""

    def __init__(self, network: Any, params: SegParams, size: int) -> None:
        from timm.models import FeatureListNet  # late, so that the other networks are spared timm's import

        super().__init__()
        try:
            network.adapt_to(size)
            self.backbone = backbone = network.backbone
            self.taken = _taken(getattr(backbone, "feature_info", []), len(params.decoder_widths))
            if hasattr(backbone, "prune_intermediate_layers"):
                prune(backbone, self.taken)
            else:  # an older family
                self.backbone = FeatureListNet(backbone, tuple(self.taken), flatten_sequential=True)
            with torch.no_grad():
                self.channels = [each.shape[1] for each in self.eval()(torch.zeros(1, 3, size, size))]
        except (UnusableEncoderError, AssertionError, RuntimeError) as error:
            raise InputError(
                f"model.encoder: {params.encoder} cannot segment at {size} pixels: {error}."
            ) from error

    def forward(self, images: Tensor) -> list[Tensor]:
        if hasattr(self.backbone, "prune_intermediate_layers"):
            return self.backbone.forward_intermediates(images, indices=self.taken, intermediates_only=True)
        return self.backbone(images)


class PretrainedNet(nn.Module):
    colours: Tensor

    def __init__(self, params: SegParams, layout: dict[str, Any], size: int, structures: int) -> None:
        super().__init__()
        self.params, self.size, self.reach = params, size, params.context_frames
        self.encoder = Stages(build_network(layout["architecture"]), params, size)
        fine_tune(self.encoder.train(), params, learn_statistics=True)
        self.decoder = Pyramid(self.encoder.channels, params, structures)
        self.register_buffer("colours", torch.tensor(layout["colours"]), persistent=False)

    def load_published(self) -> None:
        published = Stages(load_encoder(self.params.encoder).model, self.params, self.size)
        load_pretrained(self.encoder, published.state_dict())

    def forward(self, clips: Tensor) -> Tensor:
        """(clips, frames, size, size) to logits (clips, frames, structures, size, size)."""
        stages = self.encoder(as_maps((clips[..., None] - self.colours[0]) / self.colours[1]))
        return self.decoder(stages, clips).unflatten(0, clips.shape[:2])


def _taken(stages: Sequence[dict[str, Any]], levels: int) -> list[int]:
    """The last stage at each stride from 4 on. A plain transformer has one, so its blocks are spaced."""
    last = {stage["reduction"]: at for at, stage in enumerate(stages) if stage["reduction"] >= FINEST_STRIDE}
    if len(last) >= levels:
        return list(last.values())[:levels]
    if len(stages) < levels:
        raise UnusableEncoderError(f"it has {len(stages)} stages, and model.decoder_widths needs {levels}")
    return (np.arange(1, levels + 1) * len(stages) // levels - 1).tolist()
