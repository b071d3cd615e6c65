"""A checked cohort: its examinations, and the recordings of each."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from chordae.cohort.manifest import Manifest
from chordae.core.errors import require_format

FORMAT = 1
_RECORDING_COLUMNS = ["exam_id", "path", "view"]


@dataclass(frozen=True)
class Cohort:
    """Both frames are in an order of their own, so the manifest's order of rows changes no result."""

    examinations: pd.DataFrame  # patient_id, exam_id, split, fold, acquired_at, labels, covariates
    recordings: pd.DataFrame  # row, exam_id, path, view, and the facts of `Manifest.files`

    @classmethod
    def of(cls, manifest: Manifest) -> "Cohort":
        rows = manifest.rows.reset_index(drop=True)
        files = manifest.files.rename_axis("row").reset_index()
        recordings = pd.concat([rows[_RECORDING_COLUMNS], files], axis=1)
        examinations = (
            rows.drop(columns=["path", "view"])
            .sort_values("acquired_at")
            .groupby(["patient_id", "exam_id"], as_index=False)
            .first()
        )
        return cls(examinations, recordings.sort_values(["exam_id", "view", "sha256"], ignore_index=True))

    def where(self, kept: pd.Series) -> "Cohort":
        """Keep these examinations."""
        return self._with(self.examinations[kept], self.recordings)

    def without(self, excluded: pd.Series) -> "Cohort":
        """Drop these recordings, and any examination that has no other."""
        return self._with(self.examinations, self.recordings[~excluded])

    def sources(self, folder: Path) -> dict[str, Path]:
        """A file for each distinct content."""
        return {sha256: folder / path for sha256, path in self.recordings[["sha256", "path"]].to_numpy()}

    def counts(self) -> dict[str, int]:
        return {
            "patients": self.examinations["patient_id"].nunique(),
            "examinations": len(self.examinations),
            "recordings": len(self.recordings),
        }

    def acquisition(self) -> pd.DataFrame:
        """What is known of each examination without looking at its content, for the shortcut audit."""
        by_exam = self.recordings.groupby("exam_id")
        facts = {  # one named aggregation of them all takes several times as long on a single examination
            "recordings": by_exam.size(),
            "views": by_exam["view"].nunique(),
            "set of views": by_exam["view"].agg(lambda views: " ".join(views.dropna().unique()) or None),
            **dict(by_exam[["frames", "height", "width", "seconds", "sampling_rate"]].median().items()),
            **{name: by_exam[name].agg(_commonest) for name in ("format", "device")},
        }
        return pd.DataFrame(facts).dropna(axis="columns", how="all")

    def save(self, folder: Path) -> None:
        (folder / "format").write_text(str(FORMAT))
        self.examinations.to_parquet(folder / "examinations.parquet")
        self.recordings.to_parquet(folder / "recordings.parquet")

    @classmethod
    def load(cls, folder: Path) -> "Cohort":
        require_format(int((folder / "format").read_text()), FORMAT, folder)
        return cls(*(pd.read_parquet(folder / f"{name}.parquet") for name in ("examinations", "recordings")))

    @classmethod
    def _with(cls, examinations: pd.DataFrame, recordings: pd.DataFrame) -> "Cohort":
        return cls(
            examinations[examinations["exam_id"].isin(recordings["exam_id"])].reset_index(drop=True),
            recordings[recordings["exam_id"].isin(examinations["exam_id"])].reset_index(drop=True),
        )


def _commonest(values: pd.Series) -> str | None:
    listed = sorted(values.dropna())
    return max(listed, key=listed.count, default=None)
