"""The `Metrics` part of a task: reading anyone's predictions, their metrics, and paired comparisons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from chordae.core.errors import InputError
from chordae.evaluation.comparison import Pair
from chordae.evaluation.metric import Metric
from chordae.evaluation.rater_agreement import Ratings
from chordae.evaluation.sample import Sample
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.header import normalise_name
from chordae.tables.table import Table
from chordae.tasks.scores import Scores
from chordae.tasks.task import Target, TaskPart

if TYPE_CHECKING:
    from chordae.tasks.evaluation import LabelledRows


@dataclass(frozen=True)
class Metrics(TaskPart):
    """A task must give `metrics` and `columns_needed`. The defaults suit one number for each examination."""

    field = "metrics"
    coding: Coding = UNDECLARED  # the user's codes for an unknown value
    metrics: ClassVar[Sequence[Metric]]  # at least one is `key`
    columns_needed: ClassVar[str]  # in words, for a table that lacks them
    default_subgroups: ClassVar[Sequence[str]] = ()  # columns that are reported unasked, where they vary
    reports_one_patient: ClassVar[bool] = False  # whether a lone patient, as the whole cohort, has figures

    @property
    def headline(self) -> Metric:
        return next(metric for metric in self.metrics if metric.key)

    @property
    def scores(self) -> Scores:
        return Scores.of(self.target)

    @classmethod
    def find_targets(cls, kind: str, labels: Sequence[str], columns: Sequence[str]) -> list[Target]:
        """This task's targets in a table. `labels` are all the names that have a column of truth."""
        prefix, folded = Scores.for_kind(kind).prefix, set(map(normalise_name, columns))
        return [Target(label, kind) for label in labels if normalise_name(prefix + label) in folded]

    def stated_target(self, table: Table) -> Target:
        """With what the table's cells add to the names of its columns, such as an order."""
        return self.target

    def parse(self, table: Table) -> dict[str, pd.Series]:
        """The target's columns, typed and checked."""
        columns = {name: table.numbers(name) for name in self.scores.score_columns}
        for name, values in columns.items():
            table.refuse(values.isna(), name, "the prediction is missing")
        return columns | {self.scores.truth_column: table.numbers(self.scores.truth_column)}

    def parse_fold_columns(self, table: Table) -> dict[str, pd.Series]:
        """Of cross-validated rows: what their own folds' fits gave, where `parse` has not read it."""
        return {}

    @classmethod
    def refuse_duplicates(cls, table: Table, parsed: pd.DataFrame) -> None:
        if "exam_id" in parsed:
            repeated = parsed.filter(["exam_id", "variant"]).duplicated(keep=False)
            table.refuse(repeated, "exam_id", "a duplicate examination; keep one row of each")

    def truth(self, rows: pd.DataFrame) -> pd.Series:
        """NA where it is unknown. Two tables that are compared must agree on it."""
        return rows[self.scores.truth_column]

    def divided(self, rows: pd.DataFrame) -> list[Target]:
        """The targets that share this one's columns, where a table has a row for each of them."""
        return [self.target]

    @classmethod
    def cases(cls, rows: pd.DataFrame) -> int:
        """How many examinations, or frames, one variant's rows are about."""
        return len(rows)

    def unknown(self, rows: pd.DataFrame) -> int:
        """The rows that are left out for want of a label."""
        return int(self.truth(rows).isna().sum())

    def beside(self, rows: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        """The rows as they are compared with another model's of the same cases, in the same order."""
        return rows

    def samples(self, labelled: "LabelledRows") -> list[Sample]:
        """Each becomes a `label` of metrics.csv. One of another `kind` is reported by that task."""
        names = {"truth": self.scores.truth_column, "predicted": self.scores.score_columns[0]}
        columns = {name: labelled.rows[column].to_numpy(float) for name, column in names.items()}
        return [Sample(self.target.kind, self.target.name, self.metrics, labelled.patient, columns)]

    def pairs(self, a: "LabelledRows", b: "LabelledRows") -> list[Pair]:
        """Two models' samples of the same rows. The target of `b` may be spelt in another case."""
        return list(map(Pair, self.samples(a), Metrics.of(b.target).samples(b)))

    def parse_calls(self, table: Table) -> pd.Series:
        """The column `call` of a table of human readers' calls, NA where it is empty."""
        raise InputError(
            f"{table.path}: readers' calls cannot be compared with a label of {self.target.kind}."
        )

    def reader_pairs(self, labelled: "LabelledRows", calls: pd.Series) -> list[Pair]:
        """The model against one reader, who has a call for each row. It goes with `parse_calls`."""
        raise NotImplementedError

    def ratings(self, labelled: "LabelledRows", calls: Mapping[str, pd.Series]) -> Ratings | None:
        """For a table of everyone's agreement with everyone. Each reader has a call, or NA, for each row."""
        return None
