"""Where a frozen model comes from: its folder, its name, and what the workspace knows of its development."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from chordae.cohort import lineage
from chordae.cohort.ledger import Ledger
from chordae.cohort.lineage import Lineage
from chordae.cohort.patient_sets import PatientSet
from chordae.core.errors import NoWorkspaceError
from chordae.core.hashing import dvc_hash
from chordae.core.workspace import Workspace
from chordae.tracking.dvc import fetch_by_hash
from chordae.tracking.lookup import download_model, model_name, predictions_of, run_tags
from chordae.tracking.versions import LEDGER_TAG, LINEAGE_TAG, PREDICTIONS_TAG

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
        cited = (PREDICTIONS_TAG, LEDGER_TAG, LINEAGE_TAG, STUDY_TAG)
        citation = {key: tags[key] for key in cited if key in tags}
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
        """With those whom its ancestors learnt from."""
        if not ((ledger := self.ledger()) and (ancestors := self.ancestors())):
            return None
        return PatientSet.of_ledger(ledger, development=True) | ancestors.everyone

    def ledger(self) -> Ledger | None:
        """As it was when this model was trained. Today's has patients whom it never saw."""
        path = self._cited(LEDGER_TAG, "ledger.json")
        return Ledger.load(path) if path else None

    def ancestors(self) -> Lineage | None:
        """Of all that it started from. None if it cites a record that cannot be found."""
        if path := self._cited(LINEAGE_TAG, f"predictions/{lineage.FILE}"):
            return Lineage.load(path)
        return None if LINEAGE_TAG in self.citation else Lineage()

    def _cited(self, tag: str, name: str) -> Path | None:
        if self.results is None:
            return None
        md5, current = self.citation.get(tag), self.results / name
        path = current if current.exists() else None
        if self.name and not (path and dvc_hash(path) == md5):  # DVC takes a second to import
            path = fetch_by_hash(Workspace.find(), md5) if md5 else None
        return path
