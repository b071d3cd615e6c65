"""The lung-mil network. Every tensor starts with the member, so a trial's heads run as one module."""

from collections.abc import Sequence

import torch
from torch import Generator, Tensor, nn
from torch.nn import functional as F

from chordae.model.method import Batch, Output
from chordae.tasks.joint_loss import JointLoss
from chordae_pipelines.lung_mil.clinical import ClinicalModel
from chordae_pipelines.lung_mil.instances import InstanceLinear, Instances, StackedLinear
from chordae_pipelines.lung_mil.normalisers import NORMALISERS, Affine
from chordae_pipelines.lung_mil.params import LungParams


class SiteEmbedding(nn.Module):
    """Additive. It starts at zero, so a site that training never saw adds nothing."""

    def __init__(self, members: int, sites: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(members, sites, width))

    def forward(self, normalised: Affine, sites: Tensor) -> Instances:
        """`sites` is one-hot, (members, cases, recordings, sites), and all zero where the site is unknown."""
        features, scale, shift = normalised
        return Instances(
            features, scale, F.pad(sites, (1, 0), value=1), torch.cat([shift, self.weight], dim=1)
        )


class AttentionPooling(nn.Module):
    """a = softmax(w . tanh(V h)) over a patient's real recordings, and the pooled vector sum(a h)."""

    def __init__(self, generators: Sequence[Generator], width: int, hidden: int) -> None:
        super().__init__()
        self.v = InstanceLinear(generators, width, hidden)
        self.w = StackedLinear(generators, hidden, 1, bias=False)

    def forward(self, h: Instances | Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        attention = self.w(self.v(h).tanh()).squeeze(-1).masked_fill(~mask, -torch.inf).softmax(dim=-1)
        pooled = (
            (attention[..., None] * h).sum(dim=-2) if isinstance(h, Tensor) else h.weighted_sum(attention)
        )
        return pooled, attention


class ImageHead(nn.Module):
    """Normaliser, site embedding, attention pooling, classifier.

    The baseline system has an MLP before the pooling, and another as its classifier.
    """

    def __init__(
        self, params: LungParams, seeds: Sequence[int], width: int, sites: int, fused: int, logits: int
    ) -> None:
        super().__init__()
        generators, hidden = [Generator().manual_seed(seed) for seed in seeds], params.hidden
        self.normaliser = NORMALISERS[params.normaliser](len(seeds), width)
        self.site_embedding = SiteEmbedding(len(seeds), sites, width)
        self.projection: nn.Module
        self.classifier: nn.Module
        if params.head == "baseline":
            self.projection = _mlp(generators, width, hidden, hidden)
            self.pooling = AttentionPooling(generators, hidden, hidden)
            self.classifier = _mlp(generators, hidden + fused, hidden, logits)
        else:
            self.projection = nn.Identity()
            self.pooling = AttentionPooling(generators, width, hidden)
            self.classifier = StackedLinear(generators, width + fused, logits)

    def pool(self, batch: Batch) -> tuple[Tensor, Tensor]:
        h = self.site_embedding(self.normaliser(batch["features"], batch["mask"]), batch["sites"])
        return self.pooling(self.projection(h), batch["mask"])

    def forward(self, batch: Batch, clinical: Tensor | None) -> Tensor:
        pooled, _ = self.pool(batch)
        return self.classifier(pooled if clinical is None else torch.cat([pooled, clinical], dim=-1))


class CustomHead(nn.Module):
    """The normaliser and the site embedding, and then each member's copy of a user's network."""

    def __init__(self, params: LungParams, members: nn.ModuleList, width: int, sites: int) -> None:
        super().__init__()
        self.normaliser = NORMALISERS[params.normaliser](len(members), width)
        self.site_embedding, self.members = SiteEmbedding(len(members), sites, width), members

    def forward(self, batch: Batch, clinical: None) -> Tensor:
        h = self.site_embedding(self.normaliser(batch["features"], batch["mask"]), batch["sites"]).formed()
        bags = zip(self.members, h * batch["mask"][..., None], batch["mask"], strict=True)
        return torch.stack([member(features, mask) for member, features, mask in bags])


class LungNetwork(nn.Module):
    """Images alone, clinical data alone, the average of those two scores, or early fusion."""

    def __init__(
        self,
        params: LungParams,
        loss: JointLoss,
        images: ImageHead | CustomHead | None,
        clinical: ClinicalModel | None,
    ) -> None:
        super().__init__()
        self.params, self.loss, self.images, self.clinical = params, loss, images, clinical

    def logits(self, batch: Batch) -> list[Tensor]:
        """Of each model whose scores are averaged."""
        logits = []
        if self.images:
            is_early = self.params.inputs == "early"
            fused = self.clinical.standardised(batch["clinical"]) if self.clinical and is_early else None
            logits.append(self.images(batch, fused))
        if self.clinical and self.params.inputs != "early":
            logits.append(self.clinical(batch["clinical"]))
        return logits

    def scores(self, logits: list[Tensor]) -> Tensor:
        return self.loss.scores(torch.stack(logits).detach()).mean(dim=0)

    def forward(self, batch: Batch) -> Output:
        logits = self.logits(batch)
        weight = batch["labels"].new_full((self.loss.outputs,), self.params.positive_weight)
        # Only the first has weights to learn: score averaging joins two models that were trained apart.
        return Output(self.scores(logits), self.loss(logits[0].float(), batch["labels"], weight))


def _mlp(generators: Sequence[Generator], inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        InstanceLinear(generators, inputs, hidden), nn.ReLU(), StackedLinear(generators, hidden, outputs)
    )
