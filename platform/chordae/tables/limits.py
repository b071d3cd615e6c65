"""How large a table may be."""

from pathlib import Path

from chordae.core.errors import InputError

MAX_BYTES = 2**30
MAX_ROWS = 10_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 65_536
MAX_CELL_CHARACTERS = 131_072
SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384


def check_size(path: Path, *, unpacked_bytes: int = 0, rows: int = 0, cells: int = 0) -> None:
    if unpacked_bytes > MAX_BYTES or rows > MAX_ROWS or cells > MAX_CELLS:
        limits = f"{MAX_BYTES / 2**20:,.0f} MiB uncompressed, {MAX_ROWS:,} rows and {MAX_CELLS:,} cells"
        raise too_large(path, f"the limit is {limits}")


def check_width(path: Path, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise too_large(path, f"the limit is {MAX_COLUMNS:,} columns")


def too_large(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: the table is too large: {cause}. Remove what is not needed.")
