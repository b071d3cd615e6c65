"""Reads and writes Parquet files, and reads DataFrames by the same rules."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from chordae.core.errors import InputError
from chordae.tables import limits
from chordae.tables.cells import INVISIBLE, as_frame
from chordae.tables.parquet_size import unpacked_size
from chordae.tables.table import Table

_BATCH_ROWS, _BATCH_BYTES = 65_536, 2**25


def read_parquet(path: Path, required: Sequence[str], known: Sequence[str]) -> Table:
    try:
        with pq.ParquetFile(path) as file:
            names = file.schema_arrow.names
            limits.check_width(path, len(names))
            most = unpacked_size(path, file.metadata)
            rows = min(_BATCH_ROWS, 1 + _BATCH_BYTES * file.metadata.num_rows // max(most, 1))
            # How long numbers are as text is known only once they are written, so that is tried out first.
            if most > limits.MAX_BYTES:
                deque(_batches(path, file, rows), maxlen=0)
            batches = list(_batches(path, file, rows))
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise InputError(f"{path}: the file is damaged or not Parquet ({error}).") from None
    columns = [pa.chunked_array([each[i] for each in batches], pa.large_string()) for i in range(len(names))]
    return Table(path, as_frame([name.strip() for name in names], columns, first_row=1))


def write_parquet(frame: pd.DataFrame, file: BinaryIO, path: Path) -> None:
    """Columns of categories or of mixed objects become text; numbers and dates stay as they are."""
    frame = frame.apply(lambda column: column.astype("str") if column.dtype.kind == "O" else column)
    frame.to_parquet(file, index=False)


def cells_of(frame: pd.DataFrame) -> pd.DataFrame:
    columns = [_text(_typed(column)) for _, column in frame.items()]
    return as_frame([str(name).strip() for name in frame.columns], columns, first_row=0)


def _typed(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    try:
        array = pa.array(column, from_pandas=True)
        array[:1].cast(pa.large_string())
    except (pa.ArrowException, OverflowError):  # paths, intervals, huge integers, or a mixture of types
        array = pa.array(column.astype("str"))
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _batches(path: Path, file: pq.ParquetFile, rows: int) -> Iterator[list[pa.Array]]:
    size = 0
    for batch in file.iter_batches(batch_size=rows):
        columns = [_text(column) for column in batch.columns]
        size += sum(pc.sum(pc.binary_length(column), min_count=0).as_py() for column in columns)
        limits.check_size(path, unpacked_bytes=size)
        yield columns


def _text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        return pa.array(
            [None if cell is None else str(cell) for cell in column.to_pylist()], pa.large_string()
        )
    if pa.types.is_integer(column.type):
        return column.cast(pa.large_string())
    if not pa.types.is_floating(column.type):
        cells = pc.utf8_trim(column.cast(pa.large_string()), INVISIBLE)
        return pc.if_else(pc.equal(cells, ""), None, cells)
    # pandas keeps integers as floats when one is missing; Arrow would write such an identifier as 1e+10.
    values = column.cast(pa.float64())
    exact = pc.less_equal(pc.abs(values), 2.0 ** (np.finfo(column.type.to_pandas_dtype()).nmant + 1))
    whole = pc.and_(pc.equal(pc.floor(values), values), exact)
    text = column.cast(pa.large_string())
    if pc.any(whole).as_py():
        text = pc.coalesce(pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.large_string()), text)
    # Past that size a float skips whole numbers. The exponent shows that an identifier has lost digits.
    rounded = pc.and_(pc.invert(exact), pc.utf8_is_digit(text))
    if pc.any(rounded).as_py():
        written = [
            np.format_float_scientific(each, trim="-").upper() for each in column.filter(rounded).to_numpy()
        ]
        text = pc.replace_with_mask(text, rounded, pa.array(written, pa.large_string()))
    return pc.if_else(pc.is_nan(values), None, text)
