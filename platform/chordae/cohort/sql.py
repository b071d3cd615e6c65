"""DuckDB, for tables too large for the one reader."""

import glob
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb

from chordae.core.errors import InputError
from chordae.tables.header import missing_columns

Database = duckdb.DuckDBPyConnection
_SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "2GB",  # beyond it, DuckDB spills to disk
}


@contextmanager
def database() -> Iterator[Database]:
    with (
        tempfile.TemporaryDirectory() as spill,
        duckdb.connect(config={**_SETTINGS, "temp_directory": spill}) as connection,  # type: ignore[dict-item]
    ):
        connection.execute("SET enable_progress_bar = false")
        yield connection


@contextmanager
def csv_view(db: Database, name: str, path: Path, types: Mapping[str, str]) -> Iterator[None]:
    """Inside the block, `name` reads the file: these columns with their types, and any other as text."""
    source = glob.escape(str(path))
    try:
        dialect = {"header": True, "sep": ",", "quotechar": '"', "escapechar": '"', "skiprows": 0}
        found = db.read_csv(source, all_varchar=True, **dialect).columns  # type: ignore[arg-type]
        if absent := [column for column in types if column not in found]:
            raise missing_columns(path, absent, found)
        columns = dict.fromkeys(found, "VARCHAR") | dict(types)
        db.read_csv(source, columns=columns, auto_detect=False, **dialect).create_view(name)  # type: ignore[arg-type]
        yield
    except (duckdb.ConversionException, duckdb.InvalidInputException, duckdb.IOException) as error:
        # The rest of DuckDB's message quotes the whole line and lists options that the user cannot set.
        lines = (
            line for line in str(error).splitlines()[:3] if line and not line.startswith("Original Line")
        )
        raise InputError(f"{path}: {' '.join(lines)}") from None
