"""Arrow tables as Parquet bytes."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

ROW_GROUP_ROWS = 250_000


def to_parquet(schema: pa.Schema, parts: Iterable[pa.Table]) -> bytes:
    """One file of `parts`, of which one at a time is held in memory."""
    sink = pa.BufferOutputStream()
    repetitive = [field.name for field in schema if pa.types.is_string(field.type)]
    with pq.ParquetWriter(sink, schema, compression="zstd", use_dictionary=repetitive) as writer:
        waiting = schema.empty_table()
        for part in parts:
            waiting = pa.concat_tables([waiting, part.cast(schema)])
            if len(waiting) >= ROW_GROUP_ROWS // 2:
                writer.write_table(waiting, ROW_GROUP_ROWS)
                waiting = schema.empty_table()
        if len(waiting):
            writer.write_table(waiting)
    return sink.getvalue().to_pybytes()


def from_parquet(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read(columns)
