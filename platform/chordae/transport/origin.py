"""Where a frozen model comes from: its folder, its name, and what the workspace knows of its development."""

from dataclasses import dataclass
from pathlib import Path

from chordae.cohort.cohort import Cohort
from chordae.cohort.manifest import DEVELOPMENT
from chordae.errors import NoWorkspaceError
from chordae.tracking.lookup import (
    LEDGER_TAG,
    PREDICTIONS_TAG,
    download_model,
    model_name,
    predictions_of,
    run_tags,
)
from chordae.workspace.layout import Workspace

STUDY_TAG = "chordae.study"


@dataclass(frozen=True)
class Origin:
    folder: Path
    name: str | None  # in the registry
    title: str  # holds no path
    citation: dict[str, str]  # the tags by which its run cites its predictions and ledger, if it has any
    results: Path | None  # of its study

    @classmethod
    def of(cls, reference: str) -> "Origin":
        """`reference` is a version, or a model's folder such as results/<study>/model."""
        if (folder := Path(reference)).is_dir():
            results = folder.resolve().parent
            return cls(folder, None, "A model", {}, results if (results / "predictions").is_dir() else None)
        folder, name = download_model(reference), model_name(reference)
        tags = run_tags(reference)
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

    def developed_on(self) -> Cohort | None:
        """The study's development split, which no patient ever leaves. None if it is not here."""
        if self.results is None or not (self.results / "prepare").is_dir():
            return None
        cohort = Cohort.load(self.results / "prepare")
        return cohort.where(cohort.examinations["split"] == DEVELOPMENT)
