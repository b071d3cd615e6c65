"""Whether a version was developed on patients who are now held out.

MLflow holds only the hashes of the ledger that a version was trained under, and of its ancestors' lineage.
DVC holds both.
"""

from dataclasses import dataclass
from pathlib import Path

from chordae.cohort.cohort import Cohort
from chordae.cohort.ledger import Ledger, ledger_path
from chordae.cohort.lineage import Lineage
from chordae.cohort.manifest import DEVELOPMENT
from chordae.cohort.patient_sets import PatientSet
from chordae.core.hashing import dvc_hash
from chordae.report.formatting import listing
from chordae.tracking.decisions.journal import Journal
from chordae.tracking.dvc import fetch_by_hash
from chordae.tracking.versions import LEDGER_TAG, LINEAGE_TAG


@dataclass(frozen=True)
class Leakage:
    cites_ledger: bool  # an imported version does not
    seen: dict[str, int] | None  # held-out patients, by split; None if its ledger cannot be found
    unknown: frozenset[str] = frozenset()  # its ancestors that do not say what they saw

    def __str__(self) -> str:
        if self.seen is None:
            lost = (
                "its ledger is not here, nor in the DVC remote"
                if self.cites_ledger
                else "it came from elsewhere"
            )
            return f"cannot be checked, since {lost}"
        counts = " and ".join(f"{count} of the {split} patients" for split, count in self.seen.items())
        unchecked = f", but {listing(sorted(self.unknown))} cannot be checked" if self.unknown else ""
        return f"was developed on {counts or 'no test or gate patient'}{unchecked}"


def ledger_hash(journal: Journal, version: int) -> str | None:
    return _run_tags(journal, version).get(LEDGER_TAG)


def leakage_of(journal: Journal, version: int, cohort: Cohort) -> Leakage:
    """Its ancestors' patients count as its own. A leak is also marked on the version."""
    tags, path = _run_tags(journal, version), ledger_path(journal.workspace, journal.name)
    if LEDGER_TAG not in tags:
        return Leakage(False, None)
    own, ancestors = _developed_on(journal, tags[LEDGER_TAG], path), Lineage()
    if LINEAGE_TAG in tags:
        if not (file := fetch_by_hash(journal.workspace, tags[LINEAGE_TAG])):
            return Leakage(True, None)
        ancestors = Lineage.load(file)
    if own is None:
        return Leakage(True, None)
    leakage = Leakage(True, _held_out(own | ancestors.everyone, Ledger.load(path), cohort), ancestors.unknown)
    if leakage.seen:
        journal.client.set_model_version_tag(journal.name, str(version), "leak", f"It {leakage}.")
    return leakage


def _run_tags(journal: Journal, version: int) -> dict[str, str]:
    run_id = journal.client.get_model_version(journal.name, str(version)).run_id
    return journal.client.get_run(run_id).data.tags if run_id else {}


def _developed_on(journal: Journal, md5: str, path: Path) -> PatientSet | None:
    """Nobody, where today's ledger vouches that none of them is held out."""
    if md5 == dvc_hash(path):
        return PatientSet()
    if file := fetch_by_hash(journal.workspace, md5):
        return PatientSet.of_ledger(Ledger.load(file), development=True)
    return PatientSet() if md5 in Ledger.load(path).lineage else None


def _held_out(known: PatientSet, ledger: Ledger, cohort: Cohort) -> dict[str, int]:
    """By identifier, or by the content of a recording, so that a change of name hides nobody."""
    exams, recordings = cohort.examinations, cohort.recordings
    seen = exams["patient_id"].isin(known.patients | known.among(ledger)) | exams["exam_id"].isin(
        recordings["exam_id"][known.has_recording(recordings["sha256"].fillna(""))]
    )
    return exams[seen & (exams["split"] != DEVELOPMENT)].groupby("split")["patient_id"].nunique().to_dict()
