"""Each examination's recordings as a padded bag, for batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from chordae.model.method import Batch, Examinations
from chordae_pipelines.lung_mil.inputs import bag_positions, mean_features, one_hot_sites
from chordae_pipelines.lung_mil.params import LungParams


class Bags:
    """Of a frozen encoder's features. Every tensor of a batch starts with (members, cases, recordings)."""

    def __init__(self, examinations: Examinations, sites: Sequence[str], params: LungParams) -> None:
        self.examinations, self.params = examinations, params
        self.by_recording = {name: _with_padding(rows) for name, rows in self._held(sites).items()}
        case, position = bag_positions(examinations)
        self.slots = np.full((len(examinations), position.max() + 1), -1)  # rows of those; -1 is padding
        self.slots[case, position] = np.arange(len(case))

    def batch(self, cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
        slots = torch.from_numpy(self._slots(cases))
        rows = slots.flatten() % len(self.by_recording["sites"])
        held = {name: each.index_select(0, rows) for name, each in self.by_recording.items()}
        return {name: each.unflatten(0, slots.shape) for name, each in held.items()} | {"mask": slots >= 0}

    def features_of(self, cases: np.ndarray) -> Tensor:
        """(recordings, width), with no padding."""
        slots = self.slots[cases]
        return self.by_recording["features"].index_select(0, torch.from_numpy(slots[slots >= 0]))

    def _held(self, sites: Sequence[str]) -> dict[str, np.ndarray]:
        """What is small enough to keep in memory, with a row for each recording."""
        features = {} if self.params.tunes else {"features": mean_features(self.examinations)}
        return features | {"sites": one_hot_sites(self.examinations, sites)}

    def _slots(self, cases: np.ndarray) -> np.ndarray:
        slots = self.slots[cases]
        return slots[..., : (slots >= 0).sum(axis=-1).max()]


class FrameBags(Bags):
    """For fine-tuning: in place of features, `frames` as they are stored, and which of them are `real`."""

    def batch(self, cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
        slots, taken, jitters = self._slots(cases), {}, {}
        for member, case, place in np.argwhere(slots >= 0):
            rng = None if draws is None else np.random.default_rng([draws[member, case], place])
            taken[member, case, place] = self._frames(slots[member, case, place], rng)
            if rng and self.params.describe_augmentation():
                jitters[member, case, place] = torch.from_numpy(self.params.jitter(rng))
        longest = max(taken.values(), key=len)
        frames = torch.zeros(*slots.shape, *longest.shape)
        real = torch.zeros(frames.shape[:4], dtype=torch.bool)
        for at, each in taken.items():
            frames[at][: len(each)], real[at][: len(each)] = each, True
        batch = super().batch(cases) | {"frames": frames, "real": real}
        if jitters:  # a recording's frames share one
            batch["jitter"] = torch.zeros(*real.shape, len(next(iter(jitters.values()))))
            for at, jitter in jitters.items():
                batch["jitter"][at] = jitter
        return batch

    def _frames(self, row: int, rng: np.random.Generator | None) -> Tensor:
        params, examinations = self.params, self.examinations
        stored = examinations.arrays[examinations.cohort.recordings["sha256"].iloc[row]]
        if rng is None:
            return torch.tensor(stored)
        return torch.tensor(stored[rng.permutation(len(stored))[: params.tuned_frames]])


@dataclass(frozen=True)
class LungInputs:
    """Batches of what each case has, and of its bag."""

    by_case: Batch
    bags: Bags | None

    def __call__(self, cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
        rows = self.rows(cases)
        return rows | self.bags.batch(cases, draws) if self.bags else rows

    def rows(self, cases: np.ndarray) -> Batch:
        return {name: values[cases.copy()] for name, values in self.by_case.items()}


def _with_padding(rows: np.ndarray) -> Tensor:
    return torch.tensor(np.pad(rows, ((0, 1), (0, 0))))
