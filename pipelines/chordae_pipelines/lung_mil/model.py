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
from chordae_pipelines.lung_mil.tuned_encoders import TunedEncoders


class SiteEmbedding(nn.Module):
    """Additive. It starts at zero, so a site that training never saw adds nothing."""

    def __init__(self, members: int, sites: int, width: int) -> None:
        super().__init__()
        weight = torch.zeros(members, sites, width)
        self.weight = nn.Parameter(weight) if sites else nn.Buffer(weight)  # ZeRO-3 fails on an empty one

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
        half_tanh = (2 * self.v(h).float()).sigmoid() - 0.5  # on some CPUs, tanh takes ten times as long
        attention = (2 * self.w(half_tanh)).squeeze(-1).masked_fill(~mask, -torch.inf).softmax(dim=-1)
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
        self.fused = fused
        if params.penalty and isinstance(self.classifier, StackedLinear):
            nn.init.zeros_(self.classifier.weight)

    def ridge_penalty(self, penalty: float, clinical_penalty: float) -> Tensor:
        """(members,): it gives a layer's weights a prior variance of 1 / (penalty x the layer's inputs).

        The attention's last layer is spared, or attention would stay even whatever the evidence.
        """
        layers = (each for each in self.modules() if isinstance(each, StackedLinear))
        takes_clinical = next(each for each in self.classifier.modules() if isinstance(each, StackedLinear))
        parts = []
        for layer in (each for each in layers if each is not self.pooling.w):
            squares = layer.weight.square().sum(dim=-1)  # (members, inputs)
            inputs = squares.shape[1] - self.fused * (layer is takes_clinical)
            parts += [penalty * inputs * squares[:, :inputs], clinical_penalty * squares[:, inputs:]]
        return torch.cat(parts, dim=1).sum(dim=1) / 2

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
        encoders: TunedEncoders | None,
        members: int,
    ) -> None:
        super().__init__()
        self.params, self.loss, self.images, self.clinical = params, loss, images, clinical
        self.encoders = encoders
        # Of each member's training cases, once `adapt_loss` has seen them. Scoring needs neither.
        self.class_weights = nn.Buffer(torch.ones(members, 1, loss.outputs), persistent=False)
        self.cases = nn.Buffer(torch.zeros(members, 1), persistent=False)

    def adapt_loss(self, member: int, truth: Tensor) -> None:
        self.cases[member] = len(truth)
        if self.params.balanced:
            self.class_weights[member] = self.loss.balancing(truth.nanmean(dim=0))

    def encoded(self, batch: Batch) -> Batch:
        return batch | {"features": self.encoders(batch)} if self.encoders else batch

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
        logits = self.logits(self.encoded(batch))
        weight = self.params.positive_weight * self.class_weights
        # Only the first has weights to learn: score averaging joins two models that were trained apart.
        loss = self.loss(logits[0].float(), batch["labels"], weight)
        return Output(self.scores(logits), self._penalised(loss) if self.training else loss)

    def _penalised(self, loss: Tensor) -> Tensor:
        """With the penalty's gradient and not its value, so it can be compared with the held-out loss."""
        if not (self.params.penalty and isinstance(self.images, ImageHead) and self.cases.all()):
            return loss
        total = self.images.ridge_penalty(self.params.penalty, self.params.clinical_penalty)
        share = total[:, None] / (self.cases * len(self.loss.losses))  # the loss is a mean over those
        return loss + (share - share.detach())


def _mlp(generators: Sequence[Generator], inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        InstanceLinear(generators, inputs, hidden), nn.ReLU(), StackedLinear(generators, hidden, outputs)
    )
