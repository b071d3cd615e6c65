"""E(.): the base, overview and focus stages."""

from torch import Tensor, nn

from chordae_pipelines.echo_seg.network.blocks import BasicBlock, DynamicBlock
from chordae_pipelines.echo_seg.network.layers import convolution, resized
from chordae_pipelines.echo_seg.params import EncoderParams


class Focus(nn.Module):
    def __init__(self, channels: int, context_channels: int, depth: int, params: EncoderParams) -> None:
        super().__init__()
        self.prompt = convolution(context_channels, channels, 1)
        self.blocks = nn.ModuleList(
            DynamicBlock(channels, params.focus_kernels, params.expansion) for _ in range(depth)
        )

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        context = resized(self.prompt(context), x)
        for block in self.blocks:
            x = block(x, context)
        return x


class Encoder(nn.Module):
    def __init__(self, params: EncoderParams) -> None:
        super().__init__()
        widths = params.widths
        half = widths[0] // 2
        self.stem = nn.Sequential(
            *(convolution(1, half, stride=2), nn.GELU(), convolution(half, half), nn.GELU()),
            *(convolution(half, widths[0], stride=2), nn.GELU()),
        )
        self.stages = nn.ModuleList(
            nn.Sequential(
                convolution(inputs, width, stride=stride),
                *(BasicBlock(width, kernel, params.expansion) for _ in range(depth)),
            )
            for inputs, width, stride, depth, kernel in zip(
                (widths[0], *widths[:3]), widths, (1, 2, 2, 2), params.depths, params.kernels, strict=True
            )
        )
        self.focus3 = Focus(widths[2], widths[3], params.focus_depths[0], params)
        self.focus4 = Focus(widths[3], widths[2], params.focus_depths[1], params)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """(frames, 1, size, size) to F1, F2, F̃3 and F̃4, at strides 4 to 32."""
        features = [self.stem(frames)]
        for stage in self.stages:
            features.append(stage(features[-1]))  # equation 3
        _, f1, f2, f3, f4 = features
        f3 = self.focus3(f3, f4)  # equation 4
        return f1, f2, f3, self.focus4(f4, f3)  # equation 5
