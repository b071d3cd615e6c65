"""A Method for the usual case: an ordinary network, from an examination's arrays to logits."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from chordae.model.method import Batch, Examinations, Inputs, Layout, Method, Output
from chordae.model.separate import SeparateMembers
from chordae.model.targets import as_matrix


class Classifier(Method):
    """It brings the batches, the ensemble, and cross-entropy for binary labels and exclusive classes."""

    @abstractmethod
    def module(self, outputs: int) -> nn.Module:
        """Maps arrays (cases, recordings, ...) and a mask (cases, recordings) to logits (cases, outputs).

        Every recording's array has the same shape. The mask is False for the zeros that pad a case.
        """

    @staticmethod
    def layout_for(params: Any, development: Examinations) -> Layout:
        data = development.data
        return {"outputs": [len(data.classes.get(label, ())) or 1 for label in data.labels]}

    def inputs(self, examinations: Examinations) -> Inputs:
        table = examinations.cohort.examinations
        hashes = examinations.cohort.recordings.groupby("exam_id")["sha256"].agg(list)[table["exam_id"]]
        labels = as_matrix(self.targets(table, examinations.data))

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
        widths = self.layout["outputs"]
        return SeparateMembers(lambda: _WithLoss(self.module(sum(widths)), widths), seeds)


class _WithLoss(nn.Module):
    def __init__(self, module: nn.Module, widths: list[int]) -> None:
        super().__init__()
        self.module, self.widths = module, widths

    def forward(self, batch: Batch) -> Output:
        # In single precision, a probability near 1 would no longer tell its logit.
        logits = self.module(batch["arrays"], batch["mask"]).double()
        probabilities, losses = [], []
        for own, truth in zip(
            logits.split(self.widths, 1), batch["labels"].split(self.widths, 1), strict=True
        ):
            if binary := own.shape[1] == 1:  # as two classes, with a logit of zero for the negative one
                own, truth = F.pad(own, (0, 1)), torch.cat([truth, 1 - truth], 1)
            probabilities.append(own.softmax(1)[:, :1] if binary else own.softmax(1))
            losses.append(-(truth.nan_to_num() * own.log_softmax(1)).sum(1))  # an unknown label adds nothing
        return Output(torch.cat(probabilities, 1), torch.stack(losses).mean(0).float())
