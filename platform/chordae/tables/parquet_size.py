"""Measures what a Parquet file unpacks to, without unpacking it.

Dictionaries, runs and shared prefixes pack a gigabyte of repeated values into a few bytes.
"""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from chordae.tables.limits import check_size, too_large

_NUMBER_BYTES = 32  # more than any number or date takes as text, and what Python takes for one in a list
_AT_ONCE = 2**27  # bytes
_GREATEST_RATIO = 200  # compression makes real columns some tens of times smaller


def unpacked_size(path: Path, metadata: pq.FileMetaData) -> int:
    """An upper bound, in bytes. A file whose text and lists alone pass the limits is refused."""
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    rows = max(metadata.num_rows, sum(group.num_rows for group in groups))
    chunks = [
        (group, metadata.schema.column(column), stored.column(column))
        for group, stored in enumerate(groups)
        for column in range(metadata.num_columns)
    ]
    values = sum(chunk.num_values for *_, chunk in chunks)
    stored = sum(chunk.total_uncompressed_size for *_, chunk in chunks)
    check_size(path, unpacked_bytes=stored, rows=rows, cells=max(values, rows * metadata.num_columns))
    size = 0
    texts = [column.path for _, column, _ in chunks if column.physical_type == "BYTE_ARRAY"]
    with (
        pq.ParquetFile(path, metadata=metadata) as plain,
        pq.ParquetFile(path, metadata=metadata, read_dictionary=set(texts)) as packed,
    ):
        for group, column, chunk in chunks:
            # One value may fill the whole chunk, which is then held several times over.
            if chunk.total_uncompressed_size > max(_AT_ONCE, _GREATEST_RATIO * chunk.total_compressed_size):
                raise too_large(path, f"a column unpacks to over {_GREATEST_RATIO} times its size")
            if column.path != column.name or column.max_repetition_level:
                size += chunk.num_values * (_NUMBER_BYTES + len(column.name))
            if column.physical_type == "FIXED_LEN_BYTE_ARRAY":
                size += chunk.num_values * column.length
            check_size(path, unpacked_bytes=size)
            if column.physical_type != "BYTE_ARRAY":
                continue
            if "DELTA_BYTE_ARRAY" in chunk.encodings:  # Arrow cannot read these as a dictionary
                safe = max(1, _AT_ONCE // chunk.total_uncompressed_size)
                for batch in plain.iter_batches(safe, [group], [column.path], use_threads=False):
                    size += sum(map(_text_bytes, batch.columns))
                    check_size(path, unpacked_bytes=size)
            elif chunk.has_dictionary_page:
                found = packed.read_row_group(group, [column.path], use_threads=False)
                size += sum(_text_bytes(part) for array in found.columns for part in array.chunks)
            else:
                size += chunk.total_uncompressed_size
            check_size(path, unpacked_bytes=size)
    return size + _NUMBER_BYTES * values


def _text_bytes(values: pa.Array) -> int:
    if isinstance(values, pa.ExtensionArray):
        return _text_bytes(values.storage)
    if pa.types.is_struct(values.type):
        return sum(map(_text_bytes, values.flatten()))
    if pa.types.is_nested(values.type):
        return _text_bytes(values.values)
    if not pa.types.is_dictionary(values.type):
        return int(values.nbytes)
    return int(pc.sum(pc.binary_length(values.dictionary).take(values.indices), min_count=0).as_py())
