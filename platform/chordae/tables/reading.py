"""The one way in for every table that a user brings."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from chordae.core.errors import InputError
from chordae.core.hashing import file_hash
from chordae.tables.formats import format_of
from chordae.tables.header import name_columns, normalise_name
from chordae.tables.identifiers import KEYS, refuse_rounded
from chordae.tables.limits import check_size
from chordae.tables.table import Table


def read_table(
    source: Path | str | Table,
    required: Sequence[str] = (),
    known: Sequence[str] = (),
    *,
    check_keys: bool = True,
) -> Table:
    """Read a CSV, TSV, XLSX or Parquet file as text, or put a table from `table_of` through the same checks.

    A header that matches a `required` or `known` name, in any letter case and with spaces or hyphens for
    underscores, takes that name's spelling. The others keep their own. Without `check_keys`, rounded
    identifiers are left to the caller.
    """
    cells = source if isinstance(source, Table) else _read_cells(Path(source), required, known)
    path = cells.path
    frame = _drop_unnamed(path, cells.frame)
    names = name_columns(path, list(frame.columns), required, known)
    filled = frame.notna().any(axis="columns")
    if not filled.any():
        raise InputError(f"{path}: the table is empty: it has a header but no rows.")
    _check_one_header(path, frame)
    frame = frame if filled.all() else frame[filled]
    hidden = {name for name, old in zip(names, frame.columns, strict=True) if old in cells.hidden}
    frame = frame.set_axis(names, axis="columns").apply(_composed)
    table = replace(cells, frame=frame, hidden=hidden - set(required))
    for column in table.columns:
        if check_keys and normalise_name(column) in KEYS and column not in table.hidden:
            refuse_rounded(table, column)
    return table


def table_of(frame: pd.DataFrame, title: str) -> Table:
    """A DataFrame, as if it were a Parquet file called `title` in the current folder.

    Its rows are numbered from 0, as for `iloc`.
    """
    from chordae.tables.parquet import cells_of  # an exported model may have no PyArrow

    return Table(Path(title), cells_of(frame).apply(_composed))


def table_hash(table: Table) -> str:
    """The SHA-256 of its file or, for a DataFrame, of its cells."""
    if table.path.is_file():
        return file_hash(table.path)
    return hashlib.sha256(table.frame.to_csv(index=False).encode()).hexdigest()


def _read_cells(path: Path, required: Sequence[str], known: Sequence[str]) -> Table:
    try:
        if path.is_dir():
            raise InputError(f"{path}: this is a folder, not a table.")
        check_size(path, unpacked_bytes=path.stat().st_size)
        read = format_of(path).read
        if not path.stat().st_size:
            raise InputError(f"{path}: the table is empty.")
        return read(path, required, known)
    except FileNotFoundError:
        raise InputError(f"{path}: the file does not exist.") from None
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror or error}).") from None


def _drop_unnamed(path: Path, frame: pd.DataFrame) -> pd.DataFrame:
    """Drop empty margins. pandas and R write row names in a first column with no name, which is kept."""
    kept = {}
    for position, name in enumerate(frame.columns):
        row = None if name else frame.iloc[:, position].first_valid_index()
        if row is not None and position > 0:
            raise InputError(
                f"{path}, row {row}: column {position + 1} has a value but no name in the header."
            )
        if name or row is not None:
            kept[position] = name or "unnamed"
    return frame.iloc[:, list(kept)].set_axis(list(kept.values()), axis="columns")


def _composed(text: pd.Series) -> pd.Series:
    """Unicode spells é in two ways, which would make two patients of one. Paths stay as on disk."""
    is_path = normalise_name(str(text.name)) in ("path", "mask_path", "mask")
    return text if is_path or text.str.isascii().sum() == text.count() else text.str.normalize("NFC")


def _check_one_header(path: Path, frame: pd.DataFrame) -> None:
    # Files that were joined end to end repeat the header, which would become a patient called patient_id.
    if not (named := frame.iloc[:, -1] == frame.columns[-1]).any():
        return
    suspects = frame[named]
    repeats = suspects.index[(suspects == list(frame.columns)).all(axis="columns")]
    if len(repeats):
        raise InputError(f"{path}, row {repeats[0]}: the header is repeated here. Remove this row.")
