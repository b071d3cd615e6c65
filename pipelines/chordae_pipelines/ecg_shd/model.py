"""EchoNext-Mini: a one-dimensional ResNet-34 whose pooled features meet the tabular ones in one linear layer.

The attributes are named as in the released checkpoint, which therefore loads unchanged.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEADS = 12


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Conv1d:
    return nn.Conv1d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, dropout: float) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(inputs, outputs, 7, stride), nn.BatchNorm1d(outputs)
        self.dropout = nn.Dropout(dropout)
        self.conv2, self.bn2 = _convolution(outputs, outputs, 7), nn.BatchNorm1d(outputs)
        self.downsample = (
            nn.Sequential(_convolution(inputs, outputs, 1, stride), nn.BatchNorm1d(outputs))
            if stride > 1
            else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        branch = self.dropout(self.bn1(self.conv1(x)).relu_())
        return (self.bn2(self.conv2(branch)) + self.downsample(x)).relu_()


class EchoNextMini(nn.Module):
    def __init__(self, labels: int, tabular: int, width: int, blocks: Sequence[int], dropout: float) -> None:
        super().__init__()

        def stage(index: int) -> nn.Sequential:
            channels = width * 2**index
            first = (channels // 2, channels, 2) if index else (channels, channels, 1)
            shapes = [first, *[(channels, channels, 1)] * (blocks[index] - 1)]
            return nn.Sequential(*(ResidualBlock(*shape, dropout) for shape in shapes))

        self.conv1, self.bn1 = _convolution(LEADS, width, 15, stride=2), nn.BatchNorm1d(width)
        self.layer1, self.layer2, self.layer3, self.layer4 = map(stage, range(4))
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(2 * 8 * width + tabular, labels)

    def forward(self, waveform: Tensor, tabular: Tensor) -> Tensor:
        """Standardised (cases, 12, samples) and (cases, features), to logits (cases, labels)."""
        x = F.max_pool1d(self.bn1(self.conv1(waveform)).relu_(), 3, stride=2, padding=1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        pooled = self.dropout(torch.cat([x.mean(dim=-1), x.amax(dim=-1)], dim=1))
        return self.output(torch.cat([pooled, tabular], dim=1))
