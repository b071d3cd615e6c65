"""The first stages of a pretrained image encoder, whose maps are fine enough to follow a wall."""

from typing import Any

from torch import Tensor, nn

from chordae.core.errors import InputError
from chordae.encoders.loading import load_encoder
from chordae.encoders.saving import build_network
from chordae.model.fine_tuning import load_pretrained, prune

_STRIDES = (4, 8)


def describe_encoder(name: str) -> dict[str, Any]:
    """For the layout: all that builds it again, with no download."""
    encoder = load_encoder(name)
    network = getattr(encoder.model, "backbone", None)
    strides = {each["reduction"]: at for at, each in enumerate(getattr(network, "feature_info", ()))}
    if not (hasattr(network, "prune_intermediate_layers") and strides.keys() >= {*_STRIDES}):
        raise InputError(
            f"model.backbone: {name} has no feature maps at strides of 4 and 8, which `motion:` needs. "
            "Name a convolutional network, or leave out `motion:`."
        )
    return {
        "architecture": encoder.model.architecture,
        "stages": [strides[stride] for stride in _STRIDES],
        "mean": list(encoder.preprocessing.mean),
        "std": list(encoder.preprocessing.std),
    }


class FrameEncoder(nn.Module):
    def __init__(self, described: dict[str, Any]) -> None:
        super().__init__()
        self.stages = described["stages"]
        built: Any = build_network(described["architecture"])
        self.network = network = built.backbone
        self.channels: int = network.feature_info[self.stages[-1]]["num_chs"]
        prune(network, self.stages)

    def load(self, name: str) -> None:
        whole: Any = load_encoder(name).model.backbone
        kept = {key: each for key, each in whole.state_dict().items() if key not in self.network.pruned}
        load_pretrained(self.network, kept)

    def forward(self, frames: Tensor) -> list[Tensor]:
        """(frames, 3, size, size) -> the fine map and the coarse one"""
        return self.network.forward_intermediates(
            frames, self.stages, stop_early=True, intermediates_only=True
        )
