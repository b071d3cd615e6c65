"""What the shared trainer, search and scorer need from a pipeline's model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from chordae.cohort.cohort import Cohort
from chordae.evaluation.recalibration import Prior
from chordae.params.sections import Data

# Every tensor of a batch is (members, cases, ...): each member of the ensemble gets cases of its own.
Batch = dict[str, Tensor]
# What a model's shape depends on besides its parameters, such as a vocabulary. It is stored as JSON.
Layout = dict[str, Any]


class Inputs(Protocol):
    def __call__(self, cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
        """`cases` is (members, cases) positions. In training, `draws` seeds the augmentation of each."""


class Output(NamedTuple):
    probability: Tensor  # (members, cases, outputs), in the order of `targets.as_matrix`
    loss: Tensor  # (members, cases)


@dataclass(frozen=True)
class Examinations:
    """A cohort with the array of each recording, by the hash of its file."""

    cohort: Cohort
    arrays: Mapping[str, np.ndarray]
    data: Data

    def __len__(self) -> int:
        return len(self.cohort.examinations)


@dataclass(frozen=True)
class Scores:
    probability: np.ndarray  # (cases, outputs)
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # more for the predictions, such as a flag
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # explanations, by name


class Method(ABC):
    """One model of a pipeline. It imports no Ray, DeepSpeed, MLflow or DVC."""

    needs_gradients = True  # False where `adapt` fits the whole model
    cases_at_once = 32  # in scoring

    def __init__(self, params: Any, layout: Layout) -> None:
        self.params, self.layout = params, layout

    @staticmethod
    def layout_for(params: Any, development: Examinations) -> Layout:
        return {}

    @staticmethod
    def targets(table: pd.DataFrame, data: Data) -> pd.DataFrame:
        """What is predicted, from the labels: columns of 0, 1 and NaN, or categorical ones."""
        return table[list(data.labels)]

    @abstractmethod
    def inputs(self, examinations: Examinations) -> Inputs: ...

    @abstractmethod
    def network(self, seeds: Sequence[int]) -> nn.Module:
        """Maps a Batch to an Output, with one member a seed. It fetches no weights: `adapt` does.

        Either it is a `SeparateMembers`, or each tensor of its state starts with the member.
        """

    def adapt(  # noqa: B027
        self, network: Any, member: int, inputs: Inputs, examinations: Examinations, cases: np.ndarray
    ) -> None:
        """Before training: fit to one member's training cases whatever gradients do not learn."""

    def conclude(  # noqa: B027
        self, network: Any, member: int, inputs: Inputs, examinations: Examinations, cases: np.ndarray
    ) -> None:
        """After training: the same, for whatever depends on the trained weights."""

    @torch.no_grad()
    def score(self, network: Any, examinations: Examinations, shares: np.ndarray) -> Scores:
        """`shares` is (members, cases): each member's weight in each examination's score."""
        inputs, everyone = self.inputs(examinations), np.arange(len(examinations))
        chunks = np.split(everyone, everyone[self.cases_at_once :: self.cases_at_once])
        outputs = [network(inputs(np.tile(cases, (len(shares), 1)))).probability for cases in chunks]
        return Scores(np.einsum("mc,mco->co", shares, torch.cat(outputs, dim=1).double().numpy()))

    def decide(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Add any decision that combines the `call_<label>` columns."""
        return predictions

    def priors(self, network: Any) -> dict[str, Prior]:
        """By label, the prevalence in training and the one that its class weights made it seem."""
        return {}

    def variations(self) -> "dict[str, Method]":
        """For sensitivity analyses: other ways to feed the network from the same arrays, by description."""
        return {}

    def unfamiliar(self, examinations: Examinations) -> list[str]:
        """Whatever in these examinations the model never met in development, in words."""
        return []

    def imputation(self) -> str:
        """What becomes of a missing covariate, for the model card."""
        return "A missing clinical value takes the training median."

    def remarks(self, predictions: pd.DataFrame) -> list[str]:
        """What a user must not overlook in these decided predictions, in words."""
        return []

    def illustrate(  # noqa: B027
        self, network: Any, examinations: Examinations, folder: Path, caption: str
    ) -> None:
        """Write pictures that explain each examination's score, with `caption` on every one."""

    @abstractmethod
    def describe(self) -> str:
        """A sentence or two for the model card."""
