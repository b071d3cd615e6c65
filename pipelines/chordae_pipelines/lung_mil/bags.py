"""Each examination's recordings as a padded bag, for batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from chordae.model.method import Batch, Examinations
from chordae_pipelines.lung_mil.inputs import bag_positions, instances_of


@dataclass(frozen=True)
class Bags:
    features: Tensor  # (recordings + 1, width); the last row is padding
    sites: Tensor  # (recordings + 1, sites), one-hot
    slots: Tensor  # (cases, most recordings): rows of the two above, or -1 for padding

    @classmethod
    def of(cls, examinations: Examinations, sites: Sequence[str]) -> "Bags":
        features, one_hot = instances_of(examinations, sites)
        case, position = bag_positions(examinations)
        slots = np.full((len(examinations), position.max() + 1), -1)
        slots[case, position] = np.arange(len(features))
        return cls(_with_padding(features), _with_padding(one_hot), torch.from_numpy(slots))

    def batch(self, cases: np.ndarray) -> Batch:
        slots = self.slots[cases.copy()]
        slots = slots[..., : int((slots >= 0).sum(dim=-1).max())]
        rows = slots.flatten() % len(self.features)
        return {
            "features": self.features.index_select(0, rows).unflatten(0, slots.shape),
            "sites": self.sites.index_select(0, rows).unflatten(0, slots.shape),
            "mask": slots >= 0,
        }


def _with_padding(rows: np.ndarray) -> Tensor:
    return torch.tensor(np.pad(rows, ((0, 1), (0, 0))))
