"""The `Scores` part of a task: a target's outputs, its columns in the predictions, and its calibrator.

`outputs.py` and `calibration.py` apply it to all of a model's targets at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from chordae.tables.frames import matrix
from chordae.tasks.decision_params import Decision
from chordae.tasks.task import Target, TaskPart

# The predictions, and more tables by name. Where the predictions have several rows an examination, the
# table EXAMINATIONS has one.
Tables = tuple[pd.DataFrame, dict[str, pd.DataFrame]]
EXAMINATIONS = "examinations"
TRUTH_PREFIX = "y_"


@dataclass(frozen=True)
class FittedPostprocessor:
    """What is fitted on one target's development scores. `model.json` holds its kind and its fields."""

    kind: ClassVar[str]  # of the task

    @property
    def warning(self) -> str:
        """What the maker of the study should know about it, if anything."""
        return ""

    def target(self, name: str) -> Target:
        return Target(name, self.kind, getattr(self, "classes", ()))

    def in_study(self, label: str, decision: Decision, development: pd.DataFrame) -> "FittedPostprocessor":
        """With what no scores tell. `development` has a column for each label, of unscored cases too."""
        return self

    def keeping_threshold(self, old: "FittedPostprocessor | None") -> "FittedPostprocessor":
        """As a recalibration of `old`, which must change no call."""
        return self


Calibrators = Mapping[str, FittedPostprocessor]  # by the target's name


class SideFiles(NamedTuple):
    """The folder that `predict` writes beside its table."""

    suffix: str
    title: str
    always: bool  # or only with --explain


class Scores(TaskPart):
    """A task must give the class variables without a default, and `figures`. The defaults suit a number."""

    field = "scores"
    prefix: ClassVar[str]  # of the columns that hold its scores
    goal: ClassVar[str]  # of `figures`: a search raises this one...
    tie_break: ClassVar[str]  # ...and then lowers this one
    goal_title: ClassVar[str]
    chance: ClassVar[float] = 0  # the goal of a model that knows nothing. That of a perfect one must be 1
    fitted_types: ClassVar[tuple[type[FittedPostprocessor], ...]] = ()  # all that `fit` may give
    needs_fit: ClassVar[bool] = False  # whether a study stops if `fit` gives nothing
    rows_name: ClassVar[str] = EXAMINATIONS  # what a row of the predictions is
    row_keys: ClassVar[tuple[str, ...]] = ("exam_id",)  # the columns that tell those rows apart
    input_columns: ClassVar[tuple[str, ...]] = ()  # optional ones of a manifest, which its results depend on
    side_files: ClassVar[SideFiles] = SideFiles("explained", "Explanations", always=False)

    @property
    def outputs(self) -> list[str]:
        """A name for each number that the network gives of a case."""
        return [self.target.name]

    @property
    def score_columns(self) -> list[str]:
        return [self.prefix + output for output in self.outputs]

    @property
    def noise_columns(self) -> list[str]:
        """One for each output, in a task whose `fit` allows for `member_noise`."""
        return []

    @property
    def truth_column(self) -> str:
        return TRUTH_PREFIX + self.target.name

    @property
    def call_column(self) -> str:
        return f"call_{self.target.name}"

    def truth_matrix(self, truth: pd.DataFrame) -> np.ndarray:
        """(cases, outputs), NaN where unknown. `truth` has a column for each label."""
        return matrix(truth, [self.target.name])

    def columns(self, truth: pd.DataFrame, scores: np.ndarray) -> dict[str, Any]:
        """The truth and the raw `scores` (cases, outputs), as columns of the predictions."""
        return {
            self.truth_column: truth[self.target.name],
            **dict(zip(self.score_columns, scores.T, strict=True)),
        }

    def pool(self, members: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """From (members, cases, outputs) to (cases, outputs). `shares` (members, cases) are the weights."""
        return weighted_mean(members, shares)

    def member_noise(self, members: np.ndarray, folds: np.ndarray, trained: np.ndarray) -> np.ndarray:
        """(cases, outputs): the standard deviation of one fold's scores about the whole ensemble's.

        `folds` (members,) is each member's own, and `trained` (members, cases) says who trained on whom.
        """
        raise NotImplementedError

    def searched(self, outputs: np.ndarray) -> np.ndarray:
        """The columns that `figures` gets of this target's scores, or of its truth, (cases, outputs)."""
        return outputs

    @classmethod
    def figures(cls, scores: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        """Of all outputs with this goal. The scores are out of fold, and NaN where not reported."""
        raise NotImplementedError

    def fit(self, rows: pd.DataFrame, targets: Sequence[Target], sensitivity: float) -> Calibrators:
        """On a predictions table: this target's, and any that it rests on. Empty if the rows cannot do."""
        return {}

    def calls(self, raw: pd.DataFrame, fitted: Any) -> dict[str, Any]:
        """The columns that follow from the raw scores and from `fitted`, such as a call or an interval."""
        return {}

    def user_columns(self, raw: pd.DataFrame, calibrators: Calibrators) -> dict[str, Any]:
        """What else `predict` gives, if this target has a calibrator. They may replace the score columns."""
        return {}

    def outer_fold_columns(self, raw: pd.DataFrame, calibrators: Calibrators) -> dict[str, Any]:
        """What an outer fold's own calibrators give. No one calibrator could give them again later."""
        return self.calls(raw, calibrators[self.target.name])

    def study_table(self, rows: pd.DataFrame, fitted: Any) -> pd.DataFrame:
        """A study's predictions, with their `calls`, as they are stored."""
        return rows

    @classmethod
    def finished(cls, table: pd.DataFrame) -> pd.DataFrame:
        """The last step before any predictions are handed out, for what depends on the table as a whole."""
        return table

    @classmethod
    def user_tables(cls, tables: Tables) -> Tables:
        """What `predict` gives: one row an examination, and the tables that go beside it."""
        return tables

    @classmethod
    def shared_by(cls, targets: Sequence[Target]) -> type[Self]:
        """For what all of a model's targets have in common: their rows, and the files beside them."""
        return cls.for_kind(targets[0].kind)


def weighted_mean(members: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.einsum("mc,mco->co", shares, members)
