from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from chordae.model.export import Export, Graph
from motion_map.exported import ExportedMotion


class Members(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.members = network.members

    def forward(self, maps: Tensor) -> Tensor:
        """From one examination's maps (recordings, 2, size, size) to scores (members, 1, outputs)."""
        mask = torch.ones(1, maps.shape[0], dtype=torch.bool)
        return torch.stack([each.loss.scores(each.module(maps[None], mask)) for each in self.members])


def export(model: Any, folder: Path) -> Export:
    maps = torch.rand(3, 2, model.settings.size, model.settings.size)
    graph = Graph(Members(model.ensemble.network), {"maps": maps}, ("scores",), {"maps": {0: "recordings"}})
    return Export({"model": graph}, ExportedMotion, requirements=("av", "pillow", "pydicom"))
