"""A lung-mil model as graphs, for `chordae export`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from chordae.model.encoder_graph import with_encoder
from chordae.model.export import PICTURE_LIBRARIES, Export, Graph
from chordae.model.exported_features import ENCODER
from chordae.model.saved import SavedModel
from chordae_pipelines.lung_mil.exported import TUNED_ENCODER, ExportedLung
from chordae_pipelines.lung_mil.inputs import column_owners
from chordae_pipelines.lung_mil.method import LungMethod
from chordae_pipelines.lung_mil.model import ImageHead, LungNetwork
from chordae_pipelines.lung_mil.tuned_encoders import TunedEncoders

_RECORDINGS = 3  # in the example


class _OneExamination(nn.Module):
    def __init__(self, network: LungNetwork, members: int) -> None:
        super().__init__()
        self.network, self.members = network, members

    def forward(self, features: Tensor, sites: Tensor, clinical: Tensor | None = None) -> tuple[Tensor, ...]:
        by_member = features.movedim(1, 0) if features.ndim == 3 else features.expand(self.members, -1, -1)
        mask = torch.ones_like(by_member[0, :, 0], dtype=torch.bool)
        return self._results(
            {"sites": sites, "mask": mask, "clinical": clinical}, features=by_member[:, None]
        )

    def _results(self, inputs: dict[str, Tensor | None], **by_member: Tensor) -> tuple[Tensor, ...]:
        batch = by_member | {
            name: each.expand(self.members, 1, *each.shape)
            for name, each in inputs.items()
            if each is not None
        }
        scores = self.network.scores(self.network.logits(batch))[:, 0]
        if isinstance(self.network.images, ImageHead):
            return scores, self.network.images.pool(batch)[1][:, 0].mean(dim=0)
        return (scores,)


class _ClinicalAlone(_OneExamination):
    def forward(self, clinical: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        return self._results({"clinical": clinical})


def export(model: SavedModel, folder: Path) -> Export:
    ensemble: Any = model.ensemble
    graph = examination_graph(ensemble.method, ensemble.network, len(ensemble.folds))
    head = Export({"model": graph}, ExportedLung, PICTURE_LIBRARIES, views=ensemble.method.sites)
    if not ensemble.method.width:
        return head
    whole = with_encoder(head, model, folder)
    if not ensemble.network.encoders:
        return whole
    front: Any = whole.graphs[ENCODER]
    tuned = tuned_graph(ensemble.network.encoders, front.module(**front.inputs)[None])
    return replace(whole, graphs={ENCODER: front, TUNED_ENCODER: tuned, **head.graphs})


def tuned_graph(encoders: TunedEncoders, example: Tensor) -> Graph:
    about = "A member's features of one frame or clip, from what the graph `encoder` gives for it."
    return Graph(list(encoders.members), {"stored": example}, ("features",), about=about)


def examination_graph(method: LungMethod, network: LungNetwork, members: int) -> Graph:
    inputs, about, random = {}, [], torch.Generator().manual_seed(0)
    if method.width:
        inputs["features"] = torch.rand(
            _RECORDINGS, *[members] * method.tunes, method.width, generator=random
        )
        inputs["sites"] = torch.eye(_RECORDINGS, len(method.sites))
        features = "mean features" + " by member" * method.tunes
        about.append(f"each recording's {features}, and its site, one-hot among {method.sites} or zeros")
    if method.levels:
        inputs["clinical"] = torch.rand(len(column_owners(method.levels)), generator=random)
        about.append(f"its clinical values, with NaN for missing and each category one-hot: {method.levels}")
    return Graph(
        (_OneExamination if method.width else _ClinicalAlone)(network, members),
        inputs,
        ("scores", "attention") if isinstance(network.images, ImageHead) else ("scores",),
        {name: {0: "recordings"} for name in ("features", "sites") if name in inputs},
        about=f"Each member's scores for one examination, from {'; and '.join(about)}.",
    )
