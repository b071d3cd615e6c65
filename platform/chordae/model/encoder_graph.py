"""A saved model's frozen encoder, as a graph of its export."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from chordae.encoders.encoder import Encoder
from chordae.features.framing import describe_framing
from chordae.features.params import Preparation
from chordae.model.export import Export, Graph
from chordae.model.exported_features import ENCODER
from chordae.model.frozen_features import FROZEN_FEATURES, packed_encoder
from chordae.model.saved import SavedModel


class _FromPixels(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.model, self.preprocessing = encoder.model, encoder.preprocessing

    def forward(self, pixels: Tensor) -> Tensor:
        return self.model(self.preprocessing.normalised(pixels[None]))[0]


def with_encoder(export: Export, model: SavedModel, folder: Path) -> Export:
    """With the graph and the layout that `encode_with_graph` needs. `folder` is the saved model's."""
    encoder, preparation = packed_encoder(folder), model.settings
    assert isinstance(preparation, Preparation)
    size, clips, framing = preparation.size, encoder.model.takes_clips, describe_framing(preparation)
    with torch.random.fork_rng(devices=[]):
        encoder.model.adapt_to(size)
    graph = Graph(
        _FromPixels(encoder),
        {"pixels": made_up_pixels(*[preparation.clip_frames] * clips, size, size, 3)},
        ("features",),
        about=f"The features of one {'clip' if clips else 'frame'} of uint8 RGB pixels, {framing}.",
    )
    sampling = {"clips": clips, "interpolation": encoder.preprocessing.interpolation}
    if preparation.precision != "fp32":
        in_fp32 = preparation.model_copy(update={"precision": "fp32"})
        export = replace(export, in_fp32=replace(model, prepare=FROZEN_FEATURES.unpack(folder, in_fp32)))
    return replace(
        export, graphs={ENCODER: graph, **export.graphs}, layout=export.layout | {ENCODER: sampling}
    )


def made_up_pixels(*shape: int) -> Tensor:
    return torch.randint(256, shape, generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
