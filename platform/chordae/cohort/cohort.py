"""A checked cohort: its examinations, and the recordings of each."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median, multimode
from typing import Any

import pandas as pd

from chordae.cohort.manifest import Manifest
from chordae.core.errors import require_format
from chordae.tables.frames import grouped, records

FORMAT = 1
_NAMES = ["patient_id", "exam_id"]
_RECORDING_COLUMNS = ["exam_id", "path", "view"]
_MEASURES, _KINDS = ("frames", "height", "width", "seconds", "sampling_rate"), ("format", "device")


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
        examinations = rows.drop(columns=["path", "view"])
        if len(rows) > 1:  # a lone recording, as a server gets, is in order already
            examinations = examinations.sort_values("acquired_at").groupby(_NAMES, as_index=False).first()
            recordings = recordings.sort_values(["exam_id", "view", "sha256"], ignore_index=True)
        return cls(examinations, recordings)

    def where(self, kept: pd.Series) -> "Cohort":
        """Keep these examinations."""
        return self._with(self.examinations[kept], self.recordings)

    def without(self, excluded: pd.Series) -> "Cohort":
        """Drop these recordings, and any examination that has no other."""
        return self._with(self.examinations, self.recordings[~excluded])

    def sources(self, folder: Path) -> dict[str, Path]:
        """A file for each distinct content."""
        hashes, paths = self.recordings["sha256"].tolist(), self.recordings["path"].tolist()
        return {sha256: folder / path for sha256, path in zip(hashes, paths, strict=True)}

    def counts(self) -> dict[str, int]:
        return {
            "patients": self.examinations["patient_id"].nunique(),
            "examinations": len(self.examinations),
            "recordings": len(self.recordings),
        }

    def acquisition(self) -> pd.DataFrame:
        """What is known of each examination without looking at its content, for the shortcut audit."""
        described = records(self.recordings)
        by_exam = dict(sorted(grouped(self.recordings["exam_id"], described).items()))
        facts = [_acquisition(recordings) for recordings in by_exam.values()]
        known = [name for name in _acquisition([]) if any(each[name] is not None for each in facts)]
        return pd.DataFrame(facts, pd.Index(list(by_exam), "str", name="exam_id"), known)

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


def _acquisition(recordings: list[dict[str, Any]]) -> dict[str, Any]:
    def stated(name: str) -> list[Any]:
        return [each[name] for each in recordings if each[name] is not None]

    views = dict.fromkeys(stated("view"))
    return {
        "recordings": len(recordings),
        "views": len(views),
        "set of views": " ".join(views) or None,
        **{name: float(median(values)) if (values := stated(name)) else None for name in _MEASURES},
        **{name: min(multimode(stated(name)), default=None) for name in _KINDS},
    }
