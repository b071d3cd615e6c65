"""Which recordings an encoder was trained on, so that no study tests it on those patients.

An encoder may live in MLflow, so it holds no identifier: only a digest of each recording's content.
"""

import hashlib
from collections.abc import Iterable

from chordae.cohort.cohort import Cohort
from chordae.cohort.manifest import DEVELOPMENT
from chordae.core.errors import InputError
from chordae.encoders.names import split_name


def recording_digest(sha256: str) -> str:
    return hashlib.sha256(f"trained on {sha256}".encode()).hexdigest()[:16]


def refuse_test_leakage(names: Iterable[str], cohort: Cohort, *, everyone_tested: bool = False) -> None:
    """Only a registered encoder says what it saw."""
    for name in (name for name in names if split_name(name)[0] == "registry"):
        from chordae.encoders.loading import load_encoder  # late, since it imports torch

        exams, recordings = cohort.examinations, cohort.recordings
        seen = (
            recordings["sha256"].map(recording_digest, na_action="ignore").isin(load_encoder(name).trained_on)
        )
        held_out = (exams["split"] != DEVELOPMENT) | everyone_tested
        exposed = exams[exams["exam_id"].isin(recordings["exam_id"][seen]) & held_out]
        advice = (
            ", since cross-validation tests everyone"
            if everyone_tested
            else ", or give both studies the same split column"
        )
        if patients := exposed["patient_id"].nunique():
            raise InputError(
                f"the encoder {name.partition('#')[0]} was trained on {patients} of this study's held-out "
                "patients, which would flatter its figures. "
                f"Choose another encoder{advice}."
            )
