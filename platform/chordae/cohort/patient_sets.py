"""Sets of patients, such as those whom a model learnt from.

Each is known by identifier and by their recordings' hashes, so that a change of name hides nobody.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from chordae.cohort.ledger import Ledger
from chordae.cohort.manifest import DEVELOPMENT
from chordae.core.errors import require_format
from chordae.core.files import write_json
from chordae.core.privacy import make_private_folder
from chordae.core.workspace import Workspace
from chordae_store import key_of

FORMAT = 1
HASH_LENGTH = 16  # as much of a recording's SHA-256 as is kept


def recording_digest(sha256: str) -> str:
    """All that an encoder, which may live in MLflow, keeps of a recording that it learnt from."""
    return hashlib.sha256(f"trained on {sha256}".encode()).hexdigest()[:HASH_LENGTH]


@dataclass(frozen=True)
class PatientSet:
    patients: frozenset[str] = frozenset()
    recordings: frozenset[str] = frozenset()
    digests: frozenset[str] = frozenset()  # of the recordings that an encoder lists

    @classmethod
    def of_ledger(cls, ledger: Ledger, *, development: bool) -> Self:
        """Its development patients, or else all that it holds out."""
        patients = {name for name, split in ledger.splits.items() if (split == DEVELOPMENT) == development}
        return cls.named(ledger, patients)

    @classmethod
    def named(cls, ledger: Ledger, patients: set[str]) -> Self:
        hashes = (sha256[:HASH_LENGTH] for sha256, owner in ledger.owners.items() if owner in patients)
        return cls(frozenset(patients), frozenset(hashes))

    def __or__(self, other: "PatientSet") -> "PatientSet":
        return PatientSet(
            self.patients | other.patients, self.recordings | other.recordings, self.digests | other.digests
        )

    def among(self, ledger: Ledger) -> frozenset[str]:
        """The ledger's patients who are known here, by identifier or by any recording that they ever had."""
        owners = {owner for sha256, owner in ledger.owners.items() if self._has(sha256)}
        return self.patients.intersection(ledger.splits) | owners

    def has_recording(self, contents: pd.Series) -> pd.Series:
        """Each of `contents` is one hash, or several with spaces between."""
        return pd.Series([any(map(self._has, text.split())) for text in contents], contents.index, bool)

    def has_patient(self, observed: pd.DataFrame, *, same_identifiers: bool) -> pd.Series:
        """By row, whether its patient is known here by any of their recordings, or by their identifier."""
        patients = observed["patient_id"]
        known = self.has_recording(observed["content"]) | (patients.isin(self.patients) & same_identifiers)
        return patients.isin(patients[known])

    def _has(self, sha256: str) -> bool:
        listed = bool(self.digests) and recording_digest(sha256) in self.digests
        return listed or sha256[:HASH_LENGTH] in self.recordings


def save_observed_patients(workspace: Workspace, observed: pd.DataFrame) -> str:
    """Of those whom a calibrator is fitted on. The model cites the key, in `recalibrated_on`."""
    return save_patient_set(workspace, observed["patient_id"], " ".join(observed["content"]).split())


def save_patient_set(
    workspace: Workspace, patients: Iterable[str], hashes: Iterable[str], key: str | None = None
) -> str:
    saved = {
        "format": FORMAT,
        "patients": sorted(set(patients)),
        "recordings": sorted({sha256[:HASH_LENGTH] for sha256 in hashes}),
    }
    path = _path(workspace, key := key or key_of(**saved))
    make_private_folder(path.parent)  # as is the scoring log, whose patients it names
    write_json(path, saved)
    return key


def load_patient_sets(workspace: Workspace, keys: Iterable[str]) -> PatientSet | None:
    """For a model's `recalibrated_on`. None if any was fitted elsewhere."""
    paths = [_path(workspace, key) for key in keys]
    try:
        saved = [json.loads(path.read_bytes()) for path in paths]
    except (OSError, ValueError):  # a damaged or closed one is as good as none
        return None
    for path, record in zip(paths, saved, strict=True):
        require_format(record["format"], FORMAT, path)
    return PatientSet(
        *(frozenset(each for record in saved for each in record[part]) for part in ("patients", "recordings"))
    )


def _path(workspace: Workspace, key: str) -> Path:
    return workspace.recalibrations / f"{Path(key).name}.json"
