"""Reads Parquet files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from chordae.errors import InputError
from chordae.tables.formats import check_size
from chordae.tables.grid import as_frame, tidy


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            rows = file.metadata.num_rows
            check_size(path, rows=rows, cells=rows * file.metadata.num_columns)
            schema = file.schema_arrow
            chunks: list[list[pa.Array]] = [[] for _ in schema]
            size = 0
            # Repeated text packs into almost nothing, so the size is counted as it is unpacked.
            for batch in file.iter_batches(batch_size=8192):
                for chunk, column in zip(chunks, batch.columns, strict=True):
                    chunk.append(_text(column))
                    size += pc.sum(pc.binary_length(chunk[-1]), min_count=0).as_py()
                check_size(path, unpacked_bytes=size)
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise InputError(f"{path}: the file is damaged or not Parquet ({error}).") from None
    columns = [pa.chunked_array(chunk, pa.large_string()) for chunk in chunks]
    return as_frame([name.strip() for name in schema.names], columns, first_row=1)


def _text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        return pa.array(
            [None if cell is None else str(cell) for cell in column.to_pylist()], pa.large_string()
        )
    if not pa.types.is_floating(column.type):
        return tidy(column.cast(pa.large_string()))
    # pandas keeps integers as floats when one is missing; Arrow would write such an identifier as 1e+10.
    values = column.cast(pa.float64())
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2**53))
    digits = pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.large_string())
    return pc.if_else(pc.is_nan(values), None, pc.coalesce(digits, column.cast(pa.large_string())))
