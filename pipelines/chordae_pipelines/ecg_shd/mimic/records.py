"""The ECGs, their patients and their encounters, read by the queries under `templates`."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from chordae.cohort.sql import Database, csv_view
from chordae.core.errors import InputError, first_few
from chordae_pipelines.ecg_shd.mimic.downloads import ENCOUNTERS
from chordae_pipelines.ecg_shd.statements import findings_of

_TEXT, _NUMBER, _TIME = "VARCHAR", "DOUBLE", "TIMESTAMP"
_STAY = {"subject_id": _TEXT, "intime": _TIME, "outtime": _TIME}
_COLUMNS = {
    "record_list": {"study_id": _TEXT, "subject_id": _TEXT, "ecg_time": _TIME, "path": _TEXT},
    "machine_measurements": {
        **dict.fromkeys(("study_id", "report_0", "bandwidth", "filtering"), _TEXT),
        **dict.fromkeys(("rr_interval", "p_onset", "qrs_onset", "qrs_end", "t_end"), _NUMBER),
    },
    "patients": {"subject_id": _TEXT, "gender": _TEXT, "anchor_age": _NUMBER, "anchor_year": _NUMBER},
    "admissions": {
        **dict.fromkeys(("subject_id", "admission_type", "race"), _TEXT),
        **dict.fromkeys(("admittime", "dischtime"), _TIME),
    },
    "icustays": _STAY,
    "edstays": _STAY | {"race": _TEXT},
}
# The three settings of the paper's Table 5.
_SETTINGS = {
    **dict.fromkeys(("Intensive care", "Inpatient ward"), "Inpatient or intensive care"),
    **dict.fromkeys(("Emergency department", "Acute presentation"), "Emergency or acute"),
    "Outpatient": "Outpatient",
}


def read_ecgs(db: Database, tables: Mapping[str, Path]) -> pd.DataFrame:
    for name in ("record_list", "machine_measurements", "patients"):
        _load(db, name, tables[name])
        key = next(iter(_COLUMNS[name]))
        faults = db.sql(f"SELECT {key} FROM {name} GROUP BY 1 HAVING count({key}) <> 1 ORDER BY 1").fetchall()
        if faults:
            listed = first_few(value or "(empty)" for (value,) in faults)
            raise InputError(f"{tables[name]}: each {key} must have exactly one row, unlike {listed}.")
    ecgs = db.sql(_query("ecgs")).df()
    return ecgs.join(findings_of(ecgs.pop("report")) == 1)


def read_encounters(db: Database, tables: Mapping[str, Path], ecgs: pd.DataFrame) -> pd.DataFrame:
    """encounter, care_setting and race, on the index of `ecgs`, which has id, patient_id and time."""
    for name in ENCOUNTERS:
        _load(db, name, tables.get(name))
    db.register("ecgs", ecgs[["id", "patient_id", "time"]])
    encounter = ecgs["id"].map(dict(db.sql(_query("care_setting")).fetchall())).astype("str")
    race = ecgs["patient_id"].map(dict(db.sql(_query("race")).fetchall())).astype("str").fillna("Unknown")
    # With no admissions to look in, everyone would pass for an outpatient.
    encounter = encounter.mask((encounter == "Outpatient") & ("admissions" not in tables))
    return pd.DataFrame({"encounter": encounter, "care_setting": encounter.map(_SETTINGS), "race": race})


def _load(db: Database, name: str, path: Path | None) -> None:
    """A table that was not downloaded is empty."""
    columns = _COLUMNS[name]
    if path is None:
        db.execute(f"CREATE TABLE {name} ({', '.join(map(' '.join, columns.items()))})")
        return
    with csv_view(db, "file", path, columns):
        db.execute(
            f"CREATE TABLE {name} AS SELECT COLUMNS('^({'|'.join(columns)}|report_[0-9]+)$') FROM file"
        )


def _query(name: str) -> str:
    return (Path(__file__).with_name("templates") / f"{name}.sql").read_text(encoding="utf-8")
