"""Parquet files. They keep a repeated value once, so their size says little of the table's."""

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.table.reading.frames import read_frame
from foldwise.table.reading.grid import Table
from foldwise.table.reading.limits import require_shape, require_size

# Few rows at a time where their size shows only once they are unpacked.
_BATCH_ROWS, _FEW_ROWS = 1 << 20, 128


def read_parquet(data: bytes) -> Table:
    """Read a Parquet file, without the unnamed index that pandas saves unless it holds dates."""
    from pyarrow.parquet import ParquetFile

    metadata = ParquetFile(pa.BufferReader(data)).metadata
    require_shape(metadata.num_rows, metadata.num_columns)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(i) for group in groups for i in range(metadata.num_columns)]
    require_size(sum(max(each.total_uncompressed_size, each.num_values) for each in chunks))
    texts = [each for each in chunks if each.physical_type.endswith("BYTE_ARRAY")]
    names = set(metadata.schema.to_arrow_schema().names)
    opaque = {
        each.path_in_schema
        for each in texts
        if each.path_in_schema not in names
        or each.physical_type != "BYTE_ARRAY"
        or any("DELTA" in encoding for encoding in each.encodings)
    }
    coded = {each.path_in_schema for each in texts if each.has_dictionary_page} - opaque
    file = ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=sorted(coded))
    batches, size = [], 0
    for batch in file.iter_batches(_FEW_ROWS if opaque else _BATCH_ROWS):
        size += sum(map(_unpacked_size, batch.columns))
        require_size(size)
        batches.append(batch)
    cells = pa.Table.from_batches(batches, file.schema_arrow)
    labels = [f for f in cells.schema if f.name.startswith("__index_level_")]
    unwanted = [f.name for f in labels if not pa.types.is_temporal(f.type)]
    return read_frame(cells.drop_columns(unwanted), "Parquet")


def _unpacked_size(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return int(column.nbytes)
    lengths = pc.binary_length(column.dictionary.cast(pa.large_binary()))
    return int(pc.sum(lengths.take(column.indices), min_count=0).as_py())
