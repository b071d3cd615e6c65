"""A model in use, and whom it learnt from. The model names nobody, so that comes from its workspace."""

import json
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from chordae.cohort.patient_sets import PatientSet, load_patient_sets, recording_digest
from chordae.core.errors import NoWorkspaceError
from chordae.model.file_scoring import ScoredFiles
from chordae.model.saved import SavedModel, load_model
from chordae.report.formatting import count, listing
from chordae.tasks.excluded_rows import LEARNT_FROM
from chordae.tracking.model_provenance import ModelProvenance
from chordae.tracking.pinning import Pinned
from chordae.tracking.server import any_workspace


@dataclass(frozen=True)
class LoadedModel:
    pinned: Pinned
    provenance: ModelProvenance
    model: SavedModel

    @classmethod
    def of(cls, reference: str) -> Self:
        provenance = ModelProvenance.of((pinned := Pinned.of(reference)).reference)
        return cls(pinned, provenance, load_model(provenance.folder))

    def recalibrated_on(self) -> PatientSet | None:
        if not (keys := self.model.recalibrated_on):
            return PatientSet()
        try:
            return load_patient_sets(any_workspace(), keys)
        except NoWorkspaceError:
            return None

    def pretrained_on(self) -> frozenset[str]:
        """The digests of the recordings that its encoder, which another study may have made, learnt from."""
        file = self.provenance.folder / "encoder" / "encoder.json"
        return frozenset(json.loads(file.read_bytes())["trained_on"] if file.exists() else ())


@dataclass(frozen=True)
class TrainingPatients:
    """Marks the scored patients whom a model learnt from, since their scores flatter it."""

    patient_sets: list[PatientSet]
    pretrained_on: frozenset[str]  # digests of recordings
    gaps: list[str]  # notes on what is not on record
    details: str  # the name of any table that is evaluated in the predictions' place

    @classmethod
    def of(cls, loaded: LoadedModel) -> Self:
        gaps = []
        try:
            development = loaded.provenance.developed_on()
            if (ancestors := loaded.provenance.ancestors()) and ancestors.unknown:
                gaps.append(
                    f"The model descends from {listing(sorted(ancestors.unknown))}, whose patients are not "
                    f"on record, so {LEARNT_FROM} is empty for anyone whom it may have learnt from."
                )
        except Exception as error:  # a DVC remote that is out of reach must not cost the scores
            development, gaps = None, [f"The model’s ledger could not be fetched: {error}"]
        by_verb = {"trained": development, "recalibrated": loaded.recalibrated_on()}
        if missing := [verb for verb, known in by_verb.items() if known is None]:
            gaps.append(
                f"Whom the model was {' and '.join(missing)} on is not on record here, so {LEARNT_FROM} is "
                "empty for anyone whom it may have learnt from."
            )
        on_record = [known for known in by_verb.values() if known]
        return cls(on_record, loaded.pretrained_on(), gaps, loaded.model.task.rows_name)

    def marked(self, scored: ScoredFiles, *, same_identifiers: bool) -> ScoredFiles:
        """A patient is known by any of their recordings or, within one site, by their identifier."""
        recordings, patients = scored.recordings, set(scored.predictions["patient_id"].dropna())
        seen = recordings["sha256"].map(recording_digest).isin(self.pretrained_on)
        by_name: set[str] = set()
        for known in self.patient_sets:
            seen |= known.has_recording(recordings["sha256"])
            by_name |= known.patients & patients if same_identifiers else set()
        by_content = set(recordings["patient_id"][seen])
        notes = list(scored.notes)
        if learnt := by_content | by_name:
            notes.append(
                f"The model learnt from {len(learnt):,} of the {count(len(patients), 'patient')}. The column "
                f"{LEARNT_FROM} marks them, and `chordae evaluate` leaves them out."
            )
        if named := len(by_name - by_content):
            notes.append(f"Known by identifier alone: {named:,}. If this is another site, give --other-site.")

        def with_marks(table: pd.DataFrame) -> pd.DataFrame:
            marks = table["patient_id"].isin(learnt).astype("Int64")
            return table.assign(**{LEARNT_FROM: marks.where(marks == 1) if self.gaps else marks})

        tables = dict(scored.tables)
        if self.details in tables:
            tables[self.details] = with_marks(tables[self.details])
        return replace(
            scored, predictions=with_marks(scored.predictions), tables=tables, notes=notes + self.gaps
        )
