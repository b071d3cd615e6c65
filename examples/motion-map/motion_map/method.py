import torch
from torch import Tensor, nn

from chordae.model.classifier import Classifier


class MotionNet(nn.Module):
    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.encode = nn.Sequential(
            nn.Conv2d(2, width, 5, stride=2),
            nn.ReLU(),
            nn.Conv2d(width, width, 3, stride=2),
            nn.AdaptiveMaxPool2d(1),
        )
        self.classify = nn.Linear(width, outputs)

    def forward(self, maps: Tensor, mask: Tensor) -> Tensor:
        features = self.encode(maps.flatten(0, 1)).reshape(*mask.shape, -1)  # (cases, recordings, width)
        return self.classify(features.masked_fill(~mask[..., None], -torch.inf).amax(dim=1))


class MotionMethod(Classifier):
    def module(self, outputs: int) -> nn.Module:
        return MotionNet(self.params.width, outputs)

    def describe(self) -> str:
        return f"Two convolutions of {self.params.width} channels, and their maximum over an examination."
