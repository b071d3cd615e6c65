"""The predictions table: one row an examination and variant, typed and checked."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from chordae.core.errors import InputError, first_few
from chordae.evaluation.names import ALL, MAIN
from chordae.evaluation.threshold import TARGET_SENSITIVITY
from chordae.tables.coding import UNDECLARED, Coding
from chordae.tables.covariates import covariate
from chordae.tables.header import normalise_name
from chordae.tables.reading import read_table
from chordae.tables.table import Table

TEST = "test"
SOURCE, TARGET = "source", "target"  # the splits of an external validation
DEVELOPMENT_SPLITS = ("development", "validation", "valid", "val", "dev")
SUM_TOLERANCE = 0.005  # a class, which allows probabilities rounded to two decimals


@dataclass(frozen=True, eq=False)
class Predictions:
    frame: pd.DataFrame  # patient_id, split, variant, y_*, p_*; perhaps exam_id and covariates
    labels: dict[str, tuple[str, ...]]  # each label's exclusive classes, or none for a binary label

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Predictions":
        """From a frame that is already typed, as a study's own is."""
        columns = list(frame.columns)
        names = [column[2:] for column in columns if column.startswith("y_")]
        labels = {name: tuple(_class_columns(name, names, columns)) for name in names}
        defaults = {name: value for name, value in (("split", ALL), ("variant", MAIN)) if name not in frame}
        return cls(frame.assign(**defaults), labels)

    @property
    def variants(self) -> list[str]:
        return sorted(self.frame["variant"].unique(), key=lambda name: (name != MAIN, name))

    @property
    def splits(self) -> list[str]:
        """The split that a report leads with comes first: held-out rows before those that training saw."""
        names = self.frame["split"].unique()
        return sorted(names, key=lambda s: (s != TEST, s.startswith("train"), s in DEVELOPMENT_SPLITS, s))

    @property
    def development_split(self) -> str | None:
        return next((name for name in DEVELOPMENT_SPLITS if name in self.splits), None)

    @property
    def synthetic(self) -> bool:
        return "synthetic" in self.frame and bool(self.frame["synthetic"].any())

    def own_threshold(self, label: str) -> float | None:
        column = f"threshold_{label}"
        return float(self.frame[column].iloc[0]) if column in self.frame else None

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


def predictions_table(path: Path, covariates: Sequence[str] = ()) -> Table:
    return read_table(path, required=("patient_id",), known=("exam_id", "split", "variant", *covariates))


def read_predictions(path: Path, covariates: Sequence[str] = ()) -> Predictions:
    return parse_predictions(predictions_table(path, covariates), covariates)


def parse_predictions(
    table: Table, covariates: Sequence[str] = (), coding: Coding = UNDECLARED
) -> Predictions:
    columns = key_columns(table)
    if table.find("synthetic"):
        columns["synthetic"] = table.binary("synthetic")
    if table.find(TARGET_SENSITIVITY):
        columns[TARGET_SENSITIVITY] = _constant(table, TARGET_SENSITIVITY)
        table.refuse(columns[TARGET_SENSITIVITY] == 0, TARGET_SENSITIVITY, "must be above 0")
    for name in covariates:
        columns.setdefault(name, covariate_column(table, name, coding))
    # `Y_DISEASE` has been through a change of case, whereas `y_LVEF` is how its author spells the label.
    spelt = [(name.lower() if name[0] in "YP" else name) for name in table.columns]
    names = [name[2:] for name in spelt if normalise_name(name).startswith("y_")]
    if not names:
        raise InputError(
            f"{table.path}: no label. Each needs the columns y_<label> and p_<label>, and masks need dice, "
            f"but the table has {first_few(map(repr, table.columns), 20)}."
        )
    labels = {name: tuple(_class_columns(name, names, spelt)) for name in names}
    for name, classes in labels.items():
        columns |= _exclusive(table, name, classes) if classes else _binary(table, name)
        if columns[f"y_{name}"].isna().all():
            raise InputError(f"{table.path}, column 'y_{name}': no row has a label.")
    frame = pd.DataFrame(columns, copy=False)
    if "variant" in frame and frame["variant"].nunique() == 1:
        frame = frame.drop(columns="variant")
    return Predictions(Predictions.of(frame).frame, labels)


def one_spelling(text: pd.Series, *, any_case: bool = False) -> pd.Series:
    """Values that differ only in spacing, character width or a final full stop take their commonest form."""
    counts = text.value_counts()
    spellings = pd.Series(counts.index, counts.index)
    alike = spellings.str.normalize("NFKC").str.split().str.join(" ").str.rstrip(".")
    return text.map(spellings.groupby(alike.str.casefold() if any_case else alike).transform("first")).astype(
        "str"
    )


def _class_columns(label: str, labels: Collection[str], columns: Sequence[str]) -> list[str]:
    prefix, binary = normalise_name(f"p_{label}"), {normalise_name(f"p_{name}") for name in labels}
    if prefix in map(normalise_name, columns):
        return []
    own = [column for column in columns if normalise_name(column).startswith(f"{prefix}_")]
    return [column[len(prefix) + 1 :] for column in own if normalise_name(column) not in binary]


def key_columns(table: Table, *, one_row_an_examination: bool = True) -> dict[str, pd.Series]:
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
    if "exam_id" in keys and one_row_an_examination:
        identity = pd.DataFrame({name: keys[name] for name in ("exam_id", "variant") if name in keys})
        table.refuse(
            identity.duplicated(keep=False), "exam_id", "a duplicate examination; keep one row of each"
        )
    if "exam_id" in keys and "variant" in keys:
        for name in sorted(keys.keys() & {"patient_id", "split"}):
            differs = keys[name] != keys[name].groupby(keys["exam_id"]).transform("first")
            table.refuse(differs, name, "another variant's row for this examination has a different value")
    return keys


def covariate_column(table: Table, column: str, coding: Coding = UNDECLARED) -> pd.Series:
    values = covariate(table, column, coding, mixed_levels=True)
    return one_spelling(values, any_case=True) if values.dtype == "str" else values


def _probability(table: Table, column: str) -> pd.Series:
    values = table.numbers(column)
    table.refuse(values.isna(), column, "the probability is missing")
    table.refuse(~values.between(0, 1), column, "outside 0 to 1; give probabilities, not logits or per cent")
    return values


def _constant(table: Table, column: str) -> pd.Series:
    values = _probability(table, column)
    table.refuse(values != values.iloc[0], column, "differs between rows")
    return values


def _scores(table: Table, outputs: Sequence[str]) -> dict[str, pd.Series]:
    columns = {f"p_{output}": _probability(table, f"p_{output}") for output in outputs}
    if any(table.find(f"raw_{output}") for output in outputs):
        # From `chordae predict`, where p_ is calibrated. Shifts and thresholds belong on the raw scale.
        columns |= {f"risk_{output}": columns[f"p_{output}"] for output in outputs}
        columns |= {f"p_{output}": _probability(table, f"raw_{output}") for output in outputs}
    for noise in (f"noise_{output}" for output in outputs if table.find(f"noise_{output}")):
        columns[noise] = table.numbers(noise)
        table.refuse(columns[noise] < 0, noise, "a standard deviation cannot be negative")
    return columns


def _binary(table: Table, label: str) -> dict[str, pd.Series]:
    columns = _scores(table, [label]) | {f"y_{label}": table.binary(f"y_{label}")}
    if f"risk_{label}" in columns and table.find(threshold := f"threshold_{label}"):
        columns[threshold] = _constant(table, threshold)
    return columns


def _exclusive(table: Table, label: str, classes: Sequence[str]) -> dict[str, pd.Series]:
    if len(classes) < 2:
        raise InputError(
            f"{table.path}: 'y_{label}' needs 'p_{label}', or 'p_{label}_<class>' for each class."
        )
    columns = _scores(table, [f"{label}_{name}" for name in classes])
    total = sum(columns[f"p_{label}_{name}"] for name in classes)
    excess = np.abs(total - 1) > SUM_TOLERANCE * len(classes) + 1e-9
    table.refuse(excess, next(iter(columns)), f"the probabilities of {first_few(classes)} do not sum to 1")
    if table.find(call := f"call_{label}"):
        columns[call] = class_names(table, call, classes)
        table.refuse(columns[call].isna(), call, "the call is missing")
    return columns | {f"y_{label}": class_names(table, f"y_{label}", classes)}


def class_names(table: Table, column: str, classes: Sequence[str]) -> pd.Series:
    """A column's cells in the spelling of `classes`, and NA where unknown."""
    text, spelling = table.text(column), {normalise_name(name): name for name in classes}
    # A class that is a number becomes 1.0 when pandas saves a column with a gap.
    cells = {
        cell: spelling.get(normalise_name(cell), spelling.get(cell.removesuffix(".0")))
        for cell in text.dropna().unique()
    }
    names = text.map(cells).astype("str")
    unknown = table.stated(column).isna()
    table.refuse(names.isna() & ~unknown, column, f"not one of the classes {first_few(classes, 20)}")
    return names
