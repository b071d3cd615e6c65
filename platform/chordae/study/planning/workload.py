"""How much there is to learn from, by the manifest and a few headers. No label or pixel is read."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from chordae.cohort.manifest import DEVELOPMENT, GATE, TEST, VALIDATION, file_paths, split_names
from chordae.cohort.split_params import Split
from chordae.model.planning import CohortSize
from chordae.recordings.reading import probe
from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError
from chordae.tables.table import Table

_HEADERS, _SIZES = 9, 1000


@dataclass(frozen=True)
class Workload:
    """The splits are not drawn yet, so their sizes are those to be expected."""

    splits: Counter[str]  # the number of examinations by the split that the data state, or ""
    recordings: int
    headers: tuple[RecordingFacts, ...]
    examinations_each: float = 1  # of a patient

    @classmethod
    def of(cls, table: Table, folder: Path) -> Self:
        """`folder` is where the manifest's paths start. A bad cell or file is left for `validate` to name."""
        table = table.with_columns("exam_id", "split")
        exams = pd.DataFrame({name: table.text(name).to_numpy() for name in ("patient_id", "exam_id")})
        # One row can state a patient's split for all of theirs.
        by_patient = split_names(table).groupby(exams["patient_id"].to_numpy())
        splits, paths = by_patient.transform("first").fillna("").to_numpy(), file_paths(table)
        development = sorted(set(paths[~np.isin(splits, [TEST, GATE])].dropna()))
        counts = Counter(splits[~exams.duplicated()])
        headers = tuple(_headers(_typical(development, folder)))
        return cls(counts, paths.nunique(), headers, counts.total() / max(len(by_patient), 1))

    @property
    def examinations(self) -> int:
        return self.splits.total()

    def fold_sizes(self, split: Split) -> np.ndarray:
        """The examinations in each development fold."""
        drawn = 0 if split.cross_validates else split.test_share * self.splits[""]
        validation = self.splits[VALIDATION]
        others = self.splits[DEVELOPMENT] + self.splits[""] - drawn
        own_fold = [validation] if validation else []
        shared = split.folds - len(own_fold)
        return np.array([*own_fold, *[others / shared] * shared])

    def size(self, split: Split) -> CohortSize:
        training = max(1, round(self.fold_sizes(split)[1:].sum()))
        counts = self.examinations, self.recordings, training
        return CohortSize(*counts, split.cross_validates, self.headers, self.examinations_each)


def _typical(names: list[str], folder: Path) -> list[Path]:
    """The middle file of each ninth by size, so that stills, short cines and long ones have their shares."""
    sized = []
    for at in np.random.default_rng(0).permutation(len(names))[:_SIZES]:
        with suppress(OSError, ValueError):  # the last, for an impossible name
            sized.append(((path := folder / names[at]).stat().st_size, path))
    ranked, count = sorted(sized), min(_HEADERS, len(sized))
    return [ranked[int((part + 0.5) * len(ranked) / count)][1] for part in range(count)]


def _headers(paths: list[Path]) -> Iterator[RecordingFacts]:
    for path in paths:
        with suppress(UnreadableRecordingError, OSError):
            yield probe(path)
