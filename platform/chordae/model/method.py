"""What the shared trainer, search and scorer need from a pipeline's model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from chordae.cohort.cohort import Cohort
from chordae.core.errors import InputError
from chordae.evaluation.discrimination import auroc
from chordae.model.pooling import LOG_ODDS, POOLING, mean_log_odds, mean_probability
from chordae.model.targets import prediction_columns
from chordae.tasks.data import Data
from chordae.tasks.task import Target

if TYPE_CHECKING:  # it brings SciPy's statistics, which cost each worker a second
    from chordae.evaluation.recalibration import Prior

# Every tensor of a batch is (members, cases, ...): each member of the ensemble gets cases of its own.
Batch = dict[str, Tensor]
# What a model depends on besides its parameters, such as a vocabulary. It is stored as JSON.
Layout = dict[str, Any]


class Inputs(Protocol):
    def __call__(self, cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
        """`cases` is (members, cases) positions. In training, `draws` seeds the augmentation of each."""


# In every layout: each target that the network predicts, and the constants of its loss.
_TARGETS, _CONSTANTS = "chordae.targets", "chordae.loss"


class Output(NamedTuple):
    probability: Tensor  # (members, cases, outputs), as in `targets.as_matrix`; of masks, their Dice
    loss: Tensor  # (members, cases)


@dataclass(frozen=True)
class Examinations:
    """A cohort with the array of each recording, by the hash of its file."""

    cohort: Cohort
    arrays: Mapping[str, np.ndarray]
    data: Data
    # The state of the pipeline's `Pretext` network, where a model is about to be trained from it.
    pretrained: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.cohort.examinations)


@dataclass(frozen=True)
class Scores:
    probability: np.ndarray  # (cases, outputs)
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # more for the predictions, such as a flag
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # explanations, by name
    members: np.ndarray | None = None  # (members, cases, outputs), before pooling


@dataclass(frozen=True)
class Pictures:
    folder: Path
    caption: str  # for every one
    sources: Path  # the folder that the cohort's paths start from
    preparation: Any  # the `prepare` section


# The predictions, and more tables by name. A segmenter's have a row a labelled frame, and it adds the table
# EXAMINATIONS, which is what its users get.
Tables = tuple[pd.DataFrame, dict[str, pd.DataFrame]]
EXAMINATIONS = "examinations"


class Method(ABC):
    """One model of a pipeline. It imports no Ray, DeepSpeed, MLflow or DVC."""

    needs_gradients = True  # False where `adapt` fits the whole model
    cases_at_once = 32  # in scoring
    goal, tie_break = (
        "development_auroc",
        "development_brier",
    )  # a search raises the first, then lowers the second

    def __init__(self, params: Any, layout: Layout) -> None:
        self.params, self.layout = params, layout

    @property
    def predicted(self) -> tuple[Target, ...]:
        return tuple(Target(name, kind, tuple(classes)) for name, kind, classes in self.layout[_TARGETS])

    @staticmethod
    def predicts(data: Data) -> tuple[Target, ...]:
        return data.targets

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

    @property
    def concludes(self) -> bool:
        return type(self).conclude is not Method.conclude

    def stopping_error(self, output: Output) -> Tensor:
        """(cases,): early stopping keeps the epoch with the lowest mean."""
        return output.loss

    def figures(self, scores: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        """Of out-of-fold scores, NaN where none is reported; averaged over the outputs with both classes."""
        errors = scores - targets
        areas = [
            auroc(y[known], p[known])
            for y, p, known in zip(targets.T, scores.T, np.isfinite(errors).T, strict=True)
            if len(np.unique(y[known])) == 2
        ]
        if not areas:
            raise InputError(
                "the reported folds hold one class only. Raise train.fold_models, or add patients."
            )
        return {self.goal: float(np.mean(areas)), self.tie_break: float(np.nanmean(errors**2))}

    def tabulate(
        self, network: Any, examinations: Examinations, shares: np.ndarray, pictures: Pictures | None
    ) -> Tables:
        table, scores = examinations.cohort.examinations, self.score(network, examinations, shares)
        if pictures:
            self.illustrate(network, examinations, pictures.folder, pictures.caption)
        # Shares such as five fifths can sum to just over 1.
        columns = prediction_columns(self.targets(table, examinations.data), scores.probability.clip(0, 1))
        return table[["patient_id", "exam_id"]].join(columns).assign(**scores.columns), scores.tables

    @torch.no_grad()
    def score(self, network: Any, examinations: Examinations, shares: np.ndarray) -> Scores:
        """`shares` is (members, cases): each member's weight in each examination's score."""
        inputs, everyone = self.inputs(examinations), np.arange(len(examinations))
        chunks = np.split(everyone, everyone[self.cases_at_once :: self.cases_at_once])
        outputs = [network(inputs(np.tile(cases, (len(shares), 1)))).probability for cases in chunks]
        members = torch.cat(outputs, dim=1).double().numpy()
        return Scores(self.pool(members, shares, examinations), members=members)

    def pool(self, members: np.ndarray, shares: np.ndarray, examinations: Examinations) -> np.ndarray:
        """From probabilities (members, cases, outputs) to (cases, outputs)."""
        if self.layout.get(POOLING) != LOG_ODDS:
            return mean_probability(members, shares)
        targets = self.targets(examinations.cohort.examinations.head(0), examinations.data)
        return mean_log_odds(members, shares, targets)

    def decide(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """Add any decision that combines the `call_<label>` columns."""
        return predictions

    def priors(self, network: Any) -> "dict[str, Prior]":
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

    def input_warnings(self, examinations: Examinations) -> list[str]:
        return self.unfamiliar(examinations)

    def prediction_warnings(self, predictions: pd.DataFrame) -> list[str]:
        return self.remarks(predictions)

    def draw_examples(
        self, network: Any, examinations: Examinations, predictions: pd.DataFrame, pictures: Pictures
    ) -> None:
        self.exhibit(network, examinations, predictions, pictures)

    def illustrate(  # noqa: B027
        self, network: Any, examinations: Examinations, folder: Path, caption: str
    ) -> None:
        """Write pictures that explain each examination's score, with `caption` on every one."""

    def exhibit(  # noqa: B027
        self, network: Any, examinations: Examinations, predictions: pd.DataFrame, pictures: Pictures
    ) -> None:
        """Write pictures of a study's most telling test cases."""

    @abstractmethod
    def describe(self) -> str:
        """A sentence or two for the model card."""


def with_targets(layout: Layout, method: type[Method], data: Data) -> Layout:
    """A model that 0.1.0 saved names its targets in its `data` section alone."""
    return {_TARGETS: [[each.name, each.kind, list(each.classes)] for each in method.predicts(data)]} | layout
