"""The Great Expectations suites of a study: the cohort's checks, and those of each label's task."""

import pandas as pd

from chordae.cohort import expectations as cohort
from chordae.cohort.manifest import DEVELOPMENT, GATE, TEST, Manifest
from chordae.cohort.validation import Suite
from chordae.tasks.data import Data
from chordae.tasks.labels import Labels


def manifest_suite(manifest: Manifest, data: Data) -> Suite:
    rows, labels, covariates = manifest.rows, data.labels, data.covariates
    checks = [
        *cohort.table_checks(labels, may_be_empty=data.unknown_labels),
        *cohort.file_checks(manifest),
        *cohort.patient_checks(rows),
        *(cohort.same_within_examination(rows, column) for column in (*labels, *covariates)),
        *(check for target in data.targets for check in Labels.of(target).checks(manifest, covariates)),
        *(cohort.few_levels(rows, column) for column in covariates if rows[column].dtype == "str"),
        *(cohort.in_range(rows, column, *limits) for column, limits in data.ranges.items()),
    ]
    return Suite("manifest", manifest.source, rows, checks)


def split_suite(examinations: pd.DataFrame, data: Data, source: str) -> Suite:
    checks, splits = [cohort.one_split_a_patient(examinations)], examinations["split"]
    for split, in_split in ((DEVELOPMENT, ~splits.isin([TEST, GATE])), (TEST, splits == TEST)):
        of_labels = (Labels.of(target).split_checks(examinations, in_split, split) for target in data.targets)
        checks += [check for each in of_labels for check in each] or [cohort.has_patients(in_split, split)]
    return Suite("splits", source, examinations, checks)
