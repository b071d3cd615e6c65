"""EchoHMIL's encoder and pooling under one linear layer, for labels that are no diagnosis to triage."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from chordae.model.method import Batch
from chordae.tasks.joint_loss import JointLoss
from chordae.tasks.scores import Scores
from chordae_pipelines.echo_hmil.clip_encoders import ClipEncoder
from chordae_pipelines.echo_hmil.model import BagNetwork
from chordae_pipelines.echo_hmil.params import EchoParams


class PlainNetwork(BagNetwork):
    def __init__(self, params: EchoParams, loss: JointLoss, f: ClipEncoder, views: int) -> None:
        super().__init__(params, f, views)
        self.heads, self.joint_loss = nn.Linear(self.pooled_width, loss.width), loss
        # Random weights on thousands of features would add noise that a short training does not remove.
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)

    def outputs(self, logits: Tensor) -> Tensor:
        return self.joint_loss.scores(logits)

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return self.joint_loss(logits.float(), batch["labels"])

    def to_explain(self, outputs: np.ndarray) -> tuple[list[int], list[str]]:
        """Each label's one logit, or else that of its likeliest class."""
        places, headings, start = [], [], 0
        for loss in self.joint_loss.losses:
            names = Scores.of(loss.target).outputs
            places.append(int(outputs[start : (start := start + len(names))].argmax()) * (loss.width > 1))
            headings.append(names[places[-1]] if loss.width > 1 else f"Raises {loss.target.name}")
        return places, headings

    def explained(self, logits: Tensor, choice: Sequence[int]) -> list[Tensor]:
        parts = logits[0].split([loss.width for loss in self.joint_loss.losses])
        return [part[at] - part.mean() * (len(part) > 1) for part, at in zip(parts, choice, strict=True)]
