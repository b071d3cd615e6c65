"""EchoHMIL (Zhang et al.), under the paper's names and the numbers of its equations."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from chordae.model.method import Batch, Output
from chordae_pipelines.echo_hmil.clip_encoders import ClipEncoder
from chordae_pipelines.echo_hmil.novelty import APPEARANCE_WIDTH, Novelty
from chordae_pipelines.echo_hmil.params import EchoParams

UNKNOWN = -1  # a diagnosis is its place among the classes, where 0 is normal; and a view, among the views


class Logits(NamedTuple):
    binary: Tensor  # (cases,)
    subtype: Tensor  # (cases, subtypes)

    def probabilities(self) -> tuple[Tensor, Tensor, Tensor]:
        """Of a target lesion (equation 6), of each subtype given one (equation 7), and of each class."""
        lesion, subtype = self.binary.sigmoid()[:, None], self.subtype.softmax(dim=1)
        return lesion, subtype, torch.cat([(-self.binary).sigmoid()[:, None], lesion * subtype], dim=1)


class AttentionPooling(nn.Module):
    def __init__(self, d: int, r: int) -> None:
        super().__init__()
        self.V, self.w = nn.Linear(d, r), nn.Linear(r, 1, bias=False)

    def forward(self, z: Tensor, present: Tensor) -> Tensor:
        """The attention weights, (cases, clips)."""
        score = self.w(self.V(z).tanh()).squeeze(-1).float()  # equation 3: w' tanh(V z + b)
        return score.masked_fill(~present, -torch.inf).softmax(dim=1)  # equation 4


class MeanPooling(nn.Module):
    def forward(self, z: Tensor, present: Tensor) -> Tensor:
        return present / present.sum(dim=1, keepdim=True)


def side_by_side(z: Tensor, views: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Not in the paper: the mean of each view, (cases, count * d), and the clips' shares in them.

    Any one weighted mean loses what differs between two clips, such as end-diastole and end-systole.
    """
    belongs = views[:, None] == torch.arange(count, device=z.device)[:, None]  # (cases, count, clips)
    weights = (belongs / belongs.sum(dim=2, keepdim=True).clamp(min=1)).to(z.dtype)
    return (weights @ z).flatten(1), F.normalize(weights.sum(dim=1), p=1)


class HierarchicalHeads(nn.Module):
    def __init__(self, d: int, subtypes: int, subtype_weight: float) -> None:
        super().__init__()
        self.W_b, self.W_s, self.subtype_weight = nn.Linear(d, 1), nn.Linear(d, subtypes), subtype_weight

    def forward(self, h: Tensor) -> Logits:
        return Logits(self.W_b(h).squeeze(1).float(), self.W_s(h).float())

    def loss(self, logits: Logits, diagnosis: Tensor, counts: Tensor) -> Tensor:
        """The gated multi-task objective. The gate multiplies: ZeRO fails if a worker skips a head."""
        lesion = diagnosis > 0
        binary_weights = balanced_class_weights(torch.stack([counts[0], counts[1:].sum()]))
        binary = F.binary_cross_entropy_with_logits(logits.binary, lesion.float(), reduction="none")
        subtype = F.cross_entropy(
            logits.subtype, (diagnosis - 1).clamp(min=0), balanced_class_weights(counts[1:]), reduction="none"
        )
        return binary_weights[lesion.long()] * binary + self.subtype_weight * lesion * subtype


class FlatHead(nn.Module):
    """The ablation: one softmax over every class, read as the same two questions."""

    def __init__(self, d: int, subtypes: int) -> None:
        super().__init__()
        self.W = nn.Linear(d, 1 + subtypes)

    def forward(self, h: Tensor) -> Logits:
        logits = self.W(h).float()
        return Logits(logits[:, 1:].logsumexp(dim=1) - logits[:, 0], logits[:, 1:])

    def loss(self, logits: Logits, diagnosis: Tensor, counts: Tensor) -> Tensor:
        normal = logits.subtype.logsumexp(dim=1) - logits.binary
        every = torch.cat([normal[:, None], logits.subtype], dim=1)
        return F.cross_entropy(every, diagnosis, balanced_class_weights(counts), reduction="none")


def balanced_class_weights(counts: Tensor) -> Tensor:
    """Class weights under which every class counts alike, and the mean case has a weight of 1."""
    return counts.sum() / (len(counts) * counts)


class BagNetwork(nn.Module, ABC):
    """From a bag of clips to the examination's embedding. A subclass adds the `heads`."""

    heads: nn.Module

    def __init__(self, params: EchoParams, f: ClipEncoder, views: int) -> None:
        """With `views`, so many are pooled apart."""
        super().__init__()
        self.f = f
        d, attends = self.f.width, params.pooling == "attention"
        self.pooling = AttentionPooling(d, params.attention_width) if attends else MeanPooling()
        self.views, self.pooled_width = views, d * max(views, 1)
        described = (self.pooled_width + d, *[APPEARANCE_WIDTH] * params.reads_pixels)
        self.novelties = nn.ModuleList(map(Novelty, described))

    def forward(self, batch: Batch) -> Output:
        present = batch["present"]  # (cases, clips): the bag of equation 1, padded
        jitter = batch["jitter"][present] if "jitter" in batch else None
        embeddings = self.f(batch["clips"][present], jitter).float()  # equation 2
        z = embeddings.new_zeros(*present.shape, self.f.width).index_put((present,), embeddings)
        logits = self.heads(self.pool(z, present, batch.get("views"))[0])
        return Output(self.outputs(logits), self.loss(logits, batch))

    def pool(self, z: Tensor, present: Tensor, views: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The examination's embedding H (equation 5), and the weights that gave it."""
        if self.views and views is not None:
            return side_by_side(z, views.masked_fill(~present, UNKNOWN), self.views)
        attention = self.pooling(z, present)
        return (attention[..., None] * z).sum(dim=1), attention

    @abstractmethod
    def outputs(self, logits: Any) -> Tensor:
        """In the order of the method's targets."""

    @abstractmethod
    def loss(self, logits: Any, batch: Batch) -> Tensor: ...

    @abstractmethod
    def to_explain(self, outputs: np.ndarray) -> tuple[Any, list[str]]:
        """From an ensemble's outputs for one case, the choice for `explained`, and each map's heading."""

    @abstractmethod
    def explained(self, logits: Any, choice: Any) -> list[Tensor]:
        """The scalars of one case whose Grad-CAM maps are drawn."""


class EchoHMIL(BagNetwork):
    heads: HierarchicalHeads | FlatHead
    counts: Tensor  # of each class, among the training examinations

    def __init__(self, params: EchoParams, classes: Sequence[str], f: ClipEncoder, views: int = 0) -> None:
        """A binary label has no `classes`, and is triage with a single subtype."""
        super().__init__(params, f, views)
        d, subtypes, flat = self.pooled_width, max(len(classes) - 1, 1), params.head == "flat"
        self.heads = FlatHead(d, subtypes) if flat else HierarchicalHeads(d, subtypes, params.subtype_weight)
        self.classes = classes
        self.register_buffer("counts", torch.ones(1 + subtypes))

    def outputs(self, logits: Logits) -> Tensor:
        lesion, subtype, diagnosis = logits.probabilities()
        wanted = {0: [lesion], 2: [lesion, diagnosis]}.get(len(self.classes), [lesion, subtype, diagnosis])
        return torch.cat(wanted, dim=1)

    def loss(self, logits: Logits, batch: Batch) -> Tensor:
        known = batch["diagnosis"] != UNKNOWN
        return known * self.heads.loss(logits, known * batch["diagnosis"], self.counts)

    def to_explain(self, outputs: np.ndarray) -> tuple[int, list[str]]:
        """The most probable subtype, if there are several."""
        if len(subtypes := self.classes[1:]) < 2:
            return 0, ["Triage"]
        subtype = int(outputs[-len(subtypes) :].argmax())
        return subtype, ["Triage", f"Subtype, if a lesion: {subtypes[subtype]}"]

    def explained(self, logits: Logits, choice: int) -> list[Tensor]:
        """The binary head, and this subtype against the mean of the subtypes."""
        return [logits.binary[0], logits.subtype[0, choice] - logits.subtype.mean()]
