"""What the cohort and its labels must satisfy, as Great Expectations checks."""

from collections.abc import Iterator

import great_expectations.expectations as expect
import pandas as pd
from scipy.stats import binom

from chordae.cohort.validation import DataCheck, Suite
from chordae_pipelines.ecg_shd.eligibility import ADULT_AGE
from chordae_pipelines.ecg_shd.mimic.definitions import Definitions
from chordae_pipelines.ecg_shd.mimic.rules import Studies

_RANGES = {
    "age": (ADULT_AGE, 125),
    "ventricular_rate": (30, 200),
    "pr_interval": (0, 1000),
    "qrs_duration": (0, 2000),
    "qt_corrected": (0, 4000),
}
_LEGIBLE_SHARE = 0.95  # of a numeric field's values; fewer suggests another unit
_PREVALENCE_FACTOR, _BY_CHANCE = 1.5, 0.001


def cohort_suite(
    rows: pd.DataFrame, found: pd.DataFrame, studies: Studies, definitions: Definitions, source: str
) -> Suite:
    """`found` holds each label before an absent field became negative."""
    link, composite = definitions.link, definitions.composite
    window = (0 if link.direction == "after" else -link.days, 0 if link.direction == "before" else link.days)
    window = (window[0] - 1, window[1] + 1) if link.calendar_days else window
    references = {name: label.reference for name, label in definitions.labels.items()}
    references[composite.name] = composite.reference
    checks = [
        *(_in_range(column, *limits) for column, limits in _RANGES.items()),
        _in_range("days_to_echo", *window),
        DataCheck(
            expect.ExpectColumnPairValuesToBeEqual(column_A=composite.name, column_B="any component"),
            rule=f"{composite.name} is positive exactly where a component is",
            fault=f"{composite.name} disagrees with its components",
            shown=("exam_id",),
        ),
        DataCheck(
            expect.ExpectColumnValuesToBeUnique(column="patient_id" if link.one_a_patient else "exam_id"),
            rule=f"Each {'patient' if link.one_a_patient else 'ECG'} appears once",
            fault="listed twice",
            shown=("patient_id", "exam_id"),
        ),
        *_availability(found, studies, definitions),
        *(_prevalence(rows[name], reference) for name, reference in references.items() if reference),
    ]
    any_component = (found == 1).any(axis=1).astype(int)
    return Suite("cohort", source, rows.assign(**{"any component": any_component}), checks)


def _in_range(column: str, low: float, high: float) -> DataCheck:
    return DataCheck(
        expect.ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high),
        rule=f"{column} lies between {low:g} and {high:g}",
        fault=f"{column} is outside {low:g} to {high:g}",
        shown=("exam_id", column),
    )


def _availability(found: pd.DataFrame, studies: Studies, definitions: Definitions) -> Iterator[DataCheck]:
    for label, truth in found.items():
        yield DataCheck(
            expect.ExpectColumnMeanToBeBetween(
                column=f"{label} is ascertained", min_value=0, strict_min=True
            ),
            rule=f"Some studies have the fields of {label}",
            fault=f"No study has the fields of {label}, so it is negative throughout",
            derived=truth.notna().astype(float),
            advisory=True,
        )
    for field, (low, high) in definitions.ranges.items():
        filled, legible = studies.text[field].notna(), studies.numbers[field].notna()
        if filled.any():
            yield DataCheck(
                expect.ExpectColumnMeanToBeBetween(column=f"{field} is plausible", min_value=_LEGIBLE_SHARE),
                rule=f"{field} is a number from {low:g} to {high:g}",
                fault=f"{(filled & ~legible).sum():,} of {filled.sum():,} values of {field} are not numbers "
                f"from {low:g} to {high:g}, and count as absent",
                derived=legible.astype(float).where(filled),
                advisory=True,
            )


def _prevalence(truth: pd.Series, reference: float) -> DataCheck:
    """Within a factor of the reference, widened by what chance allows in a cohort of this size."""
    low = binom.ppf(_BY_CHANCE, len(truth), reference / _PREVALENCE_FACTOR) / len(truth)
    high = binom.isf(_BY_CHANCE, len(truth), min(reference * _PREVALENCE_FACTOR, 1)) / len(truth)
    return DataCheck(
        expect.ExpectColumnMeanToBeBetween(
            column=str(truth.name), min_value=float(low), max_value=float(high)
        ),
        rule=f"The prevalence of {truth.name} is near {reference:.1%}",
        fault=f"The prevalence of {truth.name} is {truth.mean():.1%}, against a reference of {reference:.1%}",
        advisory=True,
    )
