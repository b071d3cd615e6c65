"""The examinations that a drift check looks at: part of the scoring log, or a cohort that is scored now."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd

from chordae.cohort.datasets import MANIFEST, read_dataset
from chordae.cohort.ledger import Ledger
from chordae.cohort.manifest import DEVELOPMENT
from chordae.errors import InputError
from chordae.model.sources import manifest_for
from chordae.model.whole import WholeModel
from chordae.monitoring.observations import HASH_LENGTH, label_columns_in
from chordae.monitoring.scoring_log import ScoringLog, now
from chordae.monitoring.watching import score_and_observe
from chordae.report.formatting import count
from chordae.tables.dates import parse_date
from chordae.transport.sites import under_model_names

USUAL_DAYS = 90  # of the log; over all of it, a recent change would be lost among the past


@dataclass(frozen=True)
class Span:
    since: datetime | None = None
    until: datetime | None = None  # not included

    @classmethod
    def of(cls, since: str | None, until: str | None) -> "Span":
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

    def with_rows(self, observed: pd.DataFrame, *warnings: str) -> "Window":
        return replace(self, observed=observed, warnings=[*self.warnings, *warnings])


def logged_window(log: ScoringLog, network: str, span: Span) -> Window:
    """The span is of the times of scoring."""
    span = replace(span, since=span.since or (span.until or now()) - timedelta(USUAL_DAYS))
    observed, known = log.read(network, span.since, span.until), log.names(network)
    return Window("the scoring log", span, _each_once(observed), _each_once(known), _shared_files(observed))


def cohort_window(
    model: WholeModel, dataset: str, path: Path, columns: Mapping[str, str], span: Span
) -> Window:
    """The span is of the times of acquisition. `columns` says where the cohort has each label."""
    if dataset == MANIFEST:
        table, folder, notes = manifest_for(path)
    else:
        table, folder, notes = read_dataset(model.pipeline, dataset, path).table, path, []
    if span != Span() and not table.find("acquired_at"):
        raise InputError(f"{table.path}: --since and --until need a column acquired_at.")
    scored, observed = score_and_observe(model, under_model_names(table, columns), folder)
    warnings = _shared_files(observed)
    known = observed = _each_once(observed)
    if span.since:
        observed = observed[observed["acquired_at"] >= span.since]
    if span.until:
        observed = observed[observed["acquired_at"] < span.until]
    undated = known["acquired_at"].isna().sum() if span != Span() else 0
    warnings += [f"Left out, having no date: {count(undated, 'examination')}."] if undated else []
    source = "a cohort" if dataset == MANIFEST else dataset
    return Window(source, span, observed, known, warnings, [*notes, *scored.notes])


def without_development(window: Window, ledger: Ledger | None, *, same_identifiers: bool) -> Window:
    """What the model learnt from would flatter it. A patient who returns still shows what comes in."""
    observed = window.observed
    if ledger is None:
        return window.with_rows(
            observed, "The model’s ledger is not here, so any overlap with its training data went unchecked."
        )
    patients = {patient for patient, split in ledger.splits.items() if split == DEVELOPMENT}
    recordings = {sha256[:HASH_LENGTH] for sha256, owner in ledger.owners.items() if owner in patients}
    seen = observed["content"].map(lambda own: not recordings.isdisjoint(own.split())).astype(bool)
    observed, warnings = observed[~seen].copy(), []
    if seen.any():
        warnings.append(f"Left out, as the model was developed on them: {count(seen.sum(), 'examination')}.")
    truths = label_columns_in(observed)
    returning = observed["patient_id"].isin(patients) & observed[truths].notna().any(axis=1)
    if same_identifiers and returning.any():
        observed.loc[returning, truths] = float("nan")
        warnings.append(
            f"The labels of {count(observed['patient_id'][returning].nunique(), 'patient')} are not used, "
            "as the model was developed on them. If they only share an identifier, give --other-site."
        )
    return window.with_rows(observed, *warnings)


def _each_once(observed: pd.DataFrame) -> pd.DataFrame:
    """The last scoring stands: of the same files, or of an examination to which some were added."""
    rows = observed.groupby("content", as_index=False, sort=False).last()
    files = rows[["patient_id", "exam_id"]].assign(file=rows["content"].str.split()).explode("file")
    return rows.drop(files.index[files.duplicated(keep="last")]).reset_index(drop=True)


def _shared_files(observed: pd.DataFrame) -> list[str]:
    shared = (observed.groupby("content")["patient_id"].nunique() > 1).sum()
    return [f"Counted once, though under several patients: {count(shared, 'examination')}."] if shared else []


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
