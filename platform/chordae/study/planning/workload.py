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
from chordae.recordings.reading import evenly_spaced, probe
from chordae.recordings.recording import RecordingFacts, UnreadableRecordingError
from chordae.tables.table import Table

_HEADERS = 9


@dataclass(frozen=True)
class Workload:
    """The splits are not drawn yet, so their sizes are those to be expected."""

    splits: Counter[str]  # the number of examinations by the split that the data state, or ""
    recordings: int
    headers: tuple[RecordingFacts, ...]

    @classmethod
    def of(cls, table: Table, folder: Path) -> Self:
        """`folder` is where the manifest's paths start. A bad cell or file is left for `validate` to name."""
        table = table.with_columns("exam_id", "split")
        splits = split_names(table).fillna("").to_numpy()
        exams = pd.DataFrame({name: table.text(name).to_numpy() for name in ("patient_id", "exam_id")})
        paths = file_paths(table)
        development = sorted(set(paths[~np.isin(splits, [TEST, GATE])].dropna()))
        headers = tuple(
            _headers([folder / development[at] for at in evenly_spaced(len(development), _HEADERS)])
        )
        return cls(Counter(splits[~exams.duplicated()]), paths.nunique(), headers)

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
        return CohortSize(self.examinations, self.recordings, training, split.cross_validates, self.headers)


def _headers(paths: list[Path]) -> Iterator[RecordingFacts]:
    for path in paths:
        with suppress(UnreadableRecordingError, OSError, ValueError):  # the last, for an impossible name
            yield probe(path)
