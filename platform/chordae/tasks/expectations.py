"""The Great Expectations suites of a study: the cohort's checks, and those of each label's task."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from chordae.cohort import expectations as cohort
from chordae.cohort.manifest import DEVELOPMENT, GATE, TEST, Manifest
from chordae.cohort.split_params import FEWEST_OUTER_FOLDS
from chordae.cohort.validation import Suite
from chordae.tasks.data import Data
from chordae.tasks.labels import Labels
from chordae.tasks.manifest import classes_of


def manifest_suite(manifest: Manifest, data: Data) -> Suite:
    rows, labels, covariates = manifest.rows, data.labels, data.covariates
    checks = [
        *cohort.table_checks(labels, may_be_empty=data.unknown_labels),
        *cohort.file_checks(manifest),
        *cohort.patient_checks(rows),
        *(cohort.same_within_examination(rows, column) for column in (*labels, *covariates)),
        *(
            check
            for label, classes in _needed_classes(data).items()
            for check in cohort.class_checks(rows, label, classes, covariates)
        ),
        *(
            check
            for label in labels
            if label not in _needed_classes(data)
            for check in cohort.number_checks(_in_order(rows, label), label, covariates)
        ),
        *(cohort.few_levels(rows, column) for column in covariates if rows[column].dtype == "str"),
        *(cohort.in_range(rows, column, *limits) for column, limits in data.ranges.items()),
        *(check for target in data.targets for check in Labels.of(target).checks(manifest)),
    ]
    return Suite("manifest", manifest.source, rows, checks)


def split_suite(examinations: pd.DataFrame, data: Data, source: str) -> Suite:
    checks, splits = [cohort.one_split_a_patient(examinations)], examinations["split"]
    for split, in_split in ((DEVELOPMENT, ~splits.isin([TEST, GATE])), (TEST, splits == TEST)):
        checks += [
            cohort.every_class_in_split(examinations[label].where(in_split), classes, split)
            for label, classes in _needed_classes(data).items()
        ] or [cohort.has_patients(in_split, split)]
    return Suite("splits", source, examinations, checks)


def cross_validation_suite(examinations: pd.DataFrame, data: Data, source: str) -> Suite:
    groups = {
        f"patients whose {label} is {name}": examinations[label] == value
        for label, classes in _needed_classes(data).items()
        for value, name in classes.items()
    } or {"patients": examinations["fold"].notna()}
    checks = [
        cohort.in_enough_folds(examinations["fold"].where(rows), who, FEWEST_OUTER_FOLDS)
        for who, rows in groups.items()
    ]
    return Suite("splits", source, examinations, [cohort.one_split_a_patient(examinations), *checks])


def _needed_classes(data: Data) -> dict[str, Mapping[Any, str]]:
    names = [target.name for target in data.targets if Labels.of(target).needs_every_class]
    return {label: classes for label, classes in classes_of(data).items() if label in names}


def _in_order(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    """With the positions of a label's ordered categories in place of their names."""
    if rows[label].dtype != "category":
        return rows
    return rows.assign(**{label: rows[label].cat.codes.where(rows[label].notna())})
