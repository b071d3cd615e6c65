"""Marks the scored patients whom a model learnt from, since their scores flatter it."""

from dataclasses import replace

import pandas as pd

from chordae.evaluation.marks import LEARNT_FROM
from chordae.model.scoring import Scored
from chordae.monitoring.subject import Subject
from chordae.report.formatting import count


def with_training_marked(scored: Scored, subject: Subject, *, same_identifiers: bool) -> Scored:
    """A patient is known by any of their recordings or, within one site, by their identifier."""
    notes, recordings = [], scored.recordings
    try:
        development = subject.developed_on()
    except Exception as error:  # a DVC remote that is out of reach must not cost the scores
        development, notes = None, [f"The model’s ledger could not be fetched: {error}"]
    rosters = {"trained": development, "recalibrated": subject.recalibrated_on()}
    known = [roster for roster in rosters.values() if roster]
    seen = subject.pretrained_on(recordings["sha256"])
    for roster in known:
        seen |= roster.has_recording(recordings["sha256"])
    by_content, patients = set(recordings["patient_id"][seen]), set(scored.predictions["patient_id"].dropna())
    by_name = {name for roster in known if same_identifiers for name in roster.patients & patients}
    learnt, unknown = by_content | by_name, [verb for verb, roster in rosters.items() if roster is None]
    if learnt:
        notes.append(
            f"The model learnt from {len(learnt):,} of the {count(len(patients), 'patient')}. The column "
            f"{LEARNT_FROM} marks them, and `chordae evaluate` leaves them out."
        )
    if named := len(by_name - by_content):
        notes.append(f"Known by identifier alone: {named:,}. If this is another site, give --other-site.")
    if unknown:
        notes.append(
            f"Whom the model was {' and '.join(unknown)} on is not on record here, so {LEARNT_FROM} is empty "
            "for anyone whom it may have learnt from."
        )

    def marked(table: pd.DataFrame) -> pd.DataFrame:
        marks = table["patient_id"].isin(learnt).astype("Int64")
        return table.assign(**{LEARNT_FROM: marks.where(marks == 1) if unknown else marks})

    tables = {name: marked(own) if name == "frames" else own for name, own in scored.tables.items()}
    return replace(scored, predictions=marked(scored.predictions), tables=tables, notes=scored.notes + notes)
