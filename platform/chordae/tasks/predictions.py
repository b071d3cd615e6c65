"""The predictions table: one row an examination (or a frame) and variant, typed and checked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from chordae.cohort.units import EXAMINATION, RECORDING, Unit
from chordae.core.errors import InputError, first_few
from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.threshold import TARGET_SENSITIVITY
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.covariates import covariate
from chordae.tables.header import normalise_name
from chordae.tables.reading import read_table
from chordae.tables.table import Table, by_spelling
from chordae.tasks.evaluation_options import EvaluationOptions
from chordae.tasks.folds import FOLD, has_folds, parse_folds
from chordae.tasks.metrics import Metrics
from chordae.tasks.scores import Scores
from chordae.tasks.task import TASKS, Target

TEST = "test"
SOURCE, TARGET = "source", "target"  # the splits of an external validation
HELD_OUT = (TEST, ALL, SOURCE)  # the splits whose folds mean cross-validation
DEVELOPMENT_SPLITS = ("development", "validation", "valid", "val", "dev")


@dataclass(frozen=True, eq=False)
class Predictions:
    frame: pd.DataFrame  # patient_id, split, variant and the targets' columns; perhaps exam_id and covariates
    targets: tuple[Target, ...]

    @classmethod
    def of(cls, frame: pd.DataFrame, targets: Sequence[Target] = ()) -> "Predictions":
        """From a frame that is already typed, as a study's is. By default its columns tell its targets."""
        defaults = {name: value for name, value in (("split", ALL), ("variant", MAIN)) if name not in frame}
        return cls(
            frame.assign(**defaults), tuple(targets or _divided(_find_targets(list(frame.columns)), frame))
        )

    @property
    def names(self) -> list[str]:
        return [target.name for target in self.targets]

    def target(self, name: str) -> Target:
        return self.targets[self.names.index(name)]

    @property
    def unit(self) -> Unit:
        """A table whose `exam_id` is its `path` has a row for each recording."""
        by_path = "path" in self.frame and self.frame["path"].equals(self.frame.get("exam_id"))
        return RECORDING if by_path else EXAMINATION

    @property
    def row_name(self) -> str:
        if self.unit == RECORDING:
            return RECORDING
        return Scores.shared_by(self.targets).rows_name.removesuffix("s")

    @property
    def row_keys(self) -> tuple[str, ...]:
        return Scores.shared_by(self.targets).row_keys

    @property
    def default_subgroups(self) -> list[str]:
        names = (name for target in self.targets for name in Metrics.of(target).default_subgroups)
        return [name for name in names if name in self.frame and self.frame[name].nunique() > 1]

    @property
    def variants(self) -> list[str]:
        return sorted(self.frame["variant"].unique(), key=lambda name: (name != MAIN, name))

    @cached_property
    def splits(self) -> list[str]:
        """The split that a report leads with comes first: held-out rows before those that training saw."""
        names = self.frame["split"].unique()
        return sorted(names, key=lambda s: (s != TEST, s.startswith("train"), s in DEVELOPMENT_SPLITS, s))

    @property
    def development_split(self) -> str | None:
        return next((name for name in DEVELOPMENT_SPLITS if name in self.splits), None)

    @property
    def is_cross_validated(self) -> bool:
        return FOLD in self.frame and has_folds(self.frame[self.frame["split"].isin(HELD_OUT)])

    @property
    def synthetic(self) -> bool:
        return "synthetic" in self.frame and bool(self.frame["synthetic"].any())

    @property
    def sensitivity(self) -> float:
        """A study's table states the target that its model's thresholds were fixed for."""
        stated = self.frame.get(TARGET_SENSITIVITY)
        return EvaluationOptions.sensitivity if stated is None else float(stated.iloc[0])

    def rows(self, variant: str, split: str) -> pd.DataFrame:
        chosen = (self.frame["variant"] == variant) & (self.frame["split"] == split)
        return self.frame if chosen.all() else self.frame[chosen]


def choose(name: str, names: Iterable[str], what: str) -> str:
    """The one of `names` that the user means, in any letter case."""
    names = list(names)
    matches = (
        [name] if name in names else [each for each in names if normalise_name(each) == normalise_name(name)]
    )
    if len(matches) != 1:
        raise InputError(f"{what} {name!r} is not in the table, which has {first_few(map(repr, names), 20)}.")
    return matches[0]


def predictions_table(path: Path | Table, covariates: Sequence[str] = ()) -> Table:
    return read_table(path, required=("patient_id",), known=("exam_id", "split", "variant", *covariates))


def read_predictions(path: Path, covariates: Sequence[str] = ()) -> Predictions:
    return parse_predictions(predictions_table(path, covariates), covariates)


def parse_predictions(
    table: Table, covariates: Sequence[str] = (), coding: Coding = UNDECLARED
) -> Predictions:
    columns, targets = _key_columns(table), _targets_of(table)
    if table.find("synthetic"):
        columns["synthetic"] = table.binary("synthetic")
    if "path" in table.columns and table.text("path").equals(columns.get("exam_id")):
        columns["path"] = columns["exam_id"]
    for name in covariates:
        columns.setdefault(name, _covariate(table, name, coding))
    for metrics in map(Metrics.of, targets):
        columns |= replace(metrics, coding=coding).parse(table)
    if table.find(FOLD):
        columns |= _cross_validated_columns(table, columns, targets)
    frame = pd.DataFrame(columns, copy=False)
    Metrics.of(targets[0]).refuse_duplicates(table, frame)
    targets = _divided(targets, frame)
    for target in targets:
        if (truth := Metrics.of(target).truth(frame)).isna().all():
            raise InputError(f"{table.path}, column {truth.name!r}: no row has a label.")
    if "variant" in frame and frame["variant"].nunique() == 1:
        frame = frame.drop(columns="variant")
    return Predictions.of(frame, targets)


def one_spelling(text: pd.Series, *, any_case: bool = False) -> pd.Series:
    """Values that differ only in spacing, character width or a final full stop take their commonest form."""
    counts = text.value_counts()
    spellings = pd.Series(counts.index, counts.index)
    alike = spellings.str.normalize("NFKC").str.split().str.join(" ").str.rstrip(".")
    commonest = spellings.groupby(alike.str.casefold() if any_case else alike).transform("first")
    return by_spelling(text, commonest.to_dict().get)


def _labels_in(columns: Sequence[str]) -> list[str]:
    return [column[2:] for column in columns if normalise_name(column).startswith("y_")]


def _find_targets(columns: Sequence[str]) -> list[Target]:
    """In the order of their columns."""
    labels = _labels_in(columns)
    found = [each for kind in TASKS for each in Metrics.for_kind(kind).find_targets(kind, labels, columns)]
    return sorted(found, key=lambda target: [*labels, target.name].index(target.name))


def _divided(targets: Sequence[Target], frame: pd.DataFrame) -> list[Target]:
    return [each for target in targets for each in Metrics.of(target).divided(frame)]


def _targets_of(table: Table) -> list[Target]:
    # `Y_DISEASE` has been through a change of case, whereas `y_LVEF` is how its author spells the label.
    spelt = [(name.lower() if name[0] in "YP" else name) for name in table.columns]
    targets, labels = _find_targets(spelt), _labels_in(spelt)
    names = [target.name for target in targets]
    if (unclear := [label for label in labels if names.count(label) != 1]) or not targets:
        fault = f"'y_{unclear[0]}' needs the predictions of one kind of label" if unclear else "no label"
        needed = "; or ".join(Metrics.for_kind(kind).columns_needed for kind in TASKS)
        raise InputError(
            f"{table.path}: {fault}. Give {needed}. The table has {first_few(map(repr, table.columns), 20)}."
        )
    return [Metrics.of(target).stated_target(table) for target in targets]


def _key_columns(table: Table) -> dict[str, pd.Series]:
    keys = {
        name: table.text(name)
        for name in ("patient_id", "exam_id", "split", "variant")
        if name == "patient_id" or table.find(name)
    }
    for name, values in keys.items():
        table.refuse(values.isna(), name, "missing")
    if "split" in keys:
        keys["split"] = one_spelling(keys["split"].str.lower()).replace("testing", TEST)
    if "variant" in keys:
        keys["variant"] = one_spelling(keys["variant"])
    if "exam_id" in keys and "variant" in keys:
        for name in sorted(keys.keys() & {"patient_id", "split"}):
            differs = keys[name] != keys[name].groupby(keys["exam_id"]).transform("first")
            table.refuse(differs, name, "another variant's row for this examination has a different value")
    return keys


def _cross_validated_columns(
    table: Table, columns: Mapping[str, pd.Series], targets: Sequence[Target]
) -> dict[str, pd.Series]:
    """Empty unless the held-out rows are in several folds. Other rows have none of these."""
    keys = pd.DataFrame(
        {name: columns[name] for name in ("patient_id", "split", "variant") if name in columns}
    )
    folds = parse_folds(table, keys[keys["split"].isin(HELD_OUT)] if "split" in keys else keys)
    if folds.isna().all():
        return {}
    folded, found = replace(table, frame=table.frame[folds.notna()]), {FOLD: folds}
    for metrics in map(Metrics.of, targets):
        for name, values in metrics.parse_fold_columns(folded).items():
            found[name] = values.reindex(folds.index)
    return found


def _covariate(table: Table, column: str, coding: Coding) -> pd.Series:
    values = covariate(table, column, coding, mixed_levels=True)
    return one_spelling(values, any_case=True) if values.dtype == "str" else values
