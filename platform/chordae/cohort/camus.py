"""The layouts of CAMUS (Leclerc et al., IEEE TMI 2019): the release in NIfTI, and the first, in MetaImage."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from chordae.cohort.datasets import Dataset
from chordae.cohort.flow import FlowStep
from chordae.core.console import say
from chordae.core.errors import InputError
from chordae.recordings.reading import picture_hash
from chordae.tables.table import Table

IMAGES, SPLITS = "database_nifti", "database_split"
VIEWS, PHASES = ("2CH", "4CH"), ("ED", "ES")
_SPLITS = ("training", "validation", "testing")
_SUFFIXES = (".nii.gz", ".nii", ".mhd", ".mha")


@dataclass(frozen=True)
class View:
    patient_id: str
    split: str | None
    folder: Path
    name: str

    def file(self, *parts: str) -> Path | None:
        """The first of these parts, such as ED_gt, that exists."""
        stems = (f"{self.folder.name}_{self.name}_{part}" for part in parts)
        paths = (self.folder / f"{stem}{suffix}" for stem in stems for suffix in _SUFFIXES)
        return next(filter(Path.is_file, paths), None)

    def expected(self, part: str) -> Path:
        """Where it is or, for validation to name, where it should be."""
        return self.file(part) or self.folder / f"{self.folder.name}_{self.name}_{part}{_SUFFIXES[0]}"

    @property
    def sequence(self) -> Path | None:
        return self.file("half_sequence", "sequence")

    @property
    def info_file(self) -> Path:
        return self.folder / f"Info_{self.name}.cfg"

    def info(self) -> dict[str, str]:
        lines = self.info_file.read_text("utf-8-sig").splitlines() if self.info_file.is_file() else []
        return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def views_in(folder: Path) -> Iterator[View]:
    holders = [folder, *(folder / name for name in (IMAGES, *_SPLITS))]
    patients = [path for holder in holders for path in sorted(holder.glob("patient*")) if path.is_dir()]
    if not patients:
        raise InputError(f"{folder}: not a copy of CAMUS, which holds {IMAGES}/patient0001/ and so on.")
    lists = {split: folder / SPLITS / f"subgroup_{split}.txt" for split in _SPLITS}
    listed = {
        name: split
        for split, path in lists.items()
        if path.is_file()
        for name in path.read_text("utf-8-sig").split()
    }
    seen = set()
    for patient in patients:
        holder = patient.parent.name if patient.parent != folder else ""
        # The first release numbers its test patients from 1 again.
        name = f"{holder}-{patient.name}" if patient.name in seen else patient.name
        seen.add(patient.name)
        split = listed.get(name) or (holder if holder in _SPLITS else None)
        yield from (View(name, split, patient, view) for view in VIEWS)


def dataset_of(rows: pd.DataFrame, folder: Path, excluded: dict[str, pd.Series]) -> Dataset:
    """`excluded` marks rows by cause. Patients 33 and 68 have the same 4CH ED frame, so neither keeps it."""
    rows = rows.set_axis(rows.index + 1)
    hashes = rows["path"].map(lambda path: picture_hash(folder / path) if (folder / path).is_file() else path)
    shared = rows["path"].groupby(hashes).transform("nunique") > 1
    flow = [_step("In the data set", rows)]
    for cause, marked in {**excluded, "recordings that are copies of one another": shared}.items():
        marked = marked.set_axis(hashes.index)[rows.index]
        for path in rows["path"][marked].unique():
            say(f"  Excluded {path}: among {cause}")
        rows = rows[~marked]
        flow += [_step(f"After excluding {cause}", rows)] if marked.any() else []
    return Dataset(Table(folder, rows.astype("str")), flow)


def _step(description: str, rows: pd.DataFrame) -> FlowStep:
    return FlowStep(
        description, rows["patient_id"].nunique(), rows["patient_id"].nunique(), rows["path"].nunique()
    )
