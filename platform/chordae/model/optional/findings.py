"""What a method adds to its tasks' results, where those leave as DICOM."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import pandas as pd

from chordae.model.method import Examinations
from chordae.tasks.findings import Code, Finding


@dataclass(frozen=True)
class ScoredCase:
    """One examination, and what `predict` made of it."""

    examination: Examinations  # with the recordings that were read, and without their arrays
    row: pd.Series  # of the predictions
    tables: Mapping[str, pd.DataFrame]  # its rows of the method's other tables


class Segment(NamedTuple):
    name: str
    value: int  # in the mask's file
    anatomy: Code | None = None  # only where it is known


class MaskFile(NamedTuple):
    """A mask for each frame of a recording, at its size."""

    path: str  # the recording's, in the manifest
    file: Path
    segments: list[Segment]


@runtime_checkable
class HasFindings(Protocol):
    def findings(self, case: ScoredCase) -> Iterable[Finding]:
        """The results that no task knows of, such as measurements and flags."""


@runtime_checkable
class HasMaskFiles(Protocol):
    def mask_files(self, case: ScoredCase, pictures: Path) -> Iterable[MaskFile]:
        """Those that `tabulate` wrote into the folder `pictures`."""
