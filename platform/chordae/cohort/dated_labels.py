"""Builds a manifest by linking a hospital's dated recordings to its dated table of labels."""

from dataclasses import dataclass
from datetime import timezone
from pathlib import Path

import pandas as pd

from chordae.cohort.flow import FlowStep
from chordae.cohort.linking import Link, link
from chordae.cohort.manifest import file_paths, paths_from, read_manifest
from chordae.core.errors import InputError, first_few
from chordae.tables.header import normalise_name
from chordae.tables.reading import read_table
from chordae.tables.rewriting import with_unambiguous_numbers
from chordae.tables.table import Table

DAYS_COLUMN = "days_to_label"


@dataclass(frozen=True)
class Linked:
    manifest: pd.DataFrame
    flow: list[FlowStep]


def link_labels(
    source: Path | Table, labels: Path | Table, date_column: str, rule: Link, out: Path | None
) -> Linked:
    """The manifest for `out`. An examination's recordings go by the date of its first."""
    manifest, table = read_manifest(source), read_table(labels, required=("patient_id", date_column))
    base = paths_from(out, manifest.path.parent, inputs=(manifest.path, table.path))
    columns = [column for column in table.columns if column not in ("patient_id", date_column)]
    if shared := [
        column
        for column in (*columns, DAYS_COLUMN)
        if normalise_name(column) in map(normalise_name, manifest.columns)
    ]:
        raise InputError(
            f"{table.path}: {manifest.path} also has the column {first_few(shared)}. Rename one."
        )
    manifest.refuse(file_paths(manifest).isna(), "path", "every row needs a file")
    records = _dated(manifest, "acquired_at", _examinations(manifest))
    events = _dated(table, date_column, table.frame.index.to_series().astype("str"))
    conflicts = events[~table.frame.duplicated()].duplicated(["patient_id", "time"], keep=False)
    table.refuse(conflicts, date_column, "one patient has different labels at the same moment")
    _require_one_clock((manifest, "acquired_at", records), (table, date_column, events))
    both_zoned = records["zone"].notna().all() and events["zone"].notna().all()
    first = records.sort_values("time").drop_duplicates("id")
    sides = (first, events) if both_zoned else (_on_own_clock(first), _on_own_clock(events))
    links = link(*sides, rule, by_day=True).set_index("record_id")
    if links.empty:
        raise InputError(
            f"{table.path}: no label lies in the window of a recording of {manifest.path}. "
            "Check that both spell patient_id alike, and check --days and --direction."
        )
    kept = records["id"].isin(links.index[links["kept"]])
    chosen = links.loc[records["id"][kept]]
    found = with_unambiguous_numbers(table, "patient_id").loc[chosen["event_id"].astype(int), columns]
    rows = with_unambiguous_numbers(manifest, "path").assign(
        exam_id=records["id"],
        path=[Path(base, path).as_posix() for path in file_paths(manifest)],
        acquired_at=_as_written(records),
    )[kept]
    steps = {
        "In the manifest": records,
        "With a label in the window": records[records["id"].isin(links.index)],
        **({"The latest of each patient": records[kept]} if rule.one_a_patient else {}),
    }
    return Linked(
        rows.join(found.set_axis(rows.index)).assign(**{DAYS_COLUMN: chosen["days"].round(3).to_numpy()}),
        [
            FlowStep(name, part["patient_id"].nunique(), part["id"].nunique(), len(part))
            for name, part in steps.items()
        ],
    )


def _examinations(manifest: Table) -> pd.Series:
    """With no exam_id, a patient's recordings of one moment are one examination."""
    patients = manifest.text("patient_id")
    if not manifest.find("exam_id"):
        return patients + "@" + manifest.dates("acquired_at").dt.strftime("%Y-%m-%dT%H:%M:%S")
    exams = manifest.text("exam_id")
    manifest.refuse(exams.isna(), "exam_id", "must be filled in")
    manifest.refuse(patients.groupby(exams).transform("nunique") > 1, "exam_id", "used for several patients")
    return exams


def _dated(table: Table, column: str, identifiers: pd.Series) -> pd.DataFrame:
    rows = table.moments(column).assign(id=identifiers, patient_id=table.text("patient_id"))
    table.refuse(rows["patient_id"].isna(), "patient_id", "the patient is not named")
    table.refuse(rows["time"].isna(), column, "the link needs a date")
    return rows


def _require_one_clock(*sides: tuple[Table, str, pd.DataFrame]) -> None:
    """A date with no time of day is in no zone, and goes with either."""
    zoned = [table.path for table, _, rows in sides if rows["zone"].notna().any()]
    for table, column, rows in sides if zoned else ():
        timed = rows["time"] != rows["time"].dt.normalize()
        cause = (
            f"no time zone, although the times in {zoned[0]} have one. Write an offset, such as +10:00, in "
            "both tables, or local times with no offset in both"
        )
        table.refuse(timed & rows["zone"].isna(), column, cause)


def _on_own_clock(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(time=rows["time"] + rows["zone"].fillna(pd.Timedelta(0))).drop(columns="zone")


def _as_written(rows: pd.DataFrame) -> pd.Series:
    """With any offset, so that the manifest can be linked to another table."""
    if rows["zone"].isna().all():
        return rows["time"]
    moments = zip(rows["time"].dt.tz_localize("UTC"), rows["zone"], strict=True)
    return pd.Series([time.astimezone(timezone(zone)).isoformat(" ") for time, zone in moments], rows.index)
