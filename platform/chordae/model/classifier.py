"""A Method for the usual case: an ordinary network, from an examination's arrays to logits."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from chordae.model.method import Batch, Examinations, Inputs, Method, Output
from chordae.model.separate_members import SeparateMembers
from chordae.tasks.joint_loss import JointLoss


class Classifier(Method):
    """It brings the batches, the ensemble, and the loss of each target's task."""

    @abstractmethod
    def module(self, outputs: int) -> nn.Module:
        """Maps arrays (cases, recordings, ...) and a mask (cases, recordings) to logits (cases, outputs).

        Every recording's array has the same shape. The mask is False for the zeros that pad a case.
        """

    def inputs(self, examinations: Examinations) -> Inputs:
        table = examinations.cohort.examinations
        hashes = examinations.cohort.recordings.groupby("exam_id")["sha256"].agg(list)[table["exam_id"]]
        labels = self.truth(examinations)

        def batch(cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
            # Read as they are needed, since a cohort's arrays may not fit in memory.
            bags = [
                np.stack([examinations.arrays[each] for each in bag]) for bag in hashes.iloc[cases.ravel()]
            ]
            arrays = nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, bags)), batch_first=True)
            mask = torch.arange(arrays.shape[1]) < torch.tensor(list(map(len, bags)))[:, None]
            return {
                "arrays": arrays.unflatten(0, cases.shape),
                "mask": mask.unflatten(0, cases.shape),
                "labels": torch.from_numpy(labels[cases]),
            }

        return batch

    def network(self, seeds: Sequence[int]) -> SeparateMembers:
        loss = self.joint_loss
        return SeparateMembers(lambda: _WithLoss(self.module(loss.width), loss), seeds)


class _WithLoss(nn.Module):
    def __init__(self, module: nn.Module, loss: JointLoss) -> None:
        super().__init__()
        self.module, self.loss = module, loss

    def forward(self, batch: Batch) -> Output:
        logits = self.module(batch["arrays"], batch["mask"]).double()
        return Output(self.loss.scores(logits), self.loss(logits, batch["labels"]).float())
