"""A lung-mil model as graphs, for `chordae export`."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from chordae.model.encoder_graph import with_encoder
from chordae.model.export import PICTURE_LIBRARIES, Export, Graph
from chordae.model.saved import SavedModel
from chordae_pipelines.lung_mil.exported import ExportedLung
from chordae_pipelines.lung_mil.inputs import column_owners
from chordae_pipelines.lung_mil.method import LungMethod
from chordae_pipelines.lung_mil.model import ImageHead, LungNetwork

_RECORDINGS = 3  # in the example


class _OneExamination(nn.Module):
    def __init__(self, network: LungNetwork, members: int) -> None:
        super().__init__()
        self.network, self.members = network, members

    def forward(self, features: Tensor, sites: Tensor, clinical: Tensor | None = None) -> tuple[Tensor, ...]:
        mask = torch.ones_like(features[:, 0], dtype=torch.bool)
        return self._results({"features": features, "sites": sites, "mask": mask, "clinical": clinical})

    def _results(self, inputs: dict[str, Tensor | None]) -> tuple[Tensor, ...]:
        batch = {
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
    return with_encoder(head, model, folder) if ensemble.method.width else head


def examination_graph(method: LungMethod, network: LungNetwork, members: int) -> Graph:
    inputs, about, random = {}, [], torch.Generator().manual_seed(0)
    if method.width:
        inputs["features"] = torch.rand(_RECORDINGS, method.width, generator=random)
        inputs["sites"] = torch.eye(_RECORDINGS, len(method.sites))
        about.append(f"each recording's mean features, and its site, one-hot among {method.sites} or zeros")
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
