"""What the shared trainer, search and scorer need from a pipeline's model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from chordae.cohort.cohort import Cohort
from chordae.core.errors import InputError
from chordae.tasks.data import Data
from chordae.tasks.derived_targets import derived_targets
from chordae.tasks.outputs import truth_matrix
from chordae.tasks.task import Target

if TYPE_CHECKING:  # an exported model scores through this module, with no torch
    from torch import Tensor, nn

    from chordae.model.tuned_encoder import PretrainedEncoder
    from chordae.tasks.joint_loss import JointLoss

# Every tensor of a batch is (members, cases, ...): each member of the ensemble gets cases of its own.
Batch = dict[str, "Tensor"]
# What a model depends on besides its parameters, such as a vocabulary. It is stored as JSON.
Layout = dict[str, Any]
# The platform's entries in a layout: what the network predicts and, by target, its `Loss.constants` and its
# weight in the loss, which only a model of mixed labels has.
_TARGETS, LOSS_CONSTANTS, LOSS_WEIGHTS = "chordae.targets", "chordae.loss", "chordae.loss_weights"
# Hooks that 0.1.0 called, and what took the place of each. Ignoring one would change results in silence.
_REPLACED = {
    "score": "`explain`",
    "pool": "`adjust_pooled`",
    "unfamiliar": "`input_warnings`",
    "remarks": "`prediction_warnings`",
    "exhibit": "`draw_examples`",
    **dict.fromkeys(("goal", "tie_break", "figures", "stopping_error"), "the task's own"),
}


class Inputs(Protocol):
    def __call__(self, cases: np.ndarray, draws: np.ndarray | None = None) -> Batch:
        """`cases` is (members, cases) positions. In training, `draws` seeds the augmentation of each."""


class _Output(NamedTuple):
    scores: "Tensor"  # (members, cases, outputs): those of each target in turn, as its task defines them
    loss: "Tensor"  # (members, cases)


class Output(_Output):
    """What a network gives. Scores that are probabilities may also go by that name."""

    def __new__(cls, scores: Any = None, loss: Any = None, *, probability: Any = None) -> Self:
        return super().__new__(cls, probability if scores is None else scores, loss)

    probability = property(itemgetter(0))


@dataclass(frozen=True)
class Examinations:
    """A cohort with the array of each recording, by the hash of its file."""

    cohort: Cohort
    arrays: Mapping[str, np.ndarray]
    data: Data
    # The state of the pipeline's `Pretext` network, where a model is about to be trained from it.
    pretrained: Mapping[str, np.ndarray] = field(default_factory=dict)
    encoder: "PretrainedEncoder | None" = None  # where a model is about to fine-tune one

    def __len__(self) -> int:
        return len(self.cohort.examinations)


@dataclass(frozen=True)
class Pictures:
    """Where to draw, and from what."""

    folder: Path
    caption: str  # for every one
    sources: Path  # the folder that the cohort's paths start from
    preparation: Any  # the `prepare` section


class Method(ABC):
    """One model of a pipeline: its batches, its network and a description. `optional/` has all else.

    It imports no Ray, DeepSpeed, MLflow or DVC.
    """

    cases_at_once = 32  # in scoring
    # True where a case takes a few milliseconds on a CPU, which torch's threads hardly shorten. Several
    # threads may then score chunks with the one network, so it must change no state in evaluation mode.
    is_light = False
    needs_gradients = True  # False where `adapt` fits the whole model
    # True lets a search train many outer folds' members as one network. They must then be small and have no
    # dropout, and neither `inputs` nor `adapt` may take anything from cases that are not its own.
    stacks_members = False
    # By entry of the layout, the module whose weights it gives their meaning, as a vocabulary does an
    # embedding's. A warm start makes that module anew if the entry differs. Any other entry renews the head.
    layout_modules: ClassVar[Mapping[str, str]] = {}

    def __init_subclass__(cls) -> None:
        for hook in filter(partial(hasattr, cls), _REPLACED):
            raise InputError(f"{cls.__name__}.{hook} is never used: {_REPLACED[hook]} has taken its place.")

    def __init__(self, params: Any, layout: Layout) -> None:
        self.params, self.layout = params, layout

    @abstractmethod
    def inputs(self, examinations: Examinations) -> Inputs: ...

    @abstractmethod
    def network(self, seeds: Sequence[int]) -> "nn.Module":
        """Maps a Batch to an Output, with one member a seed. It fetches no weights: `adapt` does.

        Each tensor of its state starts with the member, or lies in a `SeparateMembers`.
        """

    @abstractmethod
    def describe(self) -> str:
        """A sentence or two for the model card."""

    @staticmethod
    def layout_for(params: Any, development: Examinations) -> Layout:
        return {}

    def adapt(  # noqa: B027
        self, network: Any, member: int, inputs: Inputs, examinations: Examinations, cases: np.ndarray
    ) -> None:
        """Before training: fit to one member's training cases whatever gradients do not learn."""

    @classmethod
    def predicts(cls, data: Data) -> tuple[Target, ...]:
        """It follows from `targets`. Override it too if a derived column is neither 0/1 nor categorical."""
        return data.targets if cls.targets is Method.targets else derived_targets(cls.targets, data)

    @staticmethod
    def targets(table: pd.DataFrame, data: Data) -> pd.DataFrame:
        """What is predicted, a column each, from a table of the study's labels, which may be unknown."""
        return table[list(data.labels)]

    @property
    def predicted(self) -> tuple[Target, ...]:
        return tuple(Target(name, kind, tuple(classes)) for name, kind, classes in self.layout[_TARGETS])

    @cached_property
    def joint_loss(self) -> "JointLoss":
        """From the tasks: the width of the head, the scores of its logits, and their loss."""
        from chordae.tasks.joint_loss import JointLoss
        from chordae.tasks.loss import Loss

        constants = self.layout.get(LOSS_CONSTANTS, {})
        return JointLoss(
            [replace(Loss.of(each), constants=constants.get(each.name, ())) for each in self.predicted],
            self.layout.get(LOSS_WEIGHTS),
        )

    def truth(self, examinations: Examinations) -> np.ndarray:
        """Float32 (cases, outputs), as `joint_loss` takes it."""
        return truth_matrix(self.predicted, self.targets(examinations.cohort.examinations, examinations.data))


def with_targets(layout: Layout, method: type[Method], data: Data) -> Layout:
    """A model that 0.1.0 saved names its targets in its `data` section alone."""
    return {_TARGETS: [[each.name, each.kind, list(each.classes)] for each in method.predicts(data)]} | layout
