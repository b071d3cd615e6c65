"""Not in the paper: a pretrained image encoder, and a small head that sees each frame move into the next.

Local correlation, as in networks for optical flow, measures motion with nothing to learn. The head has only
to read it, which a small cohort can teach.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from chordae.model.scaler import Scaler
from chordae_pipelines.echo_hmil.backbones import Backbone
from chordae_pipelines.echo_hmil.frame_encoder import FrameEncoder

_REACHES = (3, 2)  # in cells, of the fine map and of the coarse one
_APPEARANCE, _MIXED, _WIDTH = 32, 48, 64


def _next_frames(clips: Tensor) -> Tensor:
    """The last frame is followed by the first, as in a heartbeat. So two stills need no order."""
    return torch.cat([clips[:, 1:], clips[:, :1]], dim=1)


def local_correlation(maps: Tensor, reach: int) -> Tensor:
    """(clips, T, C, h, w) -> (clips, T, (2 reach + 1)², h, w): the cosines with the next frame's cells."""
    cells = maps.permute(0, 1, 3, 4, 2).float()
    cells = cells - cells.mean(dim=(1, 2, 3), keepdim=True)
    cells = F.normalize(cells * (cells.square().mean(dim=(1, 2, 3), keepdim=True) + 1e-4).rsqrt(), dim=-1)
    following = F.pad(_next_frames(cells), (0, 0, *[reach] * 4))
    (rows, columns), shifts = cells.shape[2:4], torch.arange(2 * reach + 1, device=maps.device)
    band = (torch.arange(columns, device=maps.device)[:, None] + shifts).expand(*cells.shape[:4], -1)
    # Whole rows against whole rows, of which a band is kept: products of matrices are that much faster.
    by_row = [
        (cells @ following[:, :, down : down + rows].mT).gather(-1, band) for down in range(len(shifts))
    ]
    return torch.cat(by_row, dim=-1).permute(0, 1, 4, 2, 3)


class TemporalHead(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.motions = sum((2 * reach + 1) ** 2 for reach in _REACHES)
        self.scaler = Scaler(self.motions + channels)
        self.appearance = nn.Linear(channels, _APPEARANCE)
        # No normalisation within a clip, which would erase how much it moves. ReLUs would die here.
        self.layers = nn.Sequential(
            *(nn.Conv2d(self.motions + 2 * _APPEARANCE + 2, _MIXED, 1), nn.GELU()),
            *(nn.Conv2d(_MIXED, _WIDTH, 3, stride=2, padding=1), nn.GELU()),
            *(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1), nn.GELU()),
            *(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1), nn.GELU()),
        )

    def forward(self, cells: Tensor) -> Tensor:
        """(clips, T, h, w, motion and then features) -> (clips, width, T, h / 2, w / 2)"""
        scaled = self.scaler(cells)
        motion, appearance = scaled[..., : self.motions], self.appearance(scaled[..., self.motions :])
        # Each cell is told its place, since one shift is inward on one wall and outward on the other.
        axes = [torch.linspace(-1.7, 1.7, side, device=cells.device) for side in cells.shape[2:4]]
        places = torch.stack(torch.meshgrid(axes, indexing="ij"), dim=-1).expand(*cells.shape[:4], 2)
        inputs = torch.cat([motion, appearance, _next_frames(appearance) - appearance, places], dim=-1)
        maps = self.layers(inputs.flatten(0, 1).permute(0, 3, 1, 2))
        return maps.unflatten(0, cells.shape[:2]).transpose(1, 2)


class MotionBackbone(Backbone):
    trunk: FrameEncoder

    def __init__(self, described: dict[str, Any]) -> None:
        """`described` is from `describe_encoder`."""
        super().__init__(FrameEncoder(described), _WIDTH, described["mean"], described["std"])
        self.head = TemporalHead(self.trunk.channels)

    @torch.no_grad()
    def adapt(self, chunks: Iterable[Tensor]) -> None:
        """Standardises the head's input by these clips."""
        cells = torch.cat([self._cells(clips).flatten(0, 3) for clips in chunks])
        self.head.scaler.fit(cells.numpy().T, clip=False)

    def feature_map(self, clips: Tensor) -> Tensor:
        return self.head(self._cells(clips))

    def _cells(self, clips: Tensor) -> Tensor:
        mean, std = self.colours
        frames = ((clips - mean) / std).transpose(1, 2).flatten(0, 1)
        maps = self.trunk(frames.contiguous(memory_format=torch.channels_last))
        fine, coarse = (
            local_correlation(each.unflatten(0, (len(clips), -1)), reach).flatten(0, 1)
            for each, reach in zip(maps, _REACHES, strict=True)
        )
        fine = F.adaptive_avg_pool2d(fine, (coarse.shape[2], coarse.shape[3]))
        cells = torch.cat([fine, coarse, maps[1]], dim=1).permute(0, 2, 3, 1)
        return cells.unflatten(0, (len(clips), -1)).float()
