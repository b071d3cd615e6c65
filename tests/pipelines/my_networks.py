"""A user's file, with a network for each pipeline."""

from torch import nn


class TinyEcg(nn.Module):
    def __init__(self, outputs, tabular):
        super().__init__()
        self.filters, self.output = nn.Conv1d(12, 8, 9, stride=4), nn.Linear(8, outputs)

    def forward(self, waveform, tabular):
        return self.output(self.filters(waveform).relu().mean(dim=-1))


class MaxPooling(nn.Module):
    def __init__(self, width, outputs):
        super().__init__()
        self.output = nn.Linear(width, outputs)

    def forward(self, features, mask):
        return self.output(features).masked_fill(~mask[..., None], -1e9).amax(dim=1)


class TinyVideo(nn.Conv3d):
    width = 6

    def __init__(self):
        super().__init__(3, self.width, 3, stride=2, padding=1)


class TinySegmenter(nn.Conv3d):
    reach = 1

    def __init__(self):
        super().__init__(1, 1, 3, padding=1)

    def forward(self, clips):
        return super().forward(clips[:, None])[:, 0]


class Squeezed(MaxPooling):
    def forward(self, features, mask):
        return super().forward(features, mask)[:, 0]
