"""The manifest, one row a recording, with its values typed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from chordae.cohort.columns import MANIFEST_COLUMNS
from chordae.core.errors import InputError, first_few
from chordae.tables.covariates import covariate
from chordae.tables.meanings import DEMOGRAPHICS
from chordae.tables.reading import read_table
from chordae.tables.table import Table, truth_of
from chordae.tasks.data import Data
from chordae.tasks.masks.manifest_columns import mask_column

REQUIRED_COLUMNS = ("patient_id", "path")
_MOST_CLASSES = 20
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


def read_manifest(path: Path, *, check_keys: bool = True) -> Table:
    return read_table(locate_manifest(path), REQUIRED_COLUMNS, MANIFEST_COLUMNS, check_keys=check_keys)


def label_candidates(table: Table) -> list[str]:
    """A column called `label`, or else every column that has no other known meaning."""
    if column := table.find("label"):
        return [column]
    spoken_for = {table.find(name) for name in (*MANIFEST_COLUMNS, *DEMOGRAPHICS)}
    return [column for column in table.columns if column not in spoken_for]


def class_names(table: Table, label: str) -> list[str]:
    """The classes of a label that is not binary, in alphabetical order."""
    text = table.stated(label).dropna()
    names = sorted(text.groupby(text.str.casefold().to_numpy()).first(), key=str.casefold)
    # A stray word beside yes and no is a fault, and must not become a class.
    truths = set(map(truth_of, names))
    is_binary = truths >= {0, 1} or None not in truths
    return names if 2 <= len(names) <= _MOST_CLASSES and not is_binary else []


def file_paths(table: Table) -> pd.Series:
    return table.text("path").str.replace("\\", "/")


def file_columns(table: Table) -> dict[str, pd.Series]:
    """The paths of recordings, and of any masks."""
    return {
        column: table.text(column).str.replace("\\", "/") for column in ("path", mask_column(table)) if column
    }


def escapes_folder(path: str) -> bool:
    return Path(path).is_absolute() or ".." in Path(path).parts


def split_names(table: Table) -> pd.Series:
    return table.text("split").str.lower().map(_SPLIT_NAMES).astype("str")


def no_examinations(data: Data) -> pd.DataFrame:
    """The columns that labels have, and no row."""
    empty = Table(Path(), pd.DataFrame())
    return pd.DataFrame(
        {name: typed_label(empty, name, data.classes.get(name), False) for name in data.labels}
    )


def typed_rows(
    table: Table, data: Data, covariates: Sequence[str], *, labels_required: bool = True
) -> pd.DataFrame:
    """Every manifest column, present or not, then the labels, then these covariates."""
    absent = pd.Series(None, table.frame.index, dtype="str")

    def optional(column: str) -> pd.Series:
        return table.text(column) if table.find(column) else absent

    split = split_names(table) if table.find("split") else absent
    if table.find("split"):
        table.refuse(optional("split").notna() & split.isna(), "split", "not train, validation, test or gate")
    columns = {
        "patient_id": table.text("patient_id"),
        "exam_id": table.text("exam_id" if optional("exam_id").notna().any() else "patient_id"),
        "path": file_paths(table),
        "view": optional("view").str.upper(),
        "split": split,
        "acquired_at": table.dates("acquired_at") if table.find("acquired_at") else pd.to_datetime(absent),
        "synthetic": table.binary("synthetic") == 1 if table.find("synthetic") else absent.notna(),
        **{
            label: typed_label(table, label, data.classes.get(label), labels_required)
            for label in data.labels
        },
        **{name: covariate(table, name, data) for name in covariates},
    }
    return pd.DataFrame(columns)


def typed_label(table: Table, name: str, classes: Sequence[str] | None, required: bool) -> pd.Series:
    """0, 1 or NaN; or categories in the order of `classes`."""
    if not required and not table.find(name):
        return pd.Series(np.nan, table.frame.index, pd.CategoricalDtype(classes) if classes else float)
    if not classes:
        try:
            return table.binary(name)
        except InputError as error:
            raise InputError(f"{error} If these are classes, list them under data.classes.") from None
    named = table.text(name).str.casefold().map({each.casefold(): each for each in classes})
    table.refuse(
        table.stated(name).notna() & named.isna(), name, f"not one of the classes {', '.join(classes)}"
    )
    return named.astype(pd.CategoricalDtype(classes))
