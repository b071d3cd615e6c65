"""Which files are tables, how they write a number, and how large they may be."""

from pathlib import Path

from chordae.errors import InputError

SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".xlsx", ".parquet")
EXPONENT = "(?:[eE][-+]?[0-9]+)?"
PLAIN = rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){EXPONENT}"  # a number as a program writes it

MAX_BYTES = 2**30
MAX_ROWS = 10_000_000
MAX_CELLS = 100_000_000


def table_suffix(path: Path) -> str:
    for suffix in SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix
    raise InputError(
        f"{path}: a table must be a .csv or .tsv file (either may be gzipped), .xlsx or .parquet."
    )


def check_size(path: Path, *, unpacked_bytes: int = 0, rows: int = 0, cells: int = 0) -> None:
    if unpacked_bytes > MAX_BYTES or rows > MAX_ROWS or cells > MAX_CELLS:
        raise InputError(
            f"{path}: the table is too large. The limit is {MAX_BYTES / 2**20:,.0f} MiB uncompressed, "
            f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells; remove the columns or rows that are not needed."
        )
