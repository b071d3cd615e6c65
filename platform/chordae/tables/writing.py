"""The one way out for every table: written whole or not at all, and safe to open in a spreadsheet."""

from pathlib import Path
from typing import BinaryIO

import pandas as pd

from chordae.core.errors import InputError
from chordae.core.files import atomic_file
from chordae.core.privacy import create
from chordae.tables.delimited import write_delimited
from chordae.tables.formats import format_of


def print_table(frame: pd.DataFrame, stream: BinaryIO) -> None:
    """As CSV."""
    write_delimited(frame, stream, Path("table.csv"))


def write_table(frame: pd.DataFrame, path: Path | str) -> None:
    """Write `frame`, without its index, in the format that the suffix names."""
    path = Path(path)
    write = format_of(path).write
    try:
        with atomic_file(path) as draft, create(draft) as file:
            write(frame.rename(columns=str), file, path)
    except OSError as error:
        raise InputError(f"{path}: the file cannot be written ({error.strerror or error}).") from None
