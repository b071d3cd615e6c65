"""An echo-seg model as graphs, for `chordae export`."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from chordae.model.encoder_graph import made_up_pixels
from chordae.model.export import PICTURE_LIBRARIES, Export, Graph
from chordae.model.saved import SavedModel
from chordae.tasks.masks.loss import probabilities
from chordae_pipelines.echo_seg.exported import ExportedSeg
from chordae_pipelines.echo_seg.inference import logits_of, masks_at
from chordae_pipelines.echo_seg.model import Segmenter

_FRAMES = 5  # in the example: no other axis is likely to have so many
# Where two probabilities tie, rounding gives the pixel to either side, and each measurement follows it.
_AFTER_TIES = {
    r"area_px.*": 10,
    r"area_cm2.*": 0.05,
    r"e[ds]v_ml|atrial_volume_ml|ef_percent|(hd95|assd)_(mm|px)": 0.5,
    r"dice|jitter|largest_jump": 0.005,
}


class _Probabilities(nn.Module):
    def __init__(self, member: Segmenter) -> None:
        super().__init__()
        self.member = member

    def forward(self, pixels: Tensor) -> Tensor:
        return probabilities(self.member.logits(pixels[None] / 255))[0]


class _Enlarge(nn.Module):
    def forward(self, probability: Tensor, picture: Tensor) -> Tensor:
        return masks_at(picture.shape, logits_of(probability))


def export(model: SavedModel, folder: Path) -> Export:
    members: Any = model.ensemble.network.members
    size, names = model.settings.model_dump()["size"], list(members[0].masks.values)
    # Two halves, since a random picture would have ties.
    halves = torch.zeros(len(names), size, size)
    halves[-1, :, : size // 2] = 0.9
    graphs = {
        "model": Graph(
            [*map(_Probabilities, members)],
            {"pixels": made_up_pixels(_FRAMES, size, size)},
            ("probabilities",),
            {"pixels": {0: "frames"}},
            about=f"One member's probabilities of {names}, from uint8 grey frames stretched to a square.",
        ),
        "enlarge": Graph(
            _Enlarge(),
            {"probabilities": halves, "picture": torch.zeros(45, 131, dtype=torch.uint8)},
            ("masks",),
            {"picture": {0: "rows", 1: "columns"}},
            about="One frame's masks, from the members' mean. Only the size of `picture` matters.",
        ),
    }
    layout = {"reach": members[0].reach}
    return Export(graphs, ExportedSeg, PICTURE_LIBRARIES, layout, _AFTER_TIES)
