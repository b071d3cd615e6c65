"""Whether a version was developed on patients who are now held out.

MLflow holds only the hash of the ledger that a version was trained under. DVC holds the ledger.
"""

from dataclasses import dataclass

from chordae.cohort.cohort import Cohort
from chordae.cohort.ledger import Ledger, ledger_path
from chordae.cohort.manifest import DEVELOPMENT
from chordae.core.hashing import dvc_hash
from chordae.tracking.decisions.journal import Journal
from chordae.tracking.dvc import fetch_by_hash
from chordae.tracking.versions import LEDGER_TAG


@dataclass(frozen=True)
class Leakage:
    cites_ledger: bool  # an imported version does not
    seen: dict[str, int] | None  # held-out patients, by split; None if its ledger cannot be found

    def __str__(self) -> str:
        if self.seen is None:
            lost = (
                "its ledger is not here, nor in the DVC remote"
                if self.cites_ledger
                else "it came from elsewhere"
            )
            return f"cannot be checked, since {lost}"
        counts = " and ".join(f"{count} of the {split} patients" for split, count in self.seen.items())
        return f"was developed on {counts or 'no test or gate patient'}"


def ledger_hash(journal: Journal, version: int) -> str | None:
    run_id = journal.client.get_model_version(journal.name, str(version)).run_id
    return journal.client.get_run(run_id).data.tags.get(LEDGER_TAG) if run_id else None


def leakage_of(journal: Journal, version: int, cohort: Cohort) -> Leakage:
    """A leak is also marked on the version."""
    md5, path = ledger_hash(journal, version), ledger_path(journal.workspace, journal.name)
    if md5 is None:
        return Leakage(False, None)
    if md5 == dvc_hash(path):
        return Leakage(True, {})
    if file := fetch_by_hash(journal.workspace, md5):
        leakage = Leakage(True, seen_in_development(Ledger.load(file), cohort))
        if leakage.seen:
            journal.client.set_model_version_tag(journal.name, str(version), "leak", f"It {leakage}.")
        return leakage
    return Leakage(True, {} if md5 in Ledger.load(path).lineage else None)


def seen_in_development(ledger: Ledger, cohort: Cohort) -> dict[str, int]:
    """By identifier, or by the content of a recording, so that a change of name hides nobody."""
    exams, recordings = cohort.examinations, cohort.recordings
    known = recordings["sha256"].map(ledger.owners).map(ledger.splits) == DEVELOPMENT
    seen = (exams["patient_id"].map(ledger.splits) == DEVELOPMENT) | exams["exam_id"].isin(
        recordings["exam_id"][known]
    )
    return exams[seen & (exams["split"] != DEVELOPMENT)].groupby("split")["patient_id"].nunique().to_dict()
