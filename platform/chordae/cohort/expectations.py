"""What a manifest and its splits must satisfy, as Great Expectations checks. `tasks` makes suites of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import great_expectations.expectations as expect
import pandas as pd

from chordae.cohort.label_leakage import find_leakage, find_number_leakage
from chordae.cohort.manifest import REQUIRED_COLUMNS, Manifest
from chordae.cohort.validation import DataCheck
from chordae.tables.covariates import most_levels

Classes = Mapping[Any, str]  # each value that a column can hold, with its name


def table_checks(labels: Sequence[str], *, may_be_empty: bool) -> Iterator[DataCheck]:
    yield DataCheck(
        expect.ExpectTableColumnsToMatchSet(column_set=[*REQUIRED_COLUMNS, *labels], exact_match=False),
        rule="The required columns are present",
        fault="a required column is missing",
    )
    yield DataCheck(
        expect.ExpectTableRowCountToBeBetween(min_value=1), "The table has rows", "it has no rows"
    )
    yield from map(_filled, (*REQUIRED_COLUMNS, "exam_id", *([] if may_be_empty else labels)))


def has_patients(in_split: pd.Series, split: str) -> DataCheck:
    return DataCheck(
        expect.ExpectColumnMaxToBeBetween(column=f"in the {split} split", min_value=1),
        rule=f"The {split} split has patients",
        fault=f"the {split} split is empty. Add patients, or choose the split another way",
        derived=in_split.astype(int),
    )


def every_class_in_split(values: pd.Series, classes: Classes, split: str) -> DataCheck:
    """`values` are a label's, and empty outside the split."""
    column = f"{values.name} in the {split} split"
    return DataCheck(
        expect.ExpectColumnDistinctValuesToContainSet(column=column, value_set=list(classes)),
        rule=f"The {split} split has every class of {values.name}",
        fault=f"the {split} split lacks a class of {values.name!r}: it has {class_counts(values, classes)}. "
        "Add patients, or choose the split another way",
        derived=values,
    )


def in_enough_folds(folds: pd.Series, who: str, fewest: int) -> DataCheck:
    """`folds` are those of the patients whom `who` describes, and empty for the others."""
    return DataCheck(
        expect.ExpectColumnUniqueValueCountToBeBetween(column=f"folds with {who}", min_value=fewest),
        rule=f"At least {fewest} folds have {who}",
        fault=f"cross-validation needs {who} in {fewest} folds or more, but they are in {folds.nunique()}. "
        "Add patients",
        derived=folds.astype(float),
    )


def class_counts(values: pd.Series, classes: Classes) -> str:
    """As `12 mild`, or `12 with 3` where the name is a number too."""
    return ", ".join(
        f"{(values == value).sum()} {'' if name[:1].isalpha() else 'with '}{name}"
        for value, name in classes.items()
    )


def _filled(column: str) -> DataCheck:
    return DataCheck(
        expect.ExpectColumnValuesToNotBeNull(column=column),
        rule=f"Every row has a value for {column}",
        fault=f"{column!r} is empty. Fill it in, or remove the row",
        shown=("path",),
    )


def _at_most_one(column: str, counts: pd.Series, rule: str, fault: str, shown: tuple[str, ...]) -> DataCheck:
    return DataCheck(
        expect.ExpectColumnValuesToBeBetween(column=column, max_value=1), rule, fault, shown, counts
    )


def file_checks(manifest: Manifest) -> Iterator[DataCheck]:
    rows, files = manifest.rows, manifest.files
    yield DataCheck(
        expect.ExpectColumnValuesToBeInSet(column="file exists", value_set=[True]),
        rule="Every file exists",
        fault="the file does not exist. Paths are relative to the manifest",
        shown=("path",),
        derived=files["exists"] | rows["path"].isna(),
    )
    yield _at_most_one(
        "rows with this file",
        rows.groupby("path")["path"].transform("size"),
        rule="No file is listed twice",
        fault="the same file is listed twice. Keep one row",
        shown=("path",),
    )
    # Damaged files are often identical, being empty, and are excluded in any case.
    content = files["sha256"].where(files["unreadable"].isna()).to_numpy()
    yield _at_most_one(
        "patients with this recording",
        rows["patient_id"].groupby(content).transform("nunique"),
        rule="No recording appears under two patients",
        fault="an identical recording appears under two patients. Correct the identifier, or remove the copy",
        shown=("patient_id", "path"),
    )


def patient_checks(rows: pd.DataFrame) -> Iterator[DataCheck]:
    yield one_split_a_patient(rows)
    yield _at_most_one(
        "spellings of this patient",
        rows["patient_id"].groupby(rows["patient_id"].str.casefold().to_numpy()).transform("nunique"),
        rule="Each patient is spelt in one way",
        fault="these identifiers differ only in letter case, and could fall in different splits",
        shown=("patient_id",),
    )
    yield _at_most_one(
        "patients in this examination",
        rows.groupby("exam_id")["patient_id"].transform("nunique"),
        rule="Each examination has one patient",
        fault="one exam_id is used for several patients. Make it unique across the cohort",
        shown=("patient_id", "exam_id"),
    )


def one_split_a_patient(rows: pd.DataFrame) -> DataCheck:
    return _at_most_one(
        "splits of this patient",
        rows.groupby("patient_id")["split"].transform("nunique"),
        rule="No patient is in two splits",
        fault="a patient is in two splits. Give all of a patient's rows the same split",
        shown=("patient_id", "split"),
    )


def same_within_examination(rows: pd.DataFrame, column: str) -> DataCheck:
    return _at_most_one(
        f"values of {column} in this examination",
        rows.groupby(["patient_id", "exam_id"])[column].transform("nunique"),
        rule=f"Each examination has one value of {column}",
        fault=f"one examination has different values of {column!r}. Correct them, or tell the visits "
        "apart with an exam_id column. If each recording has its own, give the unit `recording`, by --unit "
        "or data.unit",
        shown=("exam_id", column),
    )


def class_checks(
    rows: pd.DataFrame, label: str, names: Classes, covariates: Sequence[str]
) -> Iterator[DataCheck]:
    """Every class occurs, and no covariate gives one away."""
    classes = list(names)
    yield DataCheck(
        expect.ExpectColumnValuesToBeInSet(column=label, value_set=classes),
        rule=f"{label} is one of {', '.join(map(str, classes))}",
        fault=f"{label!r} is not one of its classes",
        shown=(label,),
    )
    patients = _one_row_a_patient(rows, label)
    yield DataCheck(
        expect.ExpectColumnDistinctValuesToContainSet(column=label, value_set=classes),
        rule=f"Every class of {label} occurs",
        fault=f"{label!r} lacks a class, which cannot then be learnt: {class_counts(patients[label], names)}",
    )
    each_against_rest = [patients[label] == each for each in (classes if len(classes) > 2 else classes[1:])]
    for covariate in covariates:
        how = next(
            filter(None, (find_leakage(patients[covariate], each) for each in each_against_rest)), None
        )
        yield _no_leak(rows, label, covariate, how)


def number_checks(rows: pd.DataFrame, label: str, covariates: Sequence[str]) -> Iterator[DataCheck]:
    """No covariate gives the number away."""
    patients = _one_row_a_patient(rows, label)
    for covariate in covariates:
        yield _no_leak(rows, label, covariate, find_number_leakage(patients[covariate], patients[label]))


def _one_row_a_patient(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    return rows.dropna(subset=label).groupby("exam_id").first().drop_duplicates("patient_id")


def _no_leak(rows: pd.DataFrame, label: str, covariate: str, how: str | None) -> DataCheck:
    return DataCheck(
        expect.ExpectColumnMaxToBeBetween(column=f"{covariate} gives {label} away", max_value=0),
        rule=f"{covariate} does not give {label} away",
        fault=f"the covariate {covariate!r} gives the label {label!r} away: {how}. "
        "Remove it from the covariates",
        derived=pd.Series(int(how is not None), rows.index),
    )


def few_levels(rows: pd.DataFrame, column: str) -> DataCheck:
    most = most_levels(rows["patient_id"][rows[column].notna()].nunique())
    return DataCheck(
        expect.ExpectColumnUniqueValueCountToBeBetween(column=column, max_value=most),
        rule=f"{column} has at most {most} levels",
        fault=f"the covariate {column!r} has {rows[column].nunique()} different values, which could identify "
        "patients in the report. Group them, or remove it from the covariates. "
        "If they are amounts, give it the kind `number`, by --kind or data.kinds",
    )


def in_range(rows: pd.DataFrame, column: str, low: float, high: float) -> DataCheck:
    if not pd.api.types.is_numeric_dtype(rows[column]):
        return DataCheck(
            expect.ExpectColumnValuesToBeOfType(column=column, type_="float64"),
            rule=f"{column} holds numbers",
            fault=f"{column!r} has a range, but holds text or codes. For amounts, see data.kinds",
        )
    return DataCheck(
        expect.ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high),
        rule=f"{column} lies between {low:g} and {high:g}",
        fault=f"{column!r} is outside {low:g} to {high:g}. Correct it, or list it in data.missing_codes",
        shown=(column,),
    )
