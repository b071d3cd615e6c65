"""Where a frozen model comes from: its folder, its name, and what the workspace knows of its development."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from chordae.cohort.ledger import Ledger
from chordae.cohort.patient_sets import PatientSet
from chordae.core.errors import NoWorkspaceError
from chordae.core.hashing import dvc_hash
from chordae.core.workspace import Workspace
from chordae.tracking.dvc import fetch_by_hash
from chordae.tracking.lookup import download_model, model_name, predictions_of, run_tags
from chordae.tracking.versions import LEDGER_TAG, PREDICTIONS_TAG

STUDY_TAG = "chordae.study"


@dataclass(frozen=True)
class ModelProvenance:
    folder: Path
    name: str | None  # in the registry
    title: str  # holds no path
    citation: dict[str, str]  # the tags by which its run cites its predictions and ledger, if it has any
    results: Path | None  # of its study

    @classmethod
    def of(cls, reference: str) -> Self:
        """`reference` is a version, or a model's folder such as results/<study>/model."""
        if (folder := Path(reference)).is_dir():
            results = folder.resolve().parent
            return cls(folder, None, "A model", {}, results if (results / "predictions").is_dir() else None)
        return cls.of_version(reference, download_model(reference), run_tags(reference))

    @classmethod
    def of_version(cls, reference: str, folder: Path, tags: dict[str, str]) -> Self:
        """`tags` are those of its latest run."""
        name = model_name(reference)
        citation = {key: tags[key] for key in (PREDICTIONS_TAG, LEDGER_TAG, STUDY_TAG) if key in tags}
        if PREDICTIONS_TAG not in citation:
            return cls(folder, name, reference, {}, None)
        citation.setdefault(STUDY_TAG, name)
        try:
            return cls(folder, name, reference, citation, Workspace.find().results(citation[STUDY_TAG]))
        except NoWorkspaceError:  # a tracking server, reached from outside any workspace
            return cls(folder, name, reference, citation, None)

    def predictions(self) -> Path | None:
        """The study's own table."""
        if self.results is None:
            return None
        return predictions_of(self.title) if self.name else self.results / "predictions" / "predictions.csv"

    def developed_on(self) -> PatientSet | None:
        """By the ledger as it was when this model was trained. Today's has patients whom it never saw."""
        if self.results is None:
            return None
        md5, current = self.citation.get(LEDGER_TAG), self.results / "ledger.json"
        path = current if current.exists() else None
        if self.name and not (path and dvc_hash(path) == md5):  # DVC takes a second to import
            path = fetch_by_hash(Workspace.find(), md5) if md5 else None
        return PatientSet.of_ledger(Ledger.load(path), development=True) if path else None
