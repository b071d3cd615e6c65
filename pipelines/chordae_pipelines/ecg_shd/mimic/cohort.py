"""Builds the cohort, step by step as in the paper's Figure 1."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from chordae.cohort.datasets import Dataset, Relabelling
from chordae.cohort.flow import FlowStep
from chordae.cohort.linking import Link, link
from chordae.cohort.sql import database
from chordae.core.errors import InputError
from chordae.tables.table import Table
from chordae_pipelines.ecg_shd.eligibility import ADULT_AGE
from chordae_pipelines.ecg_shd.mimic.definitions import Definitions, read_definitions
from chordae_pipelines.ecg_shd.mimic.downloads import ENCOUNTERS, SYNTHETIC_MARK, find_tables
from chordae_pipelines.ecg_shd.mimic.echoes import measure, read_echoes, truth_of
from chordae_pipelines.ecg_shd.mimic.records import read_ecgs, read_encounters
from chordae_pipelines.ecg_shd.mimic.rules import Studies

if TYPE_CHECKING:
    from chordae.cohort.validation import Suite

_AGE_GROUPS = {"18 to 64": 18, "65 to 79": 65, "80 or more": 80}
_MANIFEST_NAMES = {"id": "exam_id", "time": "acquired_at", "event_id": "echo_id", "days": "days_to_echo"}


def read(folder: Path, definitions_file: Path) -> Dataset:
    definitions, tables = read_definitions(definitions_file), find_tables(folder)
    with database() as db:
        echoes = read_echoes(db, tables["structured_measurement"], definitions)
    with database() as db:
        ecgs, flow = _select(read_ecgs(db, tables), echoes.keys, definitions.link)
        if ecgs.empty:
            step = next(step for step in flow if not step.recordings)
            raise InputError(f"{folder}: no ECG is left at the step “{step.description}”.")
        ecgs = ecgs.join(read_encounters(db, tables, ecgs))
    studies = measure(echoes.text.loc[ecgs["event_id"]].set_axis(ecgs.index), definitions)
    found = pd.DataFrame(
        {name: truth_of(label.rule, studies, name) for name, label in definitions.labels.items()}
    )
    labels = found.fillna(0).astype(int)
    labels[definitions.composite.name] = labels.max(axis=1)
    if taken := set(labels).intersection([*ecgs, *_MANIFEST_NAMES.values()]):
        raise InputError(
            f"{definitions_file}: a label cannot be called {taken.pop()!r}, which is a column's name."
        )
    rows = _manifest(ecgs, tables["record_list"].parent.relative_to(folder)).join(labels)
    rows["synthetic"] = int((folder / SYNTHETIC_MARK).exists())
    absent = [name for name in ENCOUNTERS if name not in tables]

    def suite() -> "Suite":
        from chordae_pipelines.ecg_shd.mimic.expectations import cohort_suite

        return cohort_suite(rows, found, studies, definitions, str(folder))

    return Dataset(
        Table(tables["record_list"], rows.astype("str")),
        flow,
        [
            *echoes.notes,
            *(f"There is no table {name}, so care setting and race do without it." for name in absent),
        ],
        suite,
        list(_relabellings(rows, found, studies, definitions)),
    )


def _select(ecgs: pd.DataFrame, echoes: pd.DataFrame, rule: Link) -> tuple[pd.DataFrame, list[FlowStep]]:
    """The exclusions come before the link, so a patient whose latest ECG is paced keeps an earlier one."""
    conditions = {
        "ECGs in MIMIC-IV-ECG": ecgs["id"].notna(),
        "With machine measurements": ecgs["measured"],
        "With a known age and sex": ecgs["age"].notna() & ecgs["sex"].notna(),
        f"Aged {ADULT_AGE} or more": ecgs["age"] >= ADULT_AGE,
        "Without ventricular pacing": ~ecgs["paced"],
        "Not of poor quality": ~ecgs["poor_quality"],
        "With no lead reversal": ~ecgs["lead_reversal"],
        "With an RR interval of 300 to 2000 ms": ecgs["ventricular_rate"].notna(),
    }
    remaining = dict(zip(conditions, np.logical_and.accumulate(list(conditions.values())), strict=True))
    links = link(ecgs[list(remaining.values())[-1]], echoes, rule)
    patients = {step: ecgs["patient_id"][kept] for step, kept in remaining.items()}
    side = "before or after" if rule.direction == "either" else rule.direction
    patients[f"With an eligible echocardiogram up to {rule.days} days {side}"] = links["patient_id"]
    chosen = links[links["kept"]]
    if rule.one_a_patient:
        patients["The latest of each patient"] = chosen["patient_id"]
    flow = [FlowStep(step, ids.nunique(), len(ids), len(ids)) for step, ids in patients.items()]
    cohort = (
        chosen[["record_id", "event_id", "days"]].rename(columns={"record_id": "id"}).merge(ecgs, on="id")
    )
    return cohort.set_axis(cohort.index + 1), flow


def _manifest(ecgs: pd.DataFrame, records: Path) -> pd.DataFrame:
    groups = pd.cut(ecgs["age"], [*_AGE_GROUPS.values(), np.inf], right=False, labels=list(_AGE_GROUPS))
    rows = ecgs.drop(columns=["measured", "lead_reversal"]).rename(columns=_MANIFEST_NAMES)
    paths = [f"{(records / path).as_posix()}.hea" for path in ecgs["path"].fillna("")]
    return rows.assign(path=paths, age_group=groups, atrial_rate=np.nan, paced=0, poor_quality=0)


def _relabellings(
    rows: pd.DataFrame, found: pd.DataFrame, studies: Studies, definitions: Definitions
) -> Iterator[Relabelling]:
    def relabelled(kind: str, name: str, label: str, truth: pd.Series) -> Relabelling:
        return Relabelling(kind, name, label, truth.set_axis(rows["exam_id"]))

    for days in definitions.windows:
        for label in (definitions.composite.name, *definitions.labels):
            near = rows[label].where(rows["days_to_echo"].abs() <= days)
            yield relabelled("Link window", f"Within {days} days", label, near)
    for label, definition in definitions.labels.items():
        for name, rule in definition.alternatives.items():
            yield relabelled("Definition", name, label, truth_of(rule, studies, name).fillna(0))
        for name, rule in definition.without.items():
            yield relabelled("Definition", name, label, rows[label].mask(truth_of(rule, studies, name) == 1))
        if found[label].hasnans:
            yield relabelled("Complete cases", "With the field filled in", label, found[label])
