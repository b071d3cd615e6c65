"""The three video backbones, at their published sizes or narrow enough for a CPU.

A clip's embedding never depends on the other clips of its batch. Batch statistics would leak between
examinations, and change with the number of workers and of clips at once. So pretrained weights keep their
stored statistics, and a backbone trained from nothing has GroupNorm in BatchNorm's place.
"""

import math
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.models.video import SwinTransformer3d, swin3d_t
from torchvision.models.video.resnet import BasicBlock, Conv2Plus1D
from torchvision.ops import Permute

from chordae.core.errors import InputError
from chordae_pipelines.echo_hmil.x3d import EXPANSION, named, x3d_trunk

Colour = tuple[float, float, float]


class Backbone(nn.Module):
    """`trunk` gives the map that Grad-CAM reads. `mean` and `std` are those of the published weights."""

    colours: Tensor
    has_patches = False
    saturation = 1.0
    peaks = False  # whether the embedding is the map's maximum, and not its mean

    def __init__(
        self, trunk: nn.Module, width: int, mean: Colour, std: Colour, neck: nn.Module | None = None
    ) -> None:
        super().__init__()
        self.trunk, self.neck, self.width = trunk, neck or nn.Identity(), width
        self.register_buffer("colours", torch.tensor([mean, std])[..., None, None, None], persistent=False)

    def feature_map(self, clips: Tensor) -> Tensor:
        """(clips, 3, T, H, W) from 0 to 1 -> (clips, channels, t, h, w)"""
        mean, std = self.colours
        saturated = torch.lerp(clips.mean(dim=1, keepdim=True), clips, self.saturation)
        return self.trunk((saturated - mean) / std)

    def embed(self, feature_map: Tensor) -> Tensor:
        pool = torch.amax if self.peaks else torch.mean
        return self.neck(pool(feature_map, dim=(2, 3, 4), keepdim=True)).flatten(1)

    def to_pixels(self, cells: Tensor, shape: Sequence[int]) -> Tensor:
        """Enlarge a map (t, h, w) to (T, H, W), with each cell at the centre of what it sees.

        A strided convolution centres a cell on the first pixel of its stride, and not on the middle one as
        plain resizing supposes. That would move a heat map by half a cell: 16 pixels for X3D.
        """
        for count, pixels in zip(cells.shape, shape, strict=True):
            stride = 2 ** math.ceil(math.log2(pixels / count))
            centres = stride * np.arange(count) + self.has_patches * (stride - 1) / 2
            shares = np.stack([np.interp(range(pixels), centres, one) for one in np.eye(count)])
            cells = torch.tensordot(cells, torch.from_numpy(shares).float(), ([0], [0]))  # the axis goes last
        return cells

    def forward(self, clips: Tensor) -> Tensor:
        return self.embed(self.feature_map(clips))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm3d):
                module.eval()
        return self


def build_backbone(name: str, *, narrow: bool, pretrained: bool) -> Backbone:
    backbone = _BUILDERS[name](narrow)
    # In a mean, a small defect is too faint for a shallow network to find from random weights.
    backbone.peaks = narrow
    if not pretrained:
        # Ultrasound is nearly grey, and random filters would see its brightness and miss its Doppler.
        backbone.saturation = 6.0
        _use_group_norm(backbone)
    return backbone.train()


def custom_backbone(trunk: nn.Module, *, pretrained: bool) -> Backbone:
    if not isinstance(width := getattr(trunk, "width", None), int):
        raise InputError("model.network needs an attribute `width`: the channels of its feature map.")
    backbone = Backbone(trunk, width, (0, 0, 0), (1, 1, 1))
    if not pretrained:
        _use_group_norm(backbone)
    return backbone.train()


def _use_group_norm(backbone: Backbone) -> None:
    for parent in list(backbone.modules()):
        for key, child in parent.named_children():
            if isinstance(child, nn.BatchNorm3d):
                setattr(parent, key, nn.GroupNorm(math.gcd(child.num_features, 4), child.num_features))


def _video_swin(narrow: bool) -> Backbone:
    swin = SwinTransformer3d([2, 4, 4], 16, [2, 2], [2, 4], [2, 4, 4]) if narrow else swin3d_t()
    trunk = named(
        patch_embed=swin.patch_embed, features=swin.features, norm=swin.norm, order=Permute([0, 4, 1, 2, 3])
    )
    backbone = Backbone(trunk, swin.num_features, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    backbone.has_patches = True
    return backbone


def _r2plus1d(narrow: bool) -> Backbone:
    between, first, widths, depth = (8, 8, (16, 32), 1) if narrow else (45, 64, (64, 128, 256, 512), 2)
    side = 3 if narrow else 7
    stem = nn.Sequential(
        nn.Conv3d(3, between, (1, side, side), (1, 2, 2), (0, side // 2, side // 2), bias=False),
        nn.BatchNorm3d(between),
        nn.ReLU(),
        nn.Conv3d(between, first, (3, 1, 1), padding=(1, 0, 0), bias=False),
        nn.BatchNorm3d(first),
        nn.ReLU(),
    )
    layers = {
        f"layer{stage}": nn.Sequential(*(_residual(width if at else before, width) for at in range(depth)))
        for stage, (before, width) in enumerate(zip((first, *widths), widths, strict=False), 1)
    }
    mean, std = (0.43216, 0.394666, 0.37645), (0.22803, 0.22145, 0.216989)
    return Backbone(named(stem=stem, **layers), widths[-1], mean, std)


def _residual(inputs: int, outputs: int) -> BasicBlock:
    if inputs == outputs:
        return BasicBlock(inputs, outputs, Conv2Plus1D)
    shortcut = nn.Sequential(nn.Conv3d(inputs, outputs, 1, stride=2, bias=False), nn.BatchNorm3d(outputs))
    return BasicBlock(inputs, outputs, Conv2Plus1D, stride=2, downsample=shortcut)


def _x3d(narrow: bool) -> Backbone:
    widths, depths, width = ((8, 16), (1, 2), 64) if narrow else ((24, 48, 96, 192), (3, 5, 11, 7), 2048)
    neck = named(post_conv=nn.Conv3d(int(EXPANSION * widths[-1]), width, 1, bias=False), post_act=nn.ReLU())
    return Backbone(x3d_trunk(widths, depths), width, (0.45, 0.45, 0.45), (0.225, 0.225, 0.225), neck)


_BUILDERS: dict[str, Callable[[bool], Backbone]] = {
    "swin3d_t": _video_swin,
    "r2plus1d_18": _r2plus1d,
    "x3d_m": _x3d,
}
