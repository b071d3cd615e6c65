"""The manifest, one row a recording, with its values typed."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from chordae.cohort.columns import MANIFEST_COLUMNS
from chordae.core.errors import InputError, first_few
from chordae.tables.column_names import DEMOGRAPHICS
from chordae.tables.reading import read_table
from chordae.tables.table import Table

REQUIRED_COLUMNS = ("patient_id", "path")
SEXES = dict.fromkeys(("m", "male", "man"), "male") | dict.fromkeys(("f", "female", "woman"), "female")
DEVELOPMENT, TEST, GATE = "development", "test", "gate"
VALIDATION = "validation"  # only in a manifest: these patients become the first development fold
_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "dev", DEVELOPMENT), DEVELOPMENT),
    **dict.fromkeys(("val", "valid", VALIDATION), VALIDATION),
    **dict.fromkeys((TEST, "testing"), TEST),
    GATE: GATE,
}


@dataclass(frozen=True)
class Manifest:
    """Two frames on one index: the row number that the user sees, which an adapter may repeat."""

    source: str
    rows: pd.DataFrame  # the manifest's own columns, the labels and the covariates
    files: pd.DataFrame  # exists, sha256, unreadable (the cause), format, and the facts of each kind

    def save(self, folder: Path) -> None:
        self.rows.rename_axis(self.source).to_parquet(folder / "rows.parquet", index=True)
        self.files.to_parquet(folder / "files.parquet", index=True)

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        rows = pd.read_parquet(folder / "rows.parquet")
        return cls(str(rows.index.name), rows.rename_axis(None), pd.read_parquet(folder / "files.parquet"))


def manifests_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.name.lower().startswith("manifest."))


def locate_manifest(path: Path) -> Path:
    """The file itself, or the one `manifest.*` in a folder."""
    if not path.is_dir():
        return path
    found = manifests_in(path)
    if len(found) != 1:
        held = first_few(file.name for file in found) or "none"
        raise InputError(f"{path} must hold one manifest, such as manifest.csv, and holds {held}.")
    return found[0]


def read_manifest(source: Path | Table, *, check_keys: bool = True) -> Table:
    located = source if isinstance(source, Table) else locate_manifest(source)
    return read_table(located, REQUIRED_COLUMNS, MANIFEST_COLUMNS, check_keys=check_keys)


def label_candidates(table: Table) -> list[str]:
    """A column called `label`, or else every column that has no other known meaning."""
    if column := table.find("label"):
        return [column]
    known = {table.find(name) for name in (*MANIFEST_COLUMNS, *DEMOGRAPHICS)}
    return [column for column in table.columns if column not in known]


def file_paths(table: Table, column: str = "path") -> pd.Series:
    return table.text(column).str.replace("\\", "/")


def escapes_folder(path: str) -> bool:
    return Path(path).is_absolute() or ".." in Path(path).parts


def paths_from(out: Path | None, folder: Path, inputs: Iterable[Path]) -> PurePosixPath:
    """The way to `folder` from the manifest `out`, or from the current folder for one that is not written."""
    target = out and out.resolve()
    if target and target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{out}: the manifest would overwrite one of its inputs. Choose another --out.")
    # Both ends are resolved, since `..` in a linked folder leads somewhere else than it seems to.
    return PurePosixPath(os.path.relpath(folder.resolve(), (out.parent if out else Path()).resolve()))


def split_names(table: Table) -> pd.Series:
    return table.text("split").str.lower().map(_SPLIT_NAMES).astype("str")


def standard_columns(table: Table) -> dict[str, pd.Series]:
    """Each of `MANIFEST_COLUMNS`, typed, whether the table has it or not."""
    absent = pd.Series(None, table.frame.index, dtype="str")

    def optional(column: str) -> pd.Series:
        return table.text(column) if table.find(column) else absent

    split = split_names(table) if table.find("split") else absent
    if table.find("split"):
        table.refuse(optional("split").notna() & split.isna(), "split", "not train, validation, test or gate")
    return {
        "patient_id": table.text("patient_id"),
        "exam_id": table.text("exam_id" if optional("exam_id").notna().any() else "patient_id"),
        "path": file_paths(table),
        "view": optional("view").str.upper(),
        "split": split,
        "acquired_at": table.dates("acquired_at") if table.find("acquired_at") else pd.to_datetime(absent),
        "synthetic": table.binary("synthetic") == 1 if table.find("synthetic") else absent.notna(),
    }
