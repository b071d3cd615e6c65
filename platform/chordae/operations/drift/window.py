"""The examinations that a drift check looks at: part of the scoring log, or a cohort that is scored now."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

import pandas as pd

from chordae.cohort.datasets import MANIFEST, read_dataset
from chordae.cohort.patient_sets import PatientSet
from chordae.cohort.units import EXAMINATION, Unit
from chordae.cohort.unreadable import describe_unreadable
from chordae.core.errors import InputError
from chordae.model.input_manifest import manifest_for
from chordae.model.saved import SavedModel
from chordae.operations.drift.scoring import score_and_observe
from chordae.operations.drift.scoring_log import ScoringLog, now
from chordae.operations.external_data import under_model_names
from chordae.report.formatting import count
from chordae.tables.dates import parse_date
from chordae.tables.table import Table
from chordae.tasks.drift_observations import label_columns_in

USUAL_DAYS = 90  # of the log; over all of it, a recent change would be lost among the past


@dataclass(frozen=True)
class Span:
    since: datetime | None = None
    until: datetime | None = None  # not included

    @classmethod
    def of(cls, since: str | None, until: str | None) -> Self:
        span = cls(_moment(since, "--since"), _moment(until, "--until"))
        if span.since and span.until and span.since >= span.until:
            raise InputError(f"--since {since} is not before --until {until}.")
        return span

    def describe(self) -> str:
        ends = ((" from ", self.since), (" before ", self.until))
        return "".join(f"{word}{moment:%Y-%m-%d}" for word, moment in ends if moment)


@dataclass(frozen=True)
class Window:
    source: str  # in words, with no path
    span: Span
    observed: pd.DataFrame
    known: pd.DataFrame  # every examination of the source, which a label might be meant for
    warnings: Sequence[str] = ()  # aggregates
    notes: Sequence[str] = ()  # these may name files, so they are for the terminal alone
    unit: Unit = EXAMINATION

    def with_rows(self, observed: pd.DataFrame, *warnings: str) -> Self:
        return replace(self, observed=observed, warnings=[*self.warnings, *warnings])

    def without(self, rows: pd.Series, reason: str) -> Self:
        return self.with_rows(self.observed[~rows], *_left_out(rows.sum(), self.unit, f"as {reason}"))

    def without_labels_of(self, patients: PatientSet, verb: str, *, same_identifiers: bool) -> Self:
        """They would flatter the model that was `verb` on them. Their inputs still count."""
        observed, labels = self.observed.copy(), label_columns_in(self.observed)
        used = patients.has_patient(observed, same_identifiers=same_identifiers)
        if not (used := used & observed[labels].notna().any(axis=1)).any():
            return self
        observed.loc[used, labels] = float("nan")
        whose = count(observed["patient_id"][used].nunique(), "patient")
        advice = " If they only share an identifier, give --other-site." * same_identifiers
        warning = f"The labels of {whose} are not used, as the model was {verb} on them.{advice}"
        return self.with_rows(observed, warning)


def logged_window(log: ScoringLog, network: str, span: Span, unit: Unit = EXAMINATION) -> Window:
    """The span is of the times of scoring."""
    span = replace(span, since=span.since or (span.until or now()) - timedelta(USUAL_DAYS))
    observed, known = log.read(network, span.since, span.until), log.names()
    warnings = _shared_files(observed, unit)
    return Window("the scoring log", span, _each_once(observed), _each_once(known), warnings, unit=unit)


def cohort_window(
    model: SavedModel, dataset: str, path: Path | Table, columns: Mapping[str, str], span: Span
) -> Window:
    """The span is of the times of acquisition. `columns` says where the cohort has each label."""
    if dataset == MANIFEST:
        table, folder, notes = manifest_for(path)
    elif isinstance(path, Table):
        raise InputError(f"--dataset {dataset} needs its folder, and not a table.")
    else:
        table, folder, notes = read_dataset(model.pipeline, dataset, path).table, path, []
    if span != Span() and not table.find("acquired_at"):
        raise InputError(f"{table.path}: --since and --until need a column acquired_at.")
    scored, observed = score_and_observe(model, under_model_names(table, columns), folder)
    faults = table.frame.index.to_series().map(scored.faults.groupby(level=0).first())
    describe_unreadable(str(table.path), table.text("path"), faults, model.data.max_unreadable)
    if observed.empty:
        raise InputError(f"nothing could be scored: {' '.join(scored.notes[:5])}")
    unit = model.data.unit
    warnings = _shared_files(observed, unit) + _left_out(scored.unscored.sum(), unit, "having no score")
    known = observed = _each_once(observed)
    if span.since:
        observed = observed[observed["acquired_at"] >= span.since]
    if span.until:
        observed = observed[observed["acquired_at"] < span.until]
    if span != Span():
        warnings += _left_out(known["acquired_at"].isna().sum(), unit, "having no date")
    source = "a cohort" if dataset == MANIFEST else dataset
    return Window(source, span, observed, known, warnings, [*notes, *scored.notes], unit)


def without_synthetic(window: Window) -> Window:
    """Among real examinations, a synthetic one is somebody's test of the service."""
    synthetic = window.observed["synthetic"].astype(bool)
    return window if synthetic.all() else window.without(synthetic, "they are synthetic")


def _left_out(cases: int, unit: Unit, reason: str) -> list[str]:
    return [f"Left out, {reason}: {count(cases, unit)}."] if cases else []


def _each_once(observed: pd.DataFrame) -> pd.DataFrame:
    """The last scoring stands: of the same files, or of an examination to which some were added."""
    labels = observed.groupby(["patient_id", "content"])[label_columns_in(observed)].ffill()
    rows = observed.assign(**labels).drop_duplicates("content", keep="last")
    files = rows[["patient_id", "exam_id"]].assign(file=rows["content"].str.split()).explode("file")
    return rows.drop(files.index[files.duplicated(keep="last")]).reset_index(drop=True)


def _shared_files(observed: pd.DataFrame, unit: Unit) -> list[str]:
    shared = (observed.groupby("content")["patient_id"].nunique() > 1).sum()
    return [f"Counted once, though under several patients: {count(shared, unit)}."] if shared else []


def _moment(text: str | None, option: str) -> datetime | None:
    if text is None:
        return None
    if days := re.fullmatch(r"(\d{1,5})d", text):
        return now() - timedelta(int(days[1]))
    moment = parse_date(text, day_first=True)
    if moment is None or moment != parse_date(text, day_first=False):
        raise InputError(
            f"{option} {text}: write a date such as 2026-03-31, or a number of days such as 30d."
        )
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
