"""The echocardiograms: from one row a measurement to one row a study, and from there to labels."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from chordae.cohort.sql import Database, csv_view
from chordae.core.errors import InputError
from chordae_pipelines.ecg_shd.mimic.definitions import Definitions, Eligibility
from chordae_pipelines.ecg_shd.mimic.rules import Rule, Studies, value_of

_COLUMNS = {
    **dict.fromkeys(("subject_id", "measurement_id", "test_type", "measurement", "result"), "VARCHAR"),
    "measurement_datetime": "TIMESTAMP",
}
_STUDIES = """
WITH rows AS (
    SELECT measurement_id, subject_id, measurement_datetime, lower(measurement) AS field,
           nullif(lower(trim(result)), '') AS result, list_position($fields, lower(measurement)) AS position
    FROM measurements WHERE lower(test_type) = lower($test_type)
)
SELECT measurement_id AS id, subject_id AS patient_id, min(measurement_datetime) AS time,
       count(*) FILTER (regexp_full_match(field, '[amtp]vr_structure\\d*') AND result NOT LIKE 'native%') > 0
           AS implant,
       count(result) FILTER (position > 0) AS values_read, {columns}
FROM rows GROUP BY measurement_id, subject_id
"""


@dataclass(frozen=True)
class Echoes:
    keys: pd.DataFrame  # id, patient_id and time of the eligible studies with no prosthetic valve
    text: pd.DataFrame  # their fields, by id
    notes: list[str]


def read_echoes(db: Database, path: Path, definitions: Definitions) -> Echoes:
    fields = sorted({field.lower() for field in definitions.fields})
    columns = ", ".join(f"max(result) FILTER (position = {at + 1})" for at in range(len(fields)))
    parameters = {"fields": fields, "test_type": definitions.eligible.test_type}
    with csv_view(db, "measurements", path, _COLUMNS):
        studies = db.execute(_STUDIES.format(columns=columns), parameters).df()
    if (unsound := studies["id"].duplicated() | studies[["id", "patient_id"]].isna().any(axis=1)).any():
        raise InputError(
            f"{path}: the study {studies['id'][unsound].iloc[0]} has no patient, or has several."
        )
    studies = studies.set_index("id", drop=False)
    text = studies.iloc[:, -len(fields) :].set_axis(fields, axis="columns").astype("str")
    repeats = studies["values_read"] > text.count(axis=1)
    text = text[[field.lower() for field in definitions.fields]].set_axis(definitions.fields, axis="columns")
    eligible = _has_fields(text, definitions.eligible) & studies["time"].notna()
    prosthetic = studies["implant"] | _mentions_prosthesis(text, definitions.eligible)
    kept = eligible & ~prosthetic
    notes = [
        f"Of {len(studies):,} echocardiograms, {eligible.sum():,} are eligible, and {kept.sum():,} of those "
        "have no prosthetic valve."
    ]
    if unseen := list(text.columns[text.count() == 0]):
        notes.append(f"No echocardiogram has the fields {', '.join(unseen)}.")
    if repeated := repeats[kept].sum():
        notes.append(f"{repeated:,} of them list a field twice; the value that sorts last is read.")
    return Echoes(studies.loc[kept, ["id", "patient_id", "time"]].reset_index(drop=True), text[kept], notes)


def measure(text: pd.DataFrame, definitions: Definitions) -> Studies:
    numbers = {}
    for name, limits in definitions.ranges.items():
        values = pd.to_numeric(text[name], errors="coerce").astype(float)
        numbers[name] = values.where(values.between(*limits))
    studies = Studies(text, numbers)
    for name, rule in definitions.quantities.items():
        numbers[name] = value_of(rule, studies)
    return studies


def truth_of(rule: Rule, studies: Studies, name: str) -> pd.Series:
    """1, 0, or NaN where the rule's fields are absent."""
    truth = value_of(rule, studies)
    if not truth.dropna().isin([0, 1]).all():
        raise InputError(
            f"the rule of {name!r} gives numbers, not yes or no. Compare them, as with `at_least`."
        )
    return truth


def _has_fields(text: pd.DataFrame, rule: Eligibility) -> pd.Series:
    filled = text.notna()
    return filled[list(rule.all_of)].all(axis=1) & (filled[list(rule.one_of)].any(axis=1) | (not rule.one_of))


def _mentions_prosthesis(text: pd.DataFrame, rule: Eligibility) -> pd.Series:
    mentioned = pd.Series(False, text.index)
    for field in rule.leaflet_fields:
        for word in rule.prosthetic_words:
            mentioned |= text[field].str.contains(word.lower(), regex=False)
    return mentioned
