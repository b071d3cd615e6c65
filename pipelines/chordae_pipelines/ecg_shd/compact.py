"""A small ResNet for short crops, with a strided stem that makes its steps cheap."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from chordae_pipelines.ecg_shd.model import LEADS

_WIDTHS = (1, 1.5, 2, 3)  # of each stage, as multiples of the first's


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """Over a picture of one row, since only two dimensions have the faster layout with channels last."""
    convolution = nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(inputs, outputs, 5, stride), _convolution(outputs, outputs, 5)
        self.shortcut = _convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()
        nn.init.zeros_(self.second.get_parameter("1.weight"))  # so that it starts as its shortcut

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu_()) + self.shortcut(x)).relu_()


class CompactResNet(nn.Module):
    def __init__(self, labels: int, tabular: int, width: int, blocks: Sequence[int], dropout: float) -> None:
        """The stem counts as the first stage's first block."""
        super().__init__()
        widths = [round(width * multiple) for multiple in _WIDTHS]
        layers: list[nn.Module] = []
        for stage, (channels, count) in enumerate(zip(widths, blocks, strict=True)):
            if stage:
                layers.append(_Block(widths[stage - 1], channels, stride=2))
            else:
                layers += [_convolution(LEADS, channels, 15, stride=4), nn.ReLU(inplace=True)]
            layers += [_Block(channels, channels, stride=1) for _ in range(count - 1)]
        self.layers, self.dropout = nn.Sequential(*layers), nn.Dropout(dropout)
        self.output = nn.Linear(widths[-1] + tabular, labels)

    def forward(self, waveform: Tensor, tabular: Tensor) -> Tensor:
        """Standardised (cases, 12, samples) and (cases, features), to logits (cases, labels)."""
        x = self.layers(waveform[:, :, None].contiguous(memory_format=torch.channels_last))
        return self.output(torch.cat([self.dropout(x.mean(dim=(2, 3))), tabular], dim=1))
