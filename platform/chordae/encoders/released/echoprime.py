"""EchoPrime's video encoder: torchvision's MViTv2-S, projected to the space that it shares with reports."""

from typing import Any

from torch import Tensor, nn
from torchvision.models.video import mvit_v2_s

from chordae.encoders.encoder import Encoder, Preprocessing
from chordae.encoders.released.chain import Chain, assembled, renamed
from chordae.encoders.weight_files import named_file, read_weights

# Published for blue, green and red, in that order and from 0 to 255.
_MEAN, _STD = (29.110628, 28.076836, 29.096405), (47.989223, 46.456997, 47.20083)
_PREPROCESSING = Preprocessing(
    tuple(each / 255 for each in reversed(_MEAN)), tuple(each / 255 for each in reversed(_STD)), "bicubic"
)
_PREPARATION = {"framing": "echoprime", "size": 224, "clip": "real", "clip_frames": 16, "clip_stride": 2}
_WIDTH = 512
_RENAMES: dict[str, str | None] = {
    r"^(conv_proj|pos_encoding)\.": r"stem.0.\1.",
    r"^blocks\.(\d+)\.": r"blocks.\1.block.",
    r"^norm\.": "pool.norm.",
    r"^head\.1\.": "pool.projection.",
}


class _Stem(nn.Module):
    def __init__(self, mvit: Any) -> None:
        super().__init__()
        self.conv_proj, self.pos_encoding = mvit.conv_proj, mvit.pos_encoding

    def forward(self, clips: Tensor) -> Tensor:
        return self.pos_encoding(self.conv_proj(clips.flip(2).transpose(1, 2)).flatten(2).transpose(1, 2))


class _Block(nn.Module):
    """MViT hands the grid of its tokens from block to block. Here each block knows its own."""

    def __init__(self, block: nn.Module, grid: tuple[int, ...]) -> None:
        super().__init__()
        self.block, self.grid = block, grid

    def forward(self, tokens: Tensor) -> Tensor:
        return self.block(tokens, self.grid)[0]


class _ClassToken(nn.Module):
    def __init__(self, mvit: Any) -> None:
        super().__init__()
        self.norm, self.projection = mvit.norm, mvit.head[-1]

    def forward(self, tokens: Tensor) -> Tensor:
        return self.projection(self.norm(tokens[:, 0]))


def build(config: dict[str, Any]) -> Chain:
    mvit, blocks = mvit_v2_s(num_classes=config["width"]), list[nn.Module]()
    grid = (mvit.pos_encoding.temporal_size, *mvit.pos_encoding.spatial_size)
    for block in mvit.blocks:
        blocks.append(_Block(block, grid))
        grid = tuple(side // step for side, step in zip(grid, block.attn.pool_q.pool.stride, strict=True))
    network = Chain("echoprime", config, _Stem(mvit), blocks, _ClassToken(mvit))
    network.takes_clips, network.required_preparation = True, _PREPARATION
    return network


def load(place: str) -> Encoder:
    weights = renamed(read_weights(named_file(place, "echo_prime_encoder.pt")), None, _RENAMES)
    return assembled(build, {"width": _WIDTH}, weights, _PREPROCESSING)
