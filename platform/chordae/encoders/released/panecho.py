"""PanEcho's backbone: ConvNeXt-T on each image of a clip, and a transformer over time."""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models.convnext import CNBlockConfig, ConvNeXt

from chordae.encoders.encoder import Encoder, Preprocessing
from chordae.encoders.released.chain import Chain, Mean, assembled, renamed, width_of
from chordae.encoders.weight_files import named_file, read_weights

# ImageNet's, in reverse: the authors apply them to OpenCV's frames, whose first channel is blue.
_PREPROCESSING = Preprocessing((0.406, 0.456, 0.485), (0.225, 0.224, 0.229), "bilinear")
_FRAMES, _LAYERS, _HEADS, _DEPTHS = 16, 4, 8, (3, 3, 9, 3)
_PREPARATION = {"framing": "panecho", "size": 224, "clip": "real", "clip_frames": _FRAMES, "clip_stride": 1}
_RENAMES: dict[str, str | None] = {
    r"^module\.": "",
    r"^[^.]+_head\.": None,
    r"^encoder\.encoder\.model\.": "stem.0.convnext.",
    r"^encoder\.time_encoder\.pe$": "stem.0.positions",
    r"^encoder\.transformer\.layers\.": "blocks.",
}


class _Stem(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width // 8, width // 4, width // 2, width]
        self.convnext = ConvNeXt([*map(CNBlockConfig, widths, [*widths[1:], None], _DEPTHS)])
        self.convnext.classifier[-1] = nn.Identity()
        self.positions = nn.Buffer(torch.zeros(1, _FRAMES, width))

    def forward(self, clips: Tensor) -> Tensor:
        # The authors reshape (channels, frames) to (frames, channels), and do not transpose it. So the
        # weights learnt from images whose three planes are successive frames of one colour.
        images = clips.flip(2).transpose(1, 2).reshape(-1, *clips.shape[2:])
        return self.convnext(images).unflatten(0, (-1, _FRAMES)) + self.positions


def build(config: dict[str, Any]) -> Chain:
    width = config["width"]
    layers = [nn.TransformerEncoderLayer(width, _HEADS, width, 0, batch_first=True) for _ in range(_LAYERS)]
    network = Chain("panecho", config, _Stem(width), layers, Mean(axis=1))
    network.takes_clips, network.required_preparation = True, _PREPARATION
    return network


def load(place: str) -> Encoder:
    weights = renamed(read_weights(named_file(place, "panecho.pt")), "weights", _RENAMES)
    return assembled(build, {"width": width_of(weights, "blocks.0.norm1.weight")}, weights, _PREPROCESSING)
