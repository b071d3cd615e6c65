"""An echo-hmil model as graphs, for `chordae export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from chordae.model.encoder_graph import made_up_pixels, with_encoder
from chordae.model.export import PICTURE_LIBRARIES, Export, Graph
from chordae.model.saved import SavedModel
from chordae_pipelines.echo_hmil.clip_encoders import TunedFeatures, VideoEncoder, as_pixels
from chordae_pipelines.echo_hmil.exported import ExportedEcho
from chordae_pipelines.echo_hmil.inference import infer_from, novelty_of
from chordae_pipelines.echo_hmil.model import BagNetwork
from chordae_pipelines.echo_hmil.novelty import APPEARANCE_WIDTH, appearance
from chordae_pipelines.echo_hmil.scoring import EchoScoring

_CLIPS = 3  # in the example


class _OneClip(nn.Module):
    def __init__(self, f: VideoEncoder) -> None:
        super().__init__()
        self.backbone = f.backbone

    def forward(self, clip: Tensor) -> tuple[Tensor, Tensor]:
        pixels = as_pixels(clip[None])
        return self.backbone(pixels)[0], appearance(pixels)[0]


class _OneStoredClip(nn.Module):
    def __init__(self, f: TunedFeatures) -> None:
        super().__init__()
        self.f = f

    def forward(self, instances: Tensor) -> Tensor:
        return self.f(instances[None])[0]


class _OneExamination(nn.Module):
    def __init__(self, member: BagNetwork, is_stored: bool) -> None:
        super().__init__()
        self.member, self.is_stored = member, is_stored

    def forward(self, views: Tensor, features: Tensor, looks: Tensor | None = None) -> tuple[Tensor, ...]:
        z = self.member.f(features) if self.is_stored else features
        result = infer_from(self.member, z, views, looks)
        return result.outputs, result.attention, novelty_of(self.member, result)


def export(model: SavedModel, folder: Path) -> Export:
    ensemble: Any = model.ensemble
    graphs = member_graphs(ensemble.method, ensemble.network.members, model.settings.model_dump()["size"])
    head = Export(graphs, ExportedEcho, PICTURE_LIBRARIES, views=ensemble.method.views)
    return head if ensemble.method.params.reads_pixels else with_encoder(head, model, folder)


def member_graphs(method: EchoScoring, members: Sequence[Any], size: int) -> dict[str, Graph]:
    params, views = method.params, method.views
    random, graphs = torch.Generator().manual_seed(0), {}
    bag = {
        "views": torch.arange(_CLIPS) - 1,
        "features": torch.rand(_CLIPS, members[0].f.width, generator=random),
    }
    if params.reads_pixels:
        bag["appearance"] = torch.rand(_CLIPS, APPEARANCE_WIDTH, generator=random)
        graphs["clip"] = Graph(
            [_OneClip(member.f) for member in members],
            {"pixels": made_up_pixels(params.frames, size, size, 3)},
            ("features", "appearance"),
            about="One member's view of one clip of uint8 RGB pixels, padded to a square.",
        )
    elif params.tunes:
        graphs["clip"] = Graph(
            [_OneStoredClip(member.f) for member in members],
            {"instances": torch.rand(params.frames, *method.layout["instance_shape"], generator=random)},
            ("features",),
            about="One member's view of one clip, from what `encoder` gives for each of its instances.",
        )
    graphs["model"] = Graph(
        [_OneExamination(member, params.reads_features) for member in members],
        bag,
        ("scores", "attention", "novelty"),
        {name: {0: "clips"} for name in bag},
        about=f"One member's results for one examination. A clip's view is its place in {views}, or else -1.",
    )
    return graphs
